#include "workload/training/step_plan.h"

#include <utility>

#include "workload/training/block_pass.h"
#include "workload/training/data_parallel.h"

namespace weft::workload {
namespace {

// What all ranks' scripts are written from.
struct Training {
  using Passes = std::array<std::vector<Activity>, kPassKinds>;

  TrainingWork work;
  TrainingShape shape;
  Grid grid;
  std::vector<LayerRouting> routing;                     // by layer
  std::vector<std::vector<Parameters>> buckets;          // by stage and block
  std::vector<std::vector<std::vector<Passes>>> passes;  // by member of an expert group, stage and block
};

Purpose purpose_of(GroupKind group) {
  if (group == GroupKind::kTensor) return Purpose::kTensor;
  return group == GroupKind::kContext ? Purpose::kContext : Purpose::kExpert;
}

// Marks a point in a pass at which the script so far can be handed out.
enum class Pause : std::uint8_t { kEndOfBlock, kHandOver };

class RankWriter {
 public:
  RankWriter(const Training& training, Rank rank)
      : training_(training),
        work_(training.work),
        grid_(training.grid),
        rank_(rank),
        place_(grid_.place(rank, Axis::kPipeline)),
        passes_(training.passes[grid_.place(rank, Axis::kReplica) % training.passes.size()]),
        replicas_(work_, grid_, training.buckets, rank, builder_) {}

  Script step(std::uint32_t number) {
    write_checkpoint_if_due(number);
    const bool pairs = work_.overlaps_experts();
    const std::vector<Turn> turns = list_turns(pairs || work_.is_dual_pipe());
    // Megatron's plain 1F1B blocks on each message. The others ask for it one turn early.
    const bool receives_early =
        work_.chunks() > 1 || pairs || work_.schedule == PipelineSchedule::kZeroBubble;
    replicas_.begin_step();
    std::vector<OperationId> asked_for;
    for (std::size_t index = 0; index < turns.size(); ++index) {
      const Turn& turn = turns[index];
      builder_.await(receives_early && index > 0 ? asked_for : receive_for(turn));
      if (receives_early && index + 1 < turns.size()) asked_for = receive_for(turns[index + 1]);
      std::vector<Generator<Pause>> running;
      running.push_back(write(turn.pass, !turn.paired));
      // The backward pass begins, since its first exchange comes before most of its compute.
      if (turn.paired) running.insert(running.begin(), write(*turn.paired, false));
      for (std::size_t active = 0; !running.empty(); active %= std::max<std::size_t>(running.size(), 1)) {
        const Pause* pause = running[active].next();
        if (pause == nullptr) {
          running.erase(running.begin() + static_cast<std::ptrdiff_t>(active));
        } else if (*pause == Pause::kHandOver) {
          if (pairs) ++active;
        } else {
          co_yield builder_.take_batch();
        }
      }
      if (!turn.paired) continue;
      send_from(turn.pass);
      send_from(*turn.paired);
    }
    replicas_.end_step();
    co_yield builder_.take_batch();
  }

 private:
  // The GPU has room for one copy of its state, so a checkpoint waits for the one before.
  void write_checkpoint_if_due(std::uint32_t step) {
    if (!work_.checkpoints.every || step % *work_.checkpoints.every != 0) return;
    Operation write{
        .work = WriteCheckpoint(), .purpose = Purpose::kCheckpoint, .label = "write a checkpoint"};
    if (work_.checkpoints.blocking.value_or(true)) return builder_.then(std::move(write));
    builder_.await(last_checkpoint_);
    last_checkpoint_.assign(1, builder_.in_background(std::move(write)));
  }

  std::vector<Turn> list_turns(bool keeps_pairs) const {
    std::vector<Turn> list;
    Generator<Turn> turns = turns_of_step(work_, place_, training_.shape.micro_batches);
    while (const Turn* turn = turns.next()) {
      list.push_back(keeps_pairs ? *turn : Turn{turn->pass});
      if (turn->paired && !keeps_pairs) list.push_back({*turn->paired});
    }
    return list;
  }

  // The other end of the message that a pass begins with, or ends with. A tag names the boundary between the
  // two stages, and the direction.
  struct Peer {
    Rank rank{};
    std::uint64_t tag = 0;
    std::string_view label;
  };
  std::optional<Peer> peer_of(const Pass& pass, bool is_output) const {
    if (pass.kind == PassKind::kWeightGradient) return std::nullopt;
    const bool is_forward = pass.kind == PassKind::kForward;
    const bool is_after = is_forward == is_output;
    const std::uint32_t boundary = stage_of(work_, place_, pass.chunk) + (is_after ? 1 : 0);
    if (boundary == 0 || boundary == work_.stages()) return std::nullopt;
    return Peer{grid_.moved(rank_, Axis::kPipeline, neighbour_of(work_, place_, pass.chunk, is_after)),
                std::uint64_t{boundary} * 2 + (is_forward ? 0 : 1), is_forward ? "activations" : "gradients"};
  }

  std::vector<OperationId> receive_for(const Turn& turn) {
    std::vector<OperationId> receives;
    for (const std::optional<Pass>& pass : {std::optional(turn.pass), turn.paired}) {
      if (const std::optional<Peer> peer = pass ? peer_of(*pass, false) : std::nullopt) {
        receives.push_back(builder_.in_background(
            {.work = Receive{peer->rank, peer->tag}, .purpose = Purpose::kPipeline, .label = peer->label}));
      }
    }
    return receives;
  }

  Operation call(GroupKind group, const Collective& collective) const {
    return {.work = Call{grid_.group_of(rank_, group), collective}, .purpose = purpose_of(group)};
  }

  // A pair sends its results only when both passes have ended.
  Generator<Pause> write(Pass pass, bool sends) {
    const std::uint32_t number = ++passes_written_;
    if (work_.scatter_gather && !*work_.sequence_parallel && work_.tp > 1 && peer_of(pass, false))
      builder_.then(call(GroupKind::kTensor, {CollectiveKind::kAllGather, work_.activations()}));
    const std::vector<Training::Passes>& blocks = passes_[stage_of(work_, place_, pass.chunk)];
    std::optional<DataParallel::Started> fetched;
    std::vector<OperationId> started;
    for (std::size_t done = 0; done < blocks.size(); ++done) {
      const std::size_t block = pass.kind == PassKind::kForward ? done : blocks.size() - 1 - done;
      if (done > 0) co_yield Pause::kEndOfBlock;
      replicas_.before_block(pass, block, fetched);
      for (const Activity& activity : blocks[block].at(index_of(pass.kind))) {
        if (activity.kind == Activity::Kind::kHandOver) co_yield Pause::kHandOver;
        add(activity, pass, number, started);
      }
      if (sends && done + 1 == blocks.size()) send_from(pass);
      replicas_.after_block(pass, block);
    }
    if (sends && blocks.empty()) send_from(pass);
    co_yield Pause::kEndOfBlock;
  }

  void add(const Activity& activity, const Pass& pass, std::uint32_t number,
           std::vector<OperationId>& started) {
    switch (activity.kind) {
      case Activity::Kind::kCompute:
        return builder_.then({.work = Compute{activity.duration, true, number, pass.micro_batch},
                              .label = kPassLabels.at(index_of(pass.kind))});
      case Activity::Kind::kCall:
        return builder_.then(call(activity.group, activity.collective));
      case Activity::Kind::kStart:
        return started.push_back(builder_.in_background(call(activity.group, activity.collective)));
      case Activity::Kind::kAwait:
        builder_.await(started);
        return started.clear();
      case Activity::Kind::kHandOver:
        return;
    }
  }

  void send_from(const Pass& pass) {
    const std::optional<Peer> peer = peer_of(pass, true);
    if (!peer) return;
    builder_.in_background({.work = Send{peer->rank, training_.shape.pipeline_bytes, peer->tag},
                            .purpose = Purpose::kPipeline,
                            .label = peer->label});
  }

  const Training& training_;
  const TrainingWork& work_;
  const Grid& grid_;
  Rank rank_;
  std::uint32_t place_;
  const std::vector<std::vector<Training::Passes>>& passes_;  // by stage and block
  ScriptBuilder builder_;
  DataParallel replicas_;
  std::uint32_t passes_written_ = 0;
  std::vector<OperationId> last_checkpoint_;
};

class StepPlan final : public Plan {
 public:
  StepPlan(const TrainingWork& work, std::uint32_t gpus, Random random)
      : training_{work, shape_of(work, gpus), Grid(work, gpus)} {
    const bool is_skewed = work.ep > 1 && work.expert_skew > 0;
    const std::vector<TokenExchange> exchanges = token_exchanges(work);
    for (std::uint32_t layer = 0; layer < work.model.layers; ++layer) {
      training_.routing.emplace_back(
          work, exchanges,
          is_skewed ? expert_popularity(work.model, work.expert_skew, random) : std::vector<double>());
    }
    training_.passes.resize(is_skewed ? work.ep : 1);
    for (std::uint32_t stage = 0; stage < work.stages(); ++stage) {
      training_.buckets.push_back(buckets_of_stage(work, gpus, stage));
      const std::vector<Block> blocks = blocks_of_stage(work, stage);
      for (Member member = 0; member < training_.passes.size(); ++member)
        training_.passes[member].push_back(passes_through(blocks, member));
    }
  }

  std::uint32_t ranks() const override { return training_.grid.ranks(); }
  const std::vector<std::vector<Rank>>& groups() const override { return training_.grid.groups(); }

  Script script(Rank rank) const override {
    RankWriter writer(training_, rank);
    for (std::uint32_t step = 0; step < training_.work.iterations; ++step) {
      for (Script batches = writer.step(step); const auto* batch = batches.next();) co_yield *batch;
    }
  }

  // The GPUs of a tensor group wait for each other in every layer.
  std::uint32_t ranks_in_lockstep() const override { return training_.work.tp; }
  Rank counterpart(Rank rank, std::uint32_t position) const override {
    return training_.grid.moved(rank, Axis::kTensor, position);
  }
  GroupId counterpart_group(GroupId group, std::uint32_t position) const override {
    const Grid& grid = training_.grid;
    return grid.group_of(counterpart(groups()[index_of(group)].front(), position), grid.kind_of(group));
  }

 private:
  std::vector<Training::Passes> passes_through(const std::vector<Block>& blocks, Member member) const {
    std::vector<Training::Passes> passes(blocks.size());
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      for (std::uint8_t kind = 0; kind < kPassKinds; ++kind) {
        passes[block].at(kind) = activities_of(training_.work, training_.shape, blocks[block], PassKind{kind},
                                               training_.routing[blocks[block].layer], member);
      }
    }
    return passes;
  }

  Training training_;
};

}  // namespace

std::shared_ptr<const Plan> plan_training(const TrainingWork& work, std::uint32_t gpus, Random random) {
  return std::make_shared<StepPlan>(work, gpus, random);
}

}  // namespace weft::workload
