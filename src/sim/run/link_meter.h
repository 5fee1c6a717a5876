// Reads the ports when the jobs have ended. The network runs on after that, to deliver duplicates and let its
// timers expire, and none of that belongs in the figures of its links.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "sim/analysis/readings.h"

namespace weft::sim {

class LinkMeter {
 public:
  LinkMeter(const Setup& setup, const Network& network, engine::Scheduler& scheduler);

  // When look() is due, given that nothing happens before `next_event`. It stays due until it is called.
  Time next_look(Time next_event);
  // The network has done everything before `now`.
  void look(Time now);

  // As the jobs left them, or as they are if the jobs have not ended.
  PortReadings finish(Time now);

 private:
  struct SlowedPort {
    NodeId node{};
    PortIndex port = 0;
    fabric::LinkCondition condition;
    Bytes sent;  // by rates_since_
  };

  void add_slowed_ports(const fabric::ResolvedFault& fault);
  void count_time_lost(Time now);
  bool has_work(Time now);
  PortReadings read(Time now);

  const Setup& setup_;
  const Network& network_;
  engine::Scheduler& scheduler_;
  std::vector<SlowedPort> slowed_;  // of this process
  std::set<Time> rate_changes_;     // that are still to come
  Time rates_since_;
  TimeLostBySlowing time_lost_;
  Time next_check_ = Time::never();
  std::size_t busy_hosts_ = 0;  // the group that had work at the last check, and most likely still has
  std::optional<PortReadings> at_end_;
};

}  // namespace weft::sim
