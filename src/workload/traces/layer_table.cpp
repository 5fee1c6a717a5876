#include "workload/traces/layer_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "core/text/text.h"
#include "workload/ranks/script_builder.h"

namespace weft::workload {
namespace {

std::array<const LayerPass*, 3> passes_of(const Layer& layer) {
  return {&layer.forward, &layer.input_gradient, &layer.weight_gradient};
}

// A kind of group: `size` ranks that are `stride` apart.
struct Spacing {
  std::uint32_t stride = 1;
  std::uint32_t size = 1;
  Purpose purpose{};
  std::uint32_t first_group = 0;

  std::uint32_t group_of(std::uint32_t rank) const {
    return first_group + rank / (stride * size) * stride + rank % stride;
  }
};

// Builds a script, and merges consecutive compute times into one operation.
class Batcher {
 public:
  void compute(Time time) { pending_compute_ = std::min(pending_compute_ + time, Time::never()); }

  // Returns what to await, if the call is in the background.
  std::optional<OperationId> call(const Call& call, Purpose purpose, const Layer& layer, Time update,
                                  bool background) {
    const Operation operation{.work = call, .purpose = purpose, .label = layer.name};
    if (background) {
      const OperationId id = in_background(operation);
      return update > Time() ? in_background({.work = Compute{update}, .after = {id}, .label = layer.name})
                             : id;
    }
    flush_compute();
    builder_.then(operation);
    compute(update);
    return std::nullopt;
  }

  void await(OperationId other) {
    flush_compute();
    builder_.await({&other, 1});
  }

  OperationId in_background(Operation operation) {
    flush_compute();
    return builder_.in_background(std::move(operation));
  }

  void flush_compute() {
    if (pending_compute_ != Time()) builder_.then({.work = Compute{std::exchange(pending_compute_, Time())}});
  }

  std::span<const Operation> take() { return builder_.take_batch(); }

 private:
  ScriptBuilder builder_;
  Time pending_compute_;
};

class LayerPlan final : public Plan {
 public:
  LayerPlan(std::shared_ptr<const LayerTable> table, std::uint32_t ranks, Replay replay)
      : table_(std::move(table)),
        replay_(std::move(replay)),
        ranks_(ranks),
        stage_size_(ranks / table_->stages) {
    const std::uint32_t tensor = table_->tensor_is_first_dimension
                                     ? first_dimension()
                                     : table_->tensor.value_or(std::max(stage_size_, 1U));
    if (ranks % (std::uint64_t{tensor} * table_->stages) != 0) {
      throw InputError(
          fmt::format("it has {}, which is no multiple of the workload's {} tensor-parallel ranks "
                      "times its {}",
                      counted(ranks, "GPU"), tensor, counted(table_->stages, "stage")));
    }
    const std::uint32_t data = stage_size_ / tensor;
    const std::uint32_t expert =
        has_traffic_on(LayerGroup::kExpert) || has_traffic_on(LayerGroup::kExpertData) ? table_->expert : 1;
    // Inference spreads its experts over the GPUs of tensor groups too.
    const std::uint32_t stride = table_->forward_only && data % expert != 0 ? 1 : tensor;
    if (stage_size_ / stride % expert != 0) {
      throw InputError(
          fmt::format("its {} give {} data-parallel ranks, which is no multiple of the workload's "
                      "{} expert-parallel ones",
                      counted(ranks, "GPU"), data, expert));
    }
    spacings_ = {{{1, tensor, Purpose::kTensor},
                  {tensor, data, Purpose::kData},
                  {stride, expert, Purpose::kExpert},
                  {stride * expert, stage_size_ / stride / expert, Purpose::kData},
                  {1, stage_size_, Purpose::kTensor}}};
    for (Spacing& spacing : std::span(spacings_).first(has_traffic_on(LayerGroup::kStage) ? 5 : 4)) {
      spacing.first_group = static_cast<std::uint32_t>(groups_.size());
      groups_.resize(groups_.size() + ranks / spacing.size);
      for (std::uint32_t rank = 0; rank < ranks; ++rank)
        groups_[spacing.group_of(rank)].push_back(Rank{rank});
    }
  }

  std::uint32_t ranks() const override { return ranks_; }
  const std::vector<std::vector<Rank>>& groups() const override { return groups_; }

  Script script(Rank rank) const override {
    const std::vector<Layer>& layers = table_->layers;
    Batcher batcher;
    const std::optional<std::uint32_t> bottom = table_->last_bottom_layer;
    std::optional<OperationId> embeddings;
    for (std::size_t done = 0; done < layers.size(); ++done) {
      const auto started = run(batcher, rank, layers[done], layers[done].forward, bottom && done == 0);
      if (started) embeddings = started;
      if (embeddings && done == bottom) batcher.await(*embeddings);
      add_pipeline_messages(batcher, rank, done, true);
      co_yield batcher.take();
    }
    for (std::size_t done = 0; done < layers.size() && !table_->forward_only; ++done) {
      const std::size_t index = layers.size() - 1 - done;
      const Layer& layer = layers[index];
      for (std::size_t again = layer.recomputes_from.value_or(index); again < index; ++again) {
        run(batcher, rank, layers[again], layers[again].forward, false);
      }
      batcher.compute(replay_.scaled(layer.input_gradient.compute));
      if (!bottom || index > 0) call(batcher, rank, layer, layer.input_gradient, false);
      if (bottom && index == std::min<std::size_t>(*bottom + 1, layers.size() - 1))
        call(batcher, rank, layers.front(), layers.front().input_gradient, true);
      run(batcher, rank, layer, layer.weight_gradient, true);
      add_pipeline_messages(batcher, rank, done, false);
      co_yield batcher.take();
    }
    batcher.flush_compute();
    co_yield batcher.take();
  }

 private:
  bool has_traffic_on(LayerGroup group) const {
    return std::ranges::any_of(table_->layers, [&](const Layer& layer) {
      return std::ranges::any_of(passes_of(layer), [&](const LayerPass* pass) {
        return pass->group == group && pass->collective.size > Bytes();
      });
    });
  }

  std::uint32_t first_dimension() const {
    replay_.check_dimensions(ranks_);
    if (!replay_.dimensions.empty()) return replay_.dimensions.front();
    if (replay_.gpus_in_domain > 1 && replay_.gpus_in_domain < stage_size_) return replay_.gpus_in_domain;
    if (!has_traffic_on(LayerGroup::kData)) return std::max(stage_size_, 1U);
    throw InputError(
        "its policy splits the ranks by the dimensions of ASTRA-sim's network, which the file does not hold: "
        "set "
        "the job's dimensions, as in --set job.0.dimensions=8,4");
  }

  std::optional<OperationId> run(Batcher& batcher, Rank rank, const Layer& layer, const LayerPass& pass,
                                 bool background) const {
    batcher.compute(replay_.scaled(pass.compute));
    return call(batcher, rank, layer, pass, background);
  }

  std::optional<OperationId> call(Batcher& batcher, Rank rank, const Layer& layer, const LayerPass& pass,
                                  bool background) const {
    const Spacing& spacing = spacings_.at(index_of(pass.group));
    if (pass.collective.size == Bytes() || spacing.size == 1) return std::nullopt;
    return batcher.call({GroupId{spacing.group_of(index_of(rank))}, pass.collective}, spacing.purpose, layer,
                        replay_.scaled(layer.update), background);
  }

  // The table does not show where a micro-batch ends, so the messages are spread evenly over a pass's layers.
  void add_pipeline_messages(Batcher& batcher, Rank rank, std::size_t layers_done, bool forward) const {
    if (table_->pipeline_message == Bytes()) return;
    const auto due = [&](std::size_t layers) {
      return layers * table_->micro_batches / table_->layers.size();
    };
    std::optional<Rank> from;
    std::optional<Rank> to;
    if (index_of(rank) >= stage_size_) from = Rank{index_of(rank) - stage_size_};
    if (index_of(rank) + stage_size_ < ranks_) to = Rank{index_of(rank) + stage_size_};
    if (!forward) std::swap(from, to);
    for (std::size_t message = due(layers_done); message < due(layers_done + 1); ++message) {
      Operation operation{.purpose = Purpose::kPipeline, .label = "pp_comm"};
      if (from) {
        operation.work = Receive{from};
        batcher.in_background(operation);
      }
      if (to) {
        operation.work = Send{*to, table_->pipeline_message};
        batcher.in_background(operation);
      }
    }
  }

  std::shared_ptr<const LayerTable> table_;
  Replay replay_;
  std::uint32_t ranks_;
  std::uint32_t stage_size_;
  std::array<Spacing, 5> spacings_;  // by LayerGroup
  std::vector<std::vector<Rank>> groups_;
};

class LayerTrace final : public Trace {
 public:
  explicit LayerTrace(LayerTable table) : table_(std::move(table)) {}

  std::optional<std::uint32_t> ranks() const override { return table_.gpus; }

  Uses uses() const override { return {.dimensions = table_.tensor_is_first_dimension}; }

  std::vector<Fact> summary() const override {
    TrafficSummary traffic;
    double seconds = 0;
    for (const Layer& layer : table_.layers) {
      for (const LayerPass* pass : passes_of(layer)) {
        if (table_.forward_only && pass != &layer.forward) continue;
        seconds += pass->compute.in_seconds();
        if (pass->collective.size > Bytes())
          traffic.add(name_of(pass->collective.kind), pass->collective.size);
      }
    }
    return {{"Ranks", table_.gpus ? grouped(*table_.gpus) : "not given: the job's GPUs"},
            {"Parallelism", fmt::format("tensor {}, expert {}, pipeline {}",
                                        table_.tensor_is_first_dimension ? "the first dimension"
                                        : table_.tensor                  ? grouped(*table_.tensor)
                                                                         : "all",
                                        table_.expert, table_.stages)},
            {"Rows", grouped(table_.layers.size())},
            {"Traffic", traffic.text() + ", on each rank"},
            {"Compute", fmt::format("{:.6g} s on each rank", seconds)}};
  }

  std::vector<std::string> notes(const Replay& /*replay*/) const override {
    if (table_.stages == 1) return {};
    return {fmt::format(
        "The rows describe one pipeline stage. All {} run them side by side, each with its own "
        "data-parallel groups and {}. There is no pipeline bubble. SimAI's packet simulator "
        "has one stage instead.",
        table_.stages,
        table_.pipeline_message == Bytes() ? "no pipeline traffic, as pp_comm is not given"
                                           : counted(table_.micro_batches, "pipeline message") +
                                                 (table_.forward_only ? " forwards" : " each way"))};
  }

  std::shared_ptr<const Plan> plan(std::uint32_t gpus, const Replay& replay) const override {
    return std::make_shared<LayerPlan>(std::shared_ptr<const LayerTable>(shared_from_this(), &table_), gpus,
                                       replay);
  }

 private:
  LayerTable table_;
};

}  // namespace

std::shared_ptr<const Trace> make_trace(LayerTable table) {
  return std::make_shared<LayerTrace>(std::move(table));
}

}  // namespace weft::workload
