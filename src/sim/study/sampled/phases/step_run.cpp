#include "sim/study/sampled/phases/step_run.h"

#include <utility>

namespace weft::study {

using workload::Call;
using workload::Compute;
using workload::Rank;
using workload::Receive;
using workload::Send;

StepRun::StepRun(const workload::Layout& layout, JobId job, const CommTable& comms, Time now)
    : layout_(layout), job_(job), comms_(comms), is_over_(layout.plan().ranks()), states_(comms.size()) {
  ranks_.reserve(is_over_.size());
  for (std::uint32_t rank = 0; rank < is_over_.size(); ++rank) {
    ranks_.emplace_back(layout.plan().script(Rank{rank})).start(now);
    runnable_.push_back(Rank{rank});
  }
  run_ready_operations(now);
}

void StepRun::handle_deadline(Time now) {
  while (const std::optional<RankOperation> op = computations_.take_due(now)) {
    finish(*op, now);
    run_ready_operations(now);
  }
}

std::optional<StepRun::Ready> StepRun::poll_ready() {
  if (ready_.empty()) return std::nullopt;
  const Ready oldest = ready_.front();
  ready_.pop_front();
  return oldest;
}

void StepRun::handle_end(CommId comm, Time now) {
  CommState& state = states_[index_of(comm)];
  for (const RankOperation op : state.present) finish(op, now);
  state.present.clear();
  start_next_message(comm, state);
  run_ready_operations(now);
}

workload::GpuTime StepRun::gpu_time(Time length) const {
  std::vector<workload::GpuTime> spent;
  spent.reserve(ranks_.size());
  for (const workload::ScriptRun& rank : ranks_) spent.push_back(rank.time_spent());
  return mean_time(spent, length);
}

const workload::Operation& StepRun::operation(RankOperation op) const {
  return ranks_[index_of(op.rank)].operation(op.operation);
}

void StepRun::finish(RankOperation op, Time now) {
  ranks_[index_of(op.rank)].finish(op.operation, now);
  runnable_.push_back(op.rank);
}

void StepRun::run_ready_operations(Time now) {
  while (!runnable_.empty()) {
    const Rank rank = runnable_.back();
    runnable_.pop_back();
    workload::ScriptRun& script = ranks_[index_of(rank)];
    while (const auto started = script.start_next(now)) begin({rank, started->id}, now);
    if (!script.has_ended() || is_over_[index_of(rank)]) continue;
    is_over_[index_of(rank)] = true;
    ++ranks_ended_;
  }
}

void StepRun::begin(RankOperation op, Time now) {
  ++operations_;
  const auto& work = operation(op).work;
  if (const auto* call = std::get_if<Call>(&work)) return join_call(op, *call, now);
  if (const auto* send = std::get_if<Send>(&work)) return post(op, {.from = op.rank, .to = send->to}, now);
  if (const auto* receive = std::get_if<Receive>(&work))
    return post(op, {.from = *receive->from, .to = op.rank}, now);
  const Time duration = std::get<Compute>(work).duration;
  if (duration == Time()) return finish(op, now);
  computations_.add(now + duration, op);
}

void StepRun::join_call(RankOperation op, const Call& call, Time now) {
  if (!layout_.has_traffic(call)) return finish(op, now);
  const CommId comm = comms_.find({job_, {call.group}}).value();
  std::vector<RankOperation>& present = states_[index_of(comm)].present;
  present.push_back(op);
  if (present.size() == layout_.group(call.group).size())
    ready_.push_back({comm, call.collective, operation(op).purpose});
}

void StepRun::post(RankOperation op, const workload::Communicator& communicator, Time now) {
  // A receive for which nothing is ever sent waits for good.
  const std::optional<CommId> comm = comms_.find({job_, communicator});
  if (!comm) return;
  CommState& state = states_[index_of(*comm)];
  const bool is_send = op.rank == communicator.from;
  const auto paired_with = [&](RankOperation other) {
    return is_send ? std::pair(op, other) : std::pair(other, op);
  };
  std::vector<RankOperation>& others = is_send ? state.receives : state.sends;
  const auto found = std::ranges::find_if(others, [&](RankOperation other) {
    const auto [send, receive] = paired_with(other);
    const std::optional<std::uint64_t> wanted = std::get<Receive>(operation(receive).work).tag;
    return !wanted || wanted == std::get<Send>(operation(send).work).tag;
  });
  if (found == others.end()) return (is_send ? state.sends : state.receives).push_back(op);
  for (const RankOperation each : {op, *found}) ranks_[index_of(each.rank)].mark_matched(each.operation, now);
  state.matched.push_back(paired_with(*found));
  others.erase(found);
  if (state.present.empty()) start_next_message(*comm, state);
}

void StepRun::start_next_message(CommId comm, CommState& state) {
  if (state.matched.empty()) return;
  const auto [send, receive] = state.matched.front();
  state.matched.erase(state.matched.begin());
  state.present = {send, receive};
  const workload::Operation& sent = operation(send);
  ready_.push_back(
      {comm, {workload::CollectiveKind::kSendReceive, std::get<Send>(sent.work).size}, sent.purpose});
}

}  // namespace weft::study
