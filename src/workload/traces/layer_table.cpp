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

  void call(const Call& call, Purpose purpose, const Layer& layer, Time update, bool background) {
    const Operation operation{.work = call, .purpose = purpose, .label = layer.name};
    if (background) {
      const OperationId id = in_background(operation);
      if (update > Time()) in_background({.work = Compute{update}, .after = {id}, .label = layer.name});
    } else {
      flush_compute();
      builder_.then(operation);
      compute(update);
    }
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
    const std::uint32_t tensor = table_->tensor.value_or(std::max(stage_size_, 1U));
    if (ranks % (std::uint64_t{tensor} * table_->stages) != 0) {
      throw InputError(
          fmt::format("it has {}, which is no multiple of the workload's {} tensor-parallel ranks "
                      "times its {}",
                      counted(ranks, "GPU"), tensor, counted(table_->stages, "stage")));
    }
    const std::uint32_t data = stage_size_ / tensor;
    const std::uint32_t expert = uses_experts() ? table_->expert : 1;
    if (data % expert != 0) {
      throw InputError(
          fmt::format("its {} give {} data-parallel ranks, which is no multiple of the workload's "
                      "{} expert-parallel ones",
                      counted(ranks, "GPU"), data, expert));
    }
    spacings_ = {{{1, tensor, Purpose::kTensor},
                  {tensor, data, Purpose::kData},
                  {tensor, expert, Purpose::kExpert},
                  {tensor * expert, data / expert, Purpose::kData}}};
    for (Spacing& spacing : spacings_) {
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
    for (std::size_t done = 0; done < layers.size(); ++done) {
      run(batcher, rank, layers[done], layers[done].forward);
      add_pipeline_messages(batcher, rank, done, true);
      co_yield batcher.take();
    }
    for (std::size_t done = 0; done < layers.size() && !table_->forward_only; ++done) {
      const std::size_t index = layers.size() - 1 - done;
      const Layer& layer = layers[index];
      for (std::size_t again = layer.recomputes_from.value_or(index); again < index; ++again) {
        run(batcher, rank, layers[again], layers[again].forward);
      }
      run(batcher, rank, layer, layer.input_gradient);
      run(batcher, rank, layer, layer.weight_gradient);
      add_pipeline_messages(batcher, rank, done, false);
      co_yield batcher.take();
    }
    batcher.flush_compute();
    co_yield batcher.take();
  }

 private:
  bool uses_experts() const {
    return std::ranges::any_of(table_->layers, [](const Layer& layer) {
      return std::ranges::any_of(passes_of(layer), [](const LayerPass* pass) {
        return pass->group >= LayerGroup::kExpert && pass->collective.size > Bytes();
      });
    });
  }

  void run(Batcher& batcher, Rank rank, const Layer& layer, const LayerPass& pass) const {
    batcher.compute(replay_.scaled(pass.compute));
    const Spacing& spacing = spacings_.at(index_of(pass.group));
    if (pass.collective.size == Bytes() || spacing.size == 1) return;
    batcher.call({GroupId{spacing.group_of(index_of(rank))}, pass.collective}, spacing.purpose, layer,
                 replay_.scaled(layer.update), &pass == &layer.weight_gradient);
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
  std::array<Spacing, 4> spacings_;  // by LayerGroup
  std::vector<std::vector<Rank>> groups_;
};

class LayerTrace final : public Trace {
 public:
  explicit LayerTrace(LayerTable table) : table_(std::move(table)) {}

  std::optional<std::uint32_t> ranks() const override { return table_.gpus; }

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
            {"Parallelism",
             fmt::format("tensor {}, expert {}, pipeline {}", table_.tensor ? grouped(*table_.tensor) : "all",
                         table_.expert, table_.stages)},
            {"Rows", grouped(table_.layers.size())},
            {"Traffic", traffic.text() + ", on each rank"},
            {"Compute", fmt::format("{:.6g} s on each rank", seconds)}};
  }

  std::vector<std::string> notes(const Replay& /*replay*/) const override {
    if (table_.stages == 1) return {};
    return {
        fmt::format("The rows describe one pipeline stage. All {} run them side by side, each with its own "
                    "data-parallel groups and {}. There is no pipeline bubble. SimAI's packet simulator "
                    "has one stage instead.",
                    table_.stages,
                    table_.pipeline_message == Bytes()
                        ? "no pipeline traffic, as pp_comm is not given"
                        : counted(table_.micro_batches, "pipeline message") + " each way")};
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
