#include "workload/ranks/script_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/prefetch.h"

namespace weft::workload {

std::optional<ScriptRun::Started> ScriptRun::start_next(Time now) {
  for (;;) {
    if (!ready_.empty()) {
      const OperationId id = ready_.top();
      ready_.pop();
      if (Live& live = *find(id); try_to_start(id, live, now)) return Started{id, &live.operation};
    } else if (in_foreground_ == 0 && !exhausted_) {
      read_batch();
    } else {
      if (exhausted_ && batches_.empty() && !end_) end_ = now;
      return std::nullopt;
    }
  }
}

void ScriptRun::mark_matched(OperationId id, Time now) {
  Live& live = *find(id);
  count_for(live, live.operation.purpose, now);
  live.since = now;
}

Time ScriptRun::take_overlap(OperationId id, Time now) {
  Live& live = *find(id);
  count_until(now);
  return std::exchange(live.overlap_is_taken, true) ? Time() : time_with_calls_ - live.calls_before;
}

void ScriptRun::trace(const Live& live, Time now) {
  const Operation& operation = live.operation;
  if (now == live.since || spans_.size() >= RankTimeline::kMostSpans) return;
  RankTimeline::Span span{std::string(operation.label), operation.purpose, live.since, now};
  const auto name = [&](std::string_view verb) {
    span.name = operation.label.empty() ? std::string(verb) : fmt::format("{} {}", verb, operation.label);
  };
  if (const auto* compute = std::get_if<Compute>(&operation.work)) {
    if (span.name.empty()) span.name = compute->on_gpu ? "compute" : "wait";
    span.purpose = compute->on_gpu ? Purpose::kCompute : Purpose::kIdle;
    span.pass = compute->pass;
    span.micro_batch = compute->micro_batch;
  } else if (const auto* call = std::get_if<Call>(&operation.work)) {
    name(name_of(call->collective.kind));
    span.size = call->collective.size;
  } else if (const auto* send = std::get_if<Send>(&operation.work)) {
    name("send");
    span.size = send->size;
  } else if (std::holds_alternative<Receive>(operation.work)) {
    name("receive");
  }
  spans_.push_back(std::move(span));
}

void ScriptRun::finish(OperationId id, Time now) {
  Live& live = *find(id);
  count_for(live, std::nullopt, now);
  if (std::holds_alternative<Call>(live.operation.work)) --calls_under_way_;
  if (is_traced_) trace(live, now);
  live.has_ended = true;
  release(live.on_end);
  if (!live.operation.background) --in_foreground_;
  if (live.operation.lane) {
    Lane& lane = lanes_.at(*live.operation.lane);
    lane.holder.reset();
    if (!lane.waiting.empty()) ready_.push(lane.waiting.extract(lane.waiting.begin()).value());
  }
  const auto batch = std::prev(std::ranges::upper_bound(batches_, id, {}, &Batch::first));
  if (--batch->left == 0) batches_.erase(batch);
}

RankState ScriptRun::state(Rank rank) const {
  RankState state{rank, started_at_, end_, time_spent_, !exhausted_};
  for (const Batch& batch : batches_) {
    for (std::uint64_t index = 0; index < batch.operations.size(); ++index) {
      const Live& live = batch.operations[index];
      if (live.has_ended) continue;
      const Operation& operation = live.operation;
      const auto lane = operation.lane ? lanes_.find(*operation.lane) : lanes_.end();
      state.pending[OperationId{index_of(batch.first) + index}] = {
          .work = operation.work,
          .lane_holder = lane == lanes_.end() ? std::nullopt : lane->second.holder,
          .background = operation.background,
          .label = std::string(operation.label),
          .call_number = live.call_number,
          .counts_for = live.counts_for};
    }
    for (const Wait& wait : batch.waits) {
      const auto waiter = state.pending.find(wait.waiter);
      if (waiter == state.pending.end()) continue;
      (wait.is_for_start ? waiter->second.after_start : waiter->second.after).push_back(wait.awaited);
    }
  }
  for (const auto& [group, calls] : calls_) state.calls_started[group] = calls.started;
  state.spans = spans_;
  return state;
}

const ScriptRun::Live* ScriptRun::find(OperationId id) const {
  // Most operations are in the newest batch.
  const bool is_newest = !batches_.empty() && batches_.back().first <= id;
  const auto later = is_newest ? batches_.end() : std::ranges::upper_bound(batches_, id, {}, &Batch::first);
  if (later == batches_.begin()) return nullptr;
  const Batch& batch = *std::prev(later);
  const std::uint64_t index = index_of(id) - index_of(batch.first);
  return index < batch.operations.size() && !batch.operations[index].has_ended ? &batch.operations[index]
                                                                               : nullptr;
}

void ScriptRun::prefetch_for(OperationId id, std::size_t stage) const {
  if (stage == 0) return prefetch(this);
  if (batches_.empty()) return;
  const Batch& newest = batches_.back();
  if (stage == 1) return prefetch(&newest);
  // The next operation is mostly the one that waits for it.
  const std::uint64_t index = index_of(id) - index_of(newest.first);
  if (index >= newest.operations.size()) return;
  prefetch(&newest.operations[index]);
  if (index + 1 < newest.operations.size()) prefetch(&newest.operations[index + 1]);
  if (index < newest.waits.size()) prefetch(&newest.waits[index]);
}

void ScriptRun::read_batch() {
  const auto* read = script_.next();
  exhausted_ = read == nullptr;
  if (exhausted_ || read->empty()) return;
  Batch& batch = batches_.emplace_back(Batch{OperationId{operations_read_}, read->size()});
  batch.operations.reserve(read->size());
  std::size_t waits = 0;
  for (const Operation& each : *read) {
    batch.operations.push_back({{each.work, {}, {}, each.lane, each.background, each.purpose, each.label}});
    waits += each.after.size() + each.after_start.size() + (std::holds_alternative<Call>(each.work) ? 1 : 0);
    if (!each.background) ++in_foreground_;
  }
  batch.waits.reserve(waits);
  for (const Operation& each : *read) connect(OperationId{operations_read_++}, each, batch);
}

void ScriptRun::connect(OperationId id, const Operation& operation, Batch& batch) {
  Live& live = batch.operations[index_of(id) - index_of(batch.first)];
  const auto wait_for = [&](OperationId other, bool is_for_start) {
    Live* awaited = find(other);
    if (awaited == nullptr || (is_for_start && awaited->counts_for)) return;
    const Wait*& list = is_for_start ? awaited->on_start : awaited->on_end;
    list = &batch.waits.emplace_back(Wait{id, other, is_for_start, list});
    ++live.unmet;
  };
  for (const OperationId other : operation.after) wait_for(other, false);
  for (const OperationId other : operation.after_start) wait_for(other, true);
  if (const auto* call = std::get_if<Call>(&operation.work)) {
    Calls& calls = calls_[call->group];
    live.call_number = calls.read++;
    if (live.call_number > 0) wait_for(calls.latest, false);
    calls.latest = id;
  }
  if (live.unmet == 0) ready_.push(id);
}

void ScriptRun::release(const Wait* waits) {
  for (; waits != nullptr; waits = waits->next) {
    if (--find(waits->waiter)->unmet == 0) ready_.push(waits->waiter);
  }
}

bool ScriptRun::try_to_start(OperationId id, Live& live, Time now) {
  const Operation& operation = live.operation;
  if (operation.lane) {
    Lane& lane = lanes_[*operation.lane];
    if (lane.holder) {
      lane.waiting.insert(id);
      return false;
    }
    lane.holder = id;
  }
  const auto* compute = std::get_if<Compute>(&operation.work);
  const auto* call = std::get_if<Call>(&operation.work);
  if (call != nullptr) ++calls_.at(call->group).started;
  const Purpose waiting =
      call != nullptr || operation.purpose == Purpose::kCheckpoint ? operation.purpose : Purpose::kIdle;
  count_for(live, compute != nullptr && compute->on_gpu ? Purpose::kCompute : waiting, now);
  if (call != nullptr) ++calls_under_way_;
  live.since = now;
  live.calls_before = time_with_calls_;
  release(live.on_start);
  return true;
}

Purpose ScriptRun::purpose_now() const {
  const auto first = std::ranges::find_if(under_way_, [](std::uint32_t count) { return count > 0; });
  return first == under_way_.end() ? Purpose::kIdle : static_cast<Purpose>(first - under_way_.begin());
}

void ScriptRun::count_until(Time now) {
  const Time passed = now - std::exchange(counted_until_, now);
  if (passed == Time()) return;
  time_spent_[purpose_now()] += passed;
  if (calls_under_way_ > 0) time_with_calls_ += passed;
}

void ScriptRun::count_for(Live& live, std::optional<Purpose> purpose, Time now) {
  count_until(now);
  if (live.counts_for) --under_way_.at(index_of(*live.counts_for));
  if (purpose) ++under_way_.at(index_of(*purpose));
  live.counts_for = purpose;
}

}  // namespace weft::workload
