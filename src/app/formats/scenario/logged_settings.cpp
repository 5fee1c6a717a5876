#include "app/formats/scenario/logged_settings.h"

#include <algorithm>

#include "app/formats/scenario/designs.h"
#include "app/formats/settings/sections.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// The longest name that fits, since "gb200" contains "b200". Empty if none does.
std::string_view gpu_named_in(const std::string& description) {
  std::string_view best;
  for (const BuiltInDesign& gpu : built_in_gpus()) {
    if (gpu.name.size() > best.size() && lower_case(description).find(gpu.name) != std::string::npos)
      best = gpu.name;
  }
  return best;
}

// False if Weft has no counterpart for the value, as for a list of protocols.
bool try_to_set(const Settings& settings, std::string_view key, const std::string& text) {
  try {
    if (!text.empty()) settings.find(key)->read(Value(text));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// Whether the variable changes how a collective runs, unlike those that name devices, files or timeouts.
bool changes_speed(const std::string& name, const std::string& value) {
  if (name.ends_with("_DISABLE")) return value != "0" && name != "NCCL_PXN_DISABLE";
  if (name == "NCCL_NVLS_ENABLE") return value == "0";
  return name.ends_with("NCHANNELS") || name.ends_with("_CTAS") || name.ends_with("BUFFSIZE") ||
         name.ends_with("CHUNKSIZE") || name.ends_with("NTHREADS");
}

// False if the value is not one algorithm that this collective has.
bool adopt_algorithm(std::string_view value, workload::CollectiveWork& work) {
  const bool all_reduce = work.collective.kind == workload::CollectiveKind::kAllReduce;
  constexpr std::string_view kForAllReduce = "allreduce:";
  if (value.starts_with(kForAllReduce) && value.find(';') == std::string_view::npos) {
    if (!all_reduce) return true;
    value.remove_prefix(kForAllReduce.size());
  }
  if (value == "ring") work.tuning.algorithm = workload::Algorithm::kRing;
  if (value == "tree" && all_reduce) work.tuning.algorithm = workload::Algorithm::kTree;
  return value.empty() || value == "ring" || value == "tree";
}

}  // namespace

// The GPU's settings lie under the user's, so those are read again.
void adopt_logged_gpu(const LoggedRun& logged, const Origins& origins, sim::Scenario& scenario) {
  const std::string_view gpu = gpu_named_in(logged.gpu);
  if (gpu.empty() || scenario.gpu || scenario.library.kind == workload::LibraryKind::kIdeal) return;
  const Settings settings = bind_scenario(scenario);
  for (const Value& layer : gpu_layers(Value(gpu), Value()).built_in) settings.read(layer);
  for (const auto& [key, value] : origins) {
    if (key.starts_with("cluster.") || key.starts_with("library.")) settings.find(key)->read(value);
  }
  scenario.gpu = gpu;
}

void adopt_logged_run(const LoggedRun& logged, const Origins& origins, const Value& table,
                      sim::Scenario& scenario, workload::JobSpec& job, const Location& log,
                      Warnings& warnings) {
  if (scenario.library.kind == workload::LibraryKind::kIdeal) return;
  if (!scenario.given_fabric) adopt_logged_gpu(logged, origins, scenario);
  const Settings settings = bind_scenario(scenario);
  const auto variable = [&](const char* name) {
    const auto found = logged.variables.find(name);
    return found == logged.variables.end() ? "" : lower_case(found->second);
  };
  const auto offer = [&](std::string_view key, const std::string& text) {
    return origins.contains(key) || try_to_set(settings, key, text);
  };
  std::vector<std::string> ignored;
  for (const auto& [name, value] : logged.variables) {
    if (changes_speed(name, value)) ignored.push_back(printable(name));
  }
  offer("library.version", logged.version.substr(0, logged.version.find_first_not_of("0123456789.")));
  if (!offer("library.protocol", variable("NCCL_PROTO"))) ignored.emplace_back("NCCL_PROTO");
  if (scenario.transport.kind == sim::TransportKind::kRoce) {
    offer("transport.qps", variable("NCCL_IB_QPS_PER_CONNECTION"));
    if (const std::string split = variable("NCCL_IB_SPLIT_DATA_ON_QPS"); !split.empty())
      offer("library.split_data_on_qps", split == "0" ? "false" : "true");
  }

  auto& work = std::get<workload::CollectiveWork>(job.work);
  if (table.find("pxn") == nullptr && !variable("NCCL_PXN_DISABLE").empty() &&
      work.collective.kind == workload::CollectiveKind::kAllToAll)
    work.tuning.pxn = variable("NCCL_PXN_DISABLE") == "0";
  if (table.find("algorithm") == nullptr && !adopt_algorithm(variable("NCCL_ALGO"), work))
    ignored.emplace_back("NCCL_ALGO");
  if (!ignored.empty())
    warn(warnings, log, "the log sets " + listed(ignored, "and") + ", which the simulation does not follow");
}

}  // namespace weft::formats
