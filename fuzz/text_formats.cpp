#include "fuzz/text_formats.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "app/formats/models/models.h"
#include "app/formats/scenario/scenario_reader.h"
#include "sim/assembly/prepare.h"
#include "sim/run/estimate.h"
#include "sim/scenario/setup.h"

namespace weft::fuzz {
namespace {

// Larger clusters are read but not built, as that takes seconds and has nothing to do with parsing.
constexpr std::uint32_t kMostGpus = 128;

void check_estimate(const sim::Setup& setup) {
  const sim::Estimate estimate = sim::estimate(setup);
  ensure(estimate.payload >= Bytes() && estimate.ideal >= Time() && estimate.memory >= Bytes(),
         "no sum has overflowed");
}

void prepare_job(workload::JobSpec job) { check_estimate(sim::prepare({.jobs = {std::move(job)}})); }

// The fault is aimed along a path through the fabric.
void prepare_fabric(topology::GivenFabric given) {
  check_estimate(sim::prepare({.given_fabric = std::move(given),
                               .jobs = {{.work = workload::Incast{Bytes(1)}}},
                               .faults = {{.target = fabric::ElementOfGpu{}}}}));
}

// The fuzzer would otherwise open whatever path it made up.
bool names_a_file(const Value& value) {
  return std::ranges::any_of(value.items, names_a_file) ||
         std::ranges::any_of(value.entries, [](const Entry& entry) {
           return entry.key == "file" || entry.key == "cdf" ||
                  ((entry.key == "model" || entry.key == "base") && formats::names_model_file(entry.value)) ||
                  names_a_file(entry.value);
         });
}

// Laying out every step of a long job takes seconds too.
bool is_long(const workload::JobSpec& job) {
  double passes = workload::steps_of(job);
  if (const auto* training = std::get_if<workload::TrainingWork>(&job.work)) {
    passes *= static_cast<double>(training->global_batch.value_or(kMostGpus)) * training->model.layers;
  }
  return passes > 1000;
}

void use_content(formats::ScenarioTree tree) {
  if (names_a_file(tree.root)) return;
  formats::Warnings warnings;
  const formats::LoadedScenario loaded(std::move(tree), {}, warnings);
  if (loaded.scenario().cluster.gpus.value_or(kMostGpus + 1) > kMostGpus) return;
  if (std::ranges::any_of(loaded.scenario().jobs, is_long)) return;
  const sim::Setup setup = loaded.prepare();
  check_estimate(setup);
  loaded.settings_in_force(setup.scenario);
}

void use_content(topology::ClosShape shape) {
  if (shape.gpus <= kMostGpus) prepare_fabric(std::move(shape));
}

void use_content(topology::LinkList list) { prepare_fabric(std::move(list)); }

void use_content(const formats::Site& site) {
  if (site.servers.size() > kMostGpus || site.switches.size() > kMostGpus) return;
  topology::LinkList list = formats::link_list_of(site);
  sim::Scenario scenario{
      .jobs = {{.work = workload::CollectiveWork{{workload::CollectiveKind::kAllReduce, Bytes(4096)}}}}};
  scenario.cluster.gpus_per_server = list.site.value().nics_per_server;
  scenario.given_fabric = std::move(list);
  check_estimate(sim::prepare(std::move(scenario)));
}

void use_content(const formats::Traffic& traffic) {
  std::uint32_t gpus = traffic.flows->gpus.value_or(0);
  for (const workload::Flow& flow : traffic.flows->flows) {
    ensure(flow.size >= Bytes() && flow.size <= formats::kMaxTransfer, "a flow's size is within the limit");
    ensure(flow.start >= Time() && flow.start <= formats::kMaxTime, "a flow's start is within the limit");
    gpus = std::max({gpus, index_of(flow.source), index_of(flow.destination)});
  }
  if (gpus > kMostGpus) return;
  sim::Scenario scenario{.jobs = {{.work = workload::ListedFlows{traffic.flows}}}, .faults = traffic.faults};
  scenario.fabric.leaf_down = 4;  // so that there are uplinks to fail
  check_estimate(sim::prepare(std::move(scenario)));
}

void use_content(const workload::Model& model) {
  const workload::TrainingShape shape = workload::shape_of({.model = model}, 1);
  ensure(shape.parameters > 0 && shape.memory > Bytes(), "no sum has overflowed");
}

void use_content(const workload::SizeCdf& sizes) {
  using Point = workload::SizeCdf::Point;
  ensure(std::ranges::is_sorted(sizes.points, {}, &Point::size) &&
             std::ranges::is_sorted(sizes.points, {}, &Point::probability),
         "a CDF rises");
  ensure(sizes.points.back().probability == 1, "a CDF ends at 1");
  ensure(sizes.mean() > 0 && std::isfinite(sizes.mean()), "a CDF has a mean to divide by");
}

void use_content(const formats::TraceFile& file) {
  ensure(!summarize(file).empty(), "a trace has a summary");
  for (const formats::Sweep& sweep : file.sweeps) {
    ensure(sweep.points.front().size > Bytes() && sweep.points.back().size <= formats::kMaxTransfer,
           "a sweep's sizes are within the limit");
  }
  if (!file.trace) return;
  const std::uint32_t gpus = file.trace->ranks().value_or(8);
  if (gpus <= kMostGpus)
    prepare_job({.gpus = gpus, .work = workload::TraceWork{file.trace, {.dimensions = {gpus}}}});
}

void use_content(const workload::GroupTable& groups) {
  for (const auto& [name, ranks] : groups) {
    ensure(std::set(ranks.begin(), ranks.end()).size() == ranks.size(), "no group has a rank twice");
  }
}

}  // namespace

void use(formats::Input::Content content) {
  std::visit([](auto& held) { use_content(std::move(held)); }, content);
}

bool try_format(const formats::Format& format, std::string_view bytes) {
  const formats::TextFile file = formats::as_text_file("input", std::string(bytes));
  if (!format.recognises(file)) return false;
  formats::Warnings warnings;
  use(format.read(file, warnings));
  return true;
}

}  // namespace weft::fuzz
