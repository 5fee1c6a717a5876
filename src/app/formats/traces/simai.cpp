// SimAI's workloads in text, as AICB writes them.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/text/names.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"
#include "workload/traces/layer_table.h"

namespace weft::formats {
namespace {

using workload::CollectiveKind;
using workload::LayerGroup;

constexpr std::uint32_t kMostRows = 10'000'000;
constexpr std::uint32_t kMostMicroBatches = 100'000;

// A policy gives the groups of the collectives that name none: those of the forward pass and the input
// gradient, and those of the weight gradient.
struct Policy {
  std::string_view name;
  std::optional<LayerGroup> activations;
  std::optional<LayerGroup> weights;
  bool splits_dimensions = false;
};

constexpr auto kPolicies = std::to_array<Policy>({
    {"hybrid_transformer_fwd_in_bckwd", LayerGroup::kTensor, LayerGroup::kData},
    {"hybrid_transformer", LayerGroup::kTensor, LayerGroup::kData},
    {"hybrid_customized", LayerGroup::kTensor, LayerGroup::kData},
    {"distributed_inference", LayerGroup::kTensor, LayerGroup::kData},
    {"hybrid_data_model", LayerGroup::kTensor, LayerGroup::kData, true},
    {"hybrid_model_data", LayerGroup::kData, LayerGroup::kTensor, true},
    {"hybrid_dlrm", {}, LayerGroup::kStage},
    {"hybrid_dlrm_enhanced", {}, LayerGroup::kStage},
    {"micro", {}, LayerGroup::kStage},
    {"data", {}, LayerGroup::kStage},
    {"model", LayerGroup::kStage, {}},
});

const Policy* find_policy(std::string_view name) {
  const auto* found = std::ranges::find(kPolicies, lower_case(name), &Policy::name);
  return found == kPolicies.end() ? nullptr : found;
}

constexpr auto kOperations = std::to_array<std::pair<std::string_view, CollectiveKind>>({
    {"allreduce", CollectiveKind::kAllReduce},
    {"allgather", CollectiveKind::kAllGather},
    {"reducescatter", CollectiveKind::kReduceScatter},
    {"alltoall", CollectiveKind::kAllToAll},
    {"broadcast", CollectiveKind::kBroadcast},
});

struct SimaiWorkload {
  workload::LayerTable table;
  bool is_sweep = false;  // the policy MICRO: only the weight-gradient collectives count, each by itself
};

class SimaiReader {
 public:
  SimaiReader(const TextFile& file, Warnings& warnings) : lines_(file), warnings_(warnings) {}

  SimaiWorkload read() {
    lines_.next_line();
    read_header();
    const Location header = lines_.where();
    if (!lines_.next_line()) lines_.fail("the file ends before the number of rows");
    const std::uint64_t rows = lines_.take_whole("the number of rows", 1, kMostRows);
    if (!lines_.rest().empty()) lines_.fail("expected the number of rows alone on this line");
    const Location count = lines_.where();
    while (table_.layers.size() < rows) {
      if (!lines_.next_line()) {
        throw InputError(count, fmt::format("this says {}, but the file has only {}", counted(rows, "row"),
                                            table_.layers.size()));
      }
      read_row(table_.layers.size() + 1 == rows);
    }
    if (!lines_.rest().empty() || lines_.next_line()) {
      warn(warnings_, lines_.where(),
           fmt::format("line {} says {}, so the rest of the file is ignored, as in SimAI", count.line,
                       counted(rows, "row")));
    }
    if (policy_ == &kPolicies.front()) mark_recomputation(header);
    if (table_.last_bottom_layer >= rows)
      throw InputError(header, fmt::format("the last bottom layer is row {}, but the rows are 0 to {}",
                                           *table_.last_bottom_layer, rows - 1));
    return {std::move(table_), policy_->name == "micro"};
  }

 private:
  // Generators write some whole numbers as floats.
  std::int64_t take_rounded(std::string_view name, std::int64_t max) {
    const std::string_view field = lines_.take();
    if (const auto value = to_number<double>(field, 0, static_cast<double>(max))) return std::llround(*value);
    lines_.fail(fmt::format("{}: expected a number from 0 to {}, found {}", name, max,
                            field.empty() ? "nothing" : in_quotes(field)));
  }

  Time take_time(std::string_view name) { return Time::ns(take_rounded(name, kMaxTime / Time::ns(1))); }

  std::uint32_t take_count(std::string_view name, std::uint32_t max = topology::kMaxGpus) {
    return static_cast<std::uint32_t>(lines_.take_whole(name, 1, max));
  }

  bool is_dlrm() const { return policy_->name.starts_with("hybrid_dlrm"); }
  std::uint32_t take_row(std::string_view name) {
    return static_cast<std::uint32_t>(lines_.take_whole(name, 0, kMostRows));
  }

  void take_rows(std::string_view name, std::set<std::uint32_t>& into) {
    for (std::uint64_t left = lines_.take_whole(name, 0, kMostRows); left > 0; --left) {
      into.insert(take_row(name));
    }
  }

  // The colon after a key is optional.
  std::string take_key() {
    std::string key = lower_case(lines_.peek().substr(0, lines_.peek().find(':')));
    lines_.skip(key.size());
    if (lines_.rest().starts_with(':')) lines_.skip(1);
    return key;
  }

  void read_header() {
    policy_ = find_policy(lines_.take());
    table_.forward_only = policy_->name == "distributed_inference";
    if (table_.forward_only) table_.tensor.reset();
    // ASTRA-sim writes this number without its key.
    if (is_dlrm())
      table_.last_bottom_layer = is_digits(lines_.peek()) ? take_row("the last bottom layer") : 0;
    while (!lines_.rest().empty()) read_setting(take_key());
    const std::uint64_t replica = std::uint64_t{table_.tensor.value_or(1)} * table_.stages;
    if (table_.gpus && *table_.gpus % replica != 0) {
      lines_.fail(fmt::format("all_gpus is {}, which is no multiple of model_parallel_NPU_group times pp, {}",
                              *table_.gpus, replica));
    }
  }

  void read_setting(const std::string& key) {
    if (key == "model_parallel_npu_group") {
      table_.tensor = take_count(key);
      has_tensor_size_ = true;
    } else if (key == "mode") {
      table_.forward_only = lines_.take_whole(key, 0, 1) == 1;
    } else if (key == "dlrm_last_bottom_layer" && is_dlrm()) {
      table_.last_bottom_layer = take_row(key);
    } else if (key == "ep" || key == "expert_parallel_npu_group") {
      table_.expert = take_count(key);
    } else if (key == "pp") {
      table_.stages = take_count(key);
    } else if (key == "ga") {
      table_.micro_batches = take_count(key, kMostMicroBatches);
    } else if (key == "all_gpus") {
      table_.gpus = take_count(key);
    } else if (key == "pp_comm") {
      table_.pipeline_message = Bytes(take_rounded(key, kMaxTransfer.count()));
    } else if (key == "checkpoints") {
      take_rows(key, checkpoints_);
    } else if (key == "checkpoint_initiates") {
      take_rows(key, initiators_);
    } else {
      if (key != "vpp")
        warn(warnings_, lines_.where(), fmt::format("{} is unknown, and ignored", in_quotes(key)));
      if (lines_.peek().find_first_of("0123456789-") == 0) lines_.take();
    }
  }

  // Its group is kTensor unless the operation's name gives one.
  workload::LayerPass take_pass(std::string_view name) {
    workload::LayerPass pass{.compute = take_time(fmt::format("{} time", name))};
    const std::string_view field = lines_.take();
    std::string word = lower_case(field);
    for (const auto& [suffix, group] :
         {std::pair<std::string_view, LayerGroup>{"_dp_ep", LayerGroup::kExpertData},
          {"_ep", LayerGroup::kExpert}}) {
      if (!word.ends_with(suffix)) continue;
      word.resize(word.size() - suffix.size());
      pass.group = group;
    }
    const auto* known =
        std::ranges::find_if(kOperations, [&](const auto& each) { return each.first == word; });
    if (known == kOperations.end() && word != "none") {
      lines_.fail(fmt::format(
          "{}: {}", name,
          unknown_name("operation", field,
                       {"NONE", "ALLREDUCE", "ALLGATHER", "REDUCESCATTER", "ALLTOALL", "BROADCAST"})));
    }
    const Bytes size(take_rounded(fmt::format("{} size", name), kMaxTransfer.count()));
    if (known != kOperations.end()) pass.collective = {known->second, size};
    return pass;
  }

  const Policy& take_own_policy() {
    const std::string_view name = lines_.take();
    if (const Policy* policy = find_policy(name)) return *policy;
    lines_.fail(fmt::format("expected the row's own policy, such as DATA or MODEL, found {}",
                            name.empty() ? "nothing" : in_quotes(name)));
  }

  void apply(Policy policy, workload::Layer& layer) {
    // The embedding tables of DLRM are spread over all ranks.
    if (is_dlrm() && table_.layers.size() == 1) policy.activations = LayerGroup::kStage;
    if (policy.splits_dimensions && !has_tensor_size_) table_.tensor_is_first_dimension = true;
    if (policy.splits_dimensions && has_tensor_size_) policy = kPolicies.front();
    for (const auto& [pass, group] : {std::pair{&layer.forward, policy.activations},
                                      {&layer.input_gradient, policy.activations},
                                      {&layer.weight_gradient, policy.weights}}) {
      if (pass->group != LayerGroup::kTensor) continue;
      if (group) pass->group = *group;
      if (group || pass->collective.size == Bytes()) continue;
      pass->collective = {};
      warn_once_("no group", lines_.where(),
                 "the policy has no group for a collective of this row, so it is left out, as in ASTRA-sim");
    }
  }

  void read_row(bool is_last) {
    workload::Layer& layer = table_.layers.emplace_back();
    layer.name = lines_.take();
    if (!lines_.take_if("-1")) lines_.take_whole("the dependency (usually -1)", 0, kMostRows);
    layer.forward = take_pass("forward");
    layer.input_gradient = take_pass("input-gradient");
    layer.weight_gradient = take_pass("weight-gradient");
    layer.update = take_time("update time");
    apply(policy_->name == "hybrid_customized" ? take_own_policy() : *policy_, layer);
    if (is_last || lines_.rest().empty()) return;
    lines_.fail(fmt::format("a row has 12 fields, and this one goes on with {}", in_quotes(lines_.rest())));
  }

  void mark_recomputation(const Location& header) {
    for (const std::uint32_t row : initiators_) {
      const auto after = checkpoints_.upper_bound(row);
      if (row >= table_.layers.size() || after == checkpoints_.begin()) {
        throw InputError(header,
                         fmt::format("checkpoint_initiates names row {}, which does not exist or has no "
                                     "checkpoint at or before it",
                                     row));
      }
      table_.layers[row].recomputes_from = *std::prev(after);
    }
  }

  LineReader lines_;
  Warnings& warnings_;
  WarnOnce warn_once_{warnings_};
  const Policy* policy_ = nullptr;
  bool has_tensor_size_ = false;
  workload::LayerTable table_;
  std::set<std::uint32_t> checkpoints_;
  std::set<std::uint32_t> initiators_;
};

std::vector<Sweep> sweeps_of(const workload::LayerTable& table) {
  std::vector<Sweep> sweeps;
  for (const workload::Layer& layer : table.layers) {
    const workload::Collective& collective = layer.weight_gradient.collective;
    if (collective.size == Bytes()) continue;
    auto sweep = std::ranges::find(sweeps, std::optional(collective.kind), &Sweep::kind);
    if (sweep == sweeps.end()) sweep = sweeps.insert(sweep, {.kind = collective.kind, .ranks = table.gpus});
    sweep->points.push_back({collective.size});
  }
  return sweeps;
}

bool looks_like_simai(const TextFile& file) {
  LineReader lines(file);
  if (!lines.next_line()) return false;
  const std::string policy = lower_case(lines.take());
  if (find_policy(policy) == nullptr) return false;
  if (lines.rest().starts_with('=')) return false;
  // A CDF may have a title such as "Data mining", whose first word is also a policy. Only in a SimAI file do
  // a row count and a long row follow it.
  if (policy.find('_') != std::string::npos || !lines.next_line()) return true;
  return is_digits(lines.peek()) && (!lines.next_line() || lines.count_fields() > 3);
}

Input::Content read_simai(const TextFile& file, Warnings& warnings) {
  SimaiWorkload workload = SimaiReader(file, warnings).read();
  if (!workload.is_sweep) return TraceFile{file.path, workload::make_trace(std::move(workload.table))};
  std::vector<Sweep> sweeps = sweeps_of(workload.table);
  if (sweeps.empty()) {
    throw InputError({file.path},
                     "MICRO uses only the weight-gradient columns, and no row has a collective there");
  }
  return trace_of_sweeps(file.path, std::move(sweeps));
}

}  // namespace

const Format kSimai{"a SimAI workload", looks_like_simai, read_simai};

}  // namespace weft::formats
