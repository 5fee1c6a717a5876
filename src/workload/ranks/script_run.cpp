#include "workload/ranks/script_run.h"

#include <algorithm>

namespace weft::workload {

std::optional<ScriptRun::Started> ScriptRun::start_next(Time now) {
  for (;;) {
    if (!ready_.empty()) {
      const OperationId id = ready_.extract(ready_.begin()).value();
      if (Live& live = live_.at(id); try_to_start(id, live, now)) return Started{id, &live.operation};
    } else if (in_foreground_ == 0 && !exhausted_) {
      read_batch();
    } else {
      if (exhausted_ && live_.empty() && !end_) end_ = now;
      return std::nullopt;
    }
  }
}

void ScriptRun::meet(OperationId id, Time now) {
  Live& live = live_.at(id);
  count_for(live, live.operation.purpose, now);
}

void ScriptRun::finish(OperationId id, Time now) {
  auto node = live_.extract(id);
  Live& live = node.mapped();
  count_for(live, std::nullopt, now);
  release(live.on_end);
  if (!live.operation.background) --in_foreground_;
  if (!live.operation.lane) return;
  Lane& lane = lanes_.at(*live.operation.lane);
  lane.holder.reset();
  if (!lane.waiting.empty()) ready_.insert(lane.waiting.extract(lane.waiting.begin()));
}

RankState ScriptRun::state(Rank rank) const {
  RankState state{rank, started_at_, end_, time_spent_, !exhausted_};
  for (const auto& [id, live] : live_) {
    const Operation& operation = live.operation;
    const auto lane = operation.lane ? lanes_.find(*operation.lane) : lanes_.end();
    state.pending[id] = {operation.work,        operation.after,
                         operation.after_start, lane == lanes_.end() ? std::nullopt : lane->second.holder,
                         operation.background,  std::string(operation.label),
                         live.call_number,      live.counts_for};
  }
  for (const auto& [group, calls] : calls_) state.calls_started[group] = calls.started;
  return state;
}

void ScriptRun::read_batch() {
  const auto* batch = script_.next();
  exhausted_ = batch == nullptr;
  if (exhausted_) return;
  const OperationId first{operations_read_};
  for (const Operation& operation : *batch) {
    live_.emplace_hint(live_.end(), OperationId{operations_read_++}, Live{operation});
    if (!operation.background) ++in_foreground_;
  }
  for (auto each = live_.lower_bound(first); each != live_.end(); ++each) connect(each->first, each->second);
}

void ScriptRun::connect(OperationId id, Live& live) {
  if (const auto* call = std::get_if<Call>(&live.operation.work)) {
    Calls& calls = calls_[call->group];
    live.call_number = calls.read++;
    if (live.call_number > 0) live.operation.after.push_back(calls.latest);
    calls.latest = id;
  }
  for (const OperationId other : live.operation.after) {
    const auto found = live_.find(other);
    if (found == live_.end()) continue;
    found->second.on_end.push_back(id);
    ++live.unmet;
  }
  for (const OperationId other : live.operation.after_start) {
    const auto found = live_.find(other);
    if (found == live_.end() || found->second.counts_for) continue;
    found->second.on_start.push_back(id);
    ++live.unmet;
  }
  if (live.unmet == 0) ready_.insert(id);
}

void ScriptRun::release(const std::vector<OperationId>& waiting) {
  for (const OperationId id : waiting) {
    if (--live_.at(id).unmet == 0) ready_.insert(id);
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
  const Purpose waiting = call != nullptr ? operation.purpose : Purpose::kIdle;
  count_for(live, compute != nullptr && compute->on_gpu ? Purpose::kCompute : waiting, now);
  release(live.on_start);
  return true;
}

Purpose ScriptRun::purpose_now() const {
  const auto first = std::ranges::find_if(under_way_, [](std::uint32_t count) { return count > 0; });
  return first == under_way_.end() ? Purpose::kIdle : static_cast<Purpose>(first - under_way_.begin());
}

void ScriptRun::count_for(Live& live, std::optional<Purpose> purpose, Time now) {
  time_spent_[purpose_now()] += now - std::exchange(counted_until_, now);
  if (live.counts_for) --under_way_.at(index_of(*live.counts_for));
  if (purpose) ++under_way_.at(index_of(*purpose));
  live.counts_for = purpose;
}

}  // namespace weft::workload
