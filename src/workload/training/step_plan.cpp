#include "workload/training/step_plan.h"

#include <algorithm>
#include <utility>

#include "workload/ranks/script_builder.h"
#include "workload/training/grid.h"
#include "workload/training/routing.h"

namespace weft::workload {
namespace {

struct Routing {
  Shares dispatch;
  Shares combine;
};

// What all ranks' scripts are written from.
struct Training {
  TrainingWork work;
  TrainingShape shape;
  Grid grid;
  std::vector<Routing> routing;  // by layer; empty if it is even
};

// Writes one rank's passes, each as a batch.
class Writer {
 public:
  Writer(const Training& training, Rank rank)
      : training_(training),
        work_(training.work),
        rank_(rank),
        groups_(training.grid.groups_of(rank)),
        stage_(training.grid.place(rank, Axis::kPipeline)),
        blocks_(blocks_of_stage(work_.model, stage_, work_.pp)) {}

  std::uint32_t later_stages() const { return work_.pp - 1 - stage_; }

  std::span<const Operation> forward() {
    if (stage_ > 0) receive_from(stage_ - 1, "activations");
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      gather_weights(blocks_[index], index + 1 < blocks_.size() ? &blocks_[index + 1] : nullptr);
      forward_through(blocks_[index]);
    }
    if (later_stages() > 0) send_to(stage_ + 1, "activations");
    return builder_.take_batch();
  }

  std::span<const Operation> backward(bool ends_step) {
    if (later_stages() > 0) receive_from(stage_ + 1, "gradients");
    for (std::size_t index = blocks_.size(); index-- > 0;) {
      const Block& block = blocks_[index];
      gather_weights(block, index > 0 ? &blocks_[index - 1] : nullptr);
      if (work_.recompute && block.layer) forward_through(block);
      backward_through(block);
      if (work_.zero3) reduce_gradients(CollectiveKind::kReduceScatter, block);
      if (!work_.zero3 && work_.overlap && ends_step) reduce_gradients(CollectiveKind::kAllReduce, block);
    }
    if (stage_ > 0) send_to(stage_ - 1, "gradients");
    if (ends_step) end_step();
    return builder_.take_batch();
  }

 private:
  static constexpr double kBackwardCost = 2;

  void forward_through(const Block& block) {
    if (!block.layer) return compute(block.flops());
    compute(block.attention_flops);
    sum_over_tensor_group();
    route_to_experts(block, 1);
    compute(block.dense_flops);
    sum_over_tensor_group();
  }

  void backward_through(const Block& block) {
    if (!block.layer) return compute(block.flops() * kBackwardCost);
    compute(block.dense_flops * kBackwardCost);
    route_to_experts(block, kBackwardCost);
    sum_over_tensor_group();
    compute(block.attention_flops * kBackwardCost);
    sum_over_tensor_group();
  }

  void compute(double flops_per_token) {
    if (flops_per_token == 0) return;
    const double tokens = static_cast<double>(work_.micro_batch) * work_.model.sequence;
    const double picoseconds = flops_per_token * tokens / work_.tp / work_.gpu_tflops;
    const double bounded = std::min(picoseconds, static_cast<double>(Time::never().in_ps()));
    builder_.then({.work = Compute{Time::ps(static_cast<std::int64_t>(bounded))}});
  }

  void sum_over_tensor_group() {
    if (work_.tp == 1) return;
    const Collective sum{CollectiveKind::kAllReduce, training_.shape.tensor_bytes};
    builder_.then({.work = Call{groups_.tensor, sum}, .purpose = Purpose::kTensor});
  }

  // A GPU computes for as many tokens as its experts draw from its whole group.
  void route_to_experts(const Block& block, double cost) {
    if (block.expert_parameters == 0) return;
    if (work_.ep == 1) return compute(block.expert_flops * cost);
    const Routing* routing = training_.routing.empty() ? nullptr : &training_.routing[*block.layer];
    const auto exchange = [&](const Shares Routing::* way) {
      const Collective tokens{CollectiveKind::kAllToAll, training_.shape.expert_bytes,
                              routing == nullptr ? nullptr : &(routing->*way)};
      builder_.then({.work = Call{groups_.expert, tokens}, .purpose = Purpose::kExpert});
    };
    const Member member = training_.grid.place(rank_, Axis::kData) % work_.ep;
    const double load =
        routing == nullptr
            ? 1
            : (routing->dispatch.bounds[member + 1] - routing->dispatch.bounds[member]) * work_.ep;
    exchange(&Routing::dispatch);
    compute(block.expert_flops * cost * load);
    exchange(&Routing::combine);
  }

  Rank at_stage(std::uint32_t stage) const { return training_.grid.moved(rank_, Axis::kPipeline, stage); }

  void receive_from(std::uint32_t stage, std::string_view label) {
    builder_.then({.work = Receive{at_stage(stage)}, .purpose = Purpose::kPipeline, .label = label});
  }

  void send_to(std::uint32_t stage, std::string_view label) {
    const Send send{at_stage(stage), training_.shape.pipeline_bytes};
    builder_.in_background({.work = send, .purpose = Purpose::kPipeline, .label = label});
  }

  // Starts a background collective on a block's weights, among the GPUs that hold the same ones.
  std::vector<OperationId> among_replicas(CollectiveKind kind, const Block& block) {
    std::vector<OperationId> started;
    const auto add = [&](GroupId group, Bytes size) {
      started.push_back(
          builder_.in_background({.work = Call{group, {kind, size}}, .purpose = Purpose::kData}));
    };
    if (training_.shape.dp > 1 && block.parameters > 0) add(groups_.data, dense_bytes(block, work_));
    if (training_.shape.dp > work_.ep && block.expert_parameters > 0)
      add(groups_.expert_data, expert_bytes(block, work_));
    return started;
  }

  // With overlap, the next block's weights are fetched while this one computes.
  void gather_weights(const Block& block, const Block* next) {
    if (!work_.zero3) return;
    builder_.await(prefetched_ ? *prefetched_ : among_replicas(CollectiveKind::kAllGather, block));
    prefetched_.reset();
    if (work_.overlap && next != nullptr) prefetched_ = among_replicas(CollectiveKind::kAllGather, *next);
  }

  void reduce_gradients(CollectiveKind kind, const Block& block) {
    const std::vector<OperationId> started = among_replicas(kind, block);
    if (!work_.overlap) builder_.await(started);
    reductions_.insert(reductions_.end(), started.begin(), started.end());
    // The next pass waits only for what is in the foreground.
    if (!work_.overlap) builder_.then({.work = Compute{}});
  }

  void end_step() {
    if (!work_.zero3 && !work_.overlap) {
      Block all;
      for (const Block& block : blocks_) {
        all.parameters += block.parameters;
        all.expert_parameters += block.expert_parameters;
      }
      reduce_gradients(CollectiveKind::kAllReduce, all);
    }
    builder_.await(std::exchange(reductions_, {}));
    builder_.then({.work = Compute{}, .label = "the end of the step"});
  }

  const Training& training_;
  const TrainingWork& work_;
  Rank rank_;
  Grid::Groups groups_;
  std::uint32_t stage_;
  std::vector<Block> blocks_;
  ScriptBuilder builder_;
  std::optional<std::vector<OperationId>> prefetched_;
  std::vector<OperationId> reductions_;  // of this step
};

class StepPlan final : public Plan {
 public:
  explicit StepPlan(Training training) : training_(std::move(training)) {}

  std::uint32_t ranks() const override { return training_.grid.ranks(); }
  const std::vector<std::vector<Rank>>& groups() const override { return training_.grid.groups(); }

  // A stage runs ahead by one forward pass for each later stage, and then takes turns.
  Script script(Rank rank) const override {
    Writer writer(training_, rank);
    const std::uint32_t passes = training_.shape.micro_batches;
    const std::uint32_t ahead = std::min(writer.later_stages(), passes);
    for (std::uint32_t step = 0; step < training_.work.iterations; ++step) {
      for (std::uint32_t turn = 0; turn < passes + ahead; ++turn) {
        if (turn < passes) co_yield writer.forward();
        if (turn >= ahead) co_yield writer.backward(turn + 1 == passes + ahead);
      }
    }
  }

 private:
  Training training_;
};

}  // namespace

std::shared_ptr<const Plan> plan_training(const TrainingWork& work, std::uint32_t gpus, Random random) {
  Training training{work, shape_of(work, gpus), Grid(work, gpus)};
  for (std::uint32_t layer = 0; work.ep > 1 && work.expert_skew > 0 && layer < work.model.layers; ++layer) {
    const Shares shares = shares_of(expert_popularity(work.model, work.expert_skew, random), work.ep);
    training.routing.push_back({shares, {shares.bounds, true}});
  }
  return std::make_shared<StepPlan>(std::move(training));
}

}  // namespace weft::workload
