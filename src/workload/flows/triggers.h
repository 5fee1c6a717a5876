// The rule by which signals release the flows that wait for a trigger.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workload/flows/flow_set.h"

namespace weft::workload {

class TriggerRules {
 public:
  explicit TriggerRules(const FlowSet& set);

  // Positions of flows, in their order.
  std::span<const std::uint32_t> waiters(TriggerIndex trigger) const { return waiters_[index_of(trigger)]; }
  // The flows that signal number `signal`, counted from 1, releases.
  std::span<const std::uint32_t> released_by(TriggerIndex trigger, std::uint32_t signal) const;

 private:
  const FlowSet* set_;
  std::vector<std::vector<std::uint32_t>> waiters_;
};

// When each flow would start if flow i took durations[i]; Time::never() for one that would not.
std::vector<Time> earliest_starts(const FlowSet& set, std::span<const Time> durations);

}  // namespace weft::workload
