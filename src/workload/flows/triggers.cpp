#include "workload/flows/triggers.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <queue>

#include "core/error.h"

namespace weft::workload {
namespace {

std::uint32_t signals_needed(const Trigger& trigger) {
  return trigger.kind == Trigger::Kind::kBarrier ? trigger.count : 1;
}

std::vector<std::uint32_t> count_signals(const FlowSet& set) {
  std::vector<std::uint32_t> signals(set.triggers.size());
  for (const Flow& flow : set.flows) {
    for (const auto& trigger : {flow.signals_when_sent, flow.signals_when_received}) {
      if (trigger) ++signals[index_of(*trigger)];
    }
  }
  return signals;
}

void check_signal_count(const FlowSet& set, const Trigger& trigger, std::size_t signals,
                        std::size_t waiters) {
  if (waiters == 0) return;
  const bool multishot = trigger.kind == Trigger::Kind::kMultiShot;
  const std::size_t needed = multishot ? waiters : signals_needed(trigger);
  const Location where{set.file, trigger.line};
  if (signals < needed) {
    throw InputError(
        where,
        fmt::format("trigger {} can never fire{}: it needs {} signal{}, and the flows give it {}", trigger.id,
                    multishot ? " for all its waiters" : "", needed, needed == 1 ? "" : "s", signals));
  }
  if (signals > needed && !multishot) {
    throw InputError(where,
                     fmt::format("trigger {} takes {} signal{}, but the flows give it {}; a barrier with "
                                 "count {} waits for them all",
                                 trigger.id, needed, needed == 1 ? "" : "s", signals, signals));
  }
}

}  // namespace

TriggerRules::TriggerRules(const FlowSet& set) : set_(&set), waiters_(set.triggers.size()) {
  for (std::uint32_t flow = 0; flow < set.flows.size(); ++flow) {
    if (const auto trigger = set.flows[flow].waits_for) waiters_[index_of(*trigger)].push_back(flow);
  }
}

std::span<const std::uint32_t> TriggerRules::released_by(TriggerIndex trigger, std::uint32_t signal) const {
  const Trigger& rule = set_->triggers[index_of(trigger)];
  const std::span<const std::uint32_t> all = waiters(trigger);
  if (rule.kind != Trigger::Kind::kMultiShot) return signal == signals_needed(rule) ? all : all.first(0);
  return signal <= all.size() ? all.subspan(signal - 1, 1) : all.first(0);
}

std::vector<Time> earliest_starts(const FlowSet& set, std::span<const Time> durations) {
  const TriggerRules rules(set);
  std::vector<Time> starts(set.flows.size(), Time::never());
  using Ending = std::pair<Time, std::uint32_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  const auto begin = [&](std::uint32_t flow, Time time) {
    starts[flow] = time;
    endings.emplace(std::min(time + durations[flow], Time::never()), flow);
  };
  for (std::uint32_t flow = 0; flow < set.flows.size(); ++flow) {
    if (!set.flows[flow].waits_for) begin(flow, set.flows[flow].start);
  }
  std::vector<std::uint32_t> signals(set.triggers.size());
  while (!endings.empty()) {
    const auto [time, flow] = endings.top();
    endings.pop();
    for (const auto& trigger : {set.flows[flow].signals_when_received, set.flows[flow].signals_when_sent}) {
      if (!trigger) continue;
      for (const std::uint32_t waiter : rules.released_by(*trigger, ++signals[index_of(*trigger)])) {
        begin(waiter, time);
      }
    }
  }
  return starts;
}

void check_triggers(const FlowSet& set) {
  const TriggerRules rules(set);
  const std::vector<std::uint32_t> signals = count_signals(set);
  for (std::uint32_t index = 0; index < set.triggers.size(); ++index) {
    check_signal_count(set, set.triggers[index], signals[index], rules.waiters(TriggerIndex{index}).size());
  }
  const std::vector<Time> starts = earliest_starts(set, std::vector<Time>(set.flows.size()));
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const Flow& flow = set.flows[index];
    if (starts[index] != Time::never() || !flow.waits_for) continue;
    throw InputError({set.file, flow.line},
                     fmt::format("this flow waits for trigger {}, which can never fire: the flows that would "
                                 "signal it are behind a cycle of triggers",
                                 set.triggers[index_of(*flow.waits_for)].id));
  }
}

}  // namespace weft::workload
