// What a device sees of one fabric link at each tick: its carrier, its rate, and the neighbour's keep-alives.
//
// Whether a keep-alive arrives follows from the link's condition and the time at which it was sent. So it is
// computed and needs no event, and the monitor can tell which ticks would see nothing new.
#pragma once

#include "network/fabric/scheduled/config.h"

namespace weft::fabric::scheduled {

class LinkMonitor {
 public:
  LinkMonitor(const SchedulerSettings& settings, const LinkSpec& link);

  // Zero without a carrier, or after too long a silence.
  Speed speed_at(Time tick) const;
  // The ticks between `tick` and the result all have the speed of `tick`.
  Time next_check(Time tick) const;

 private:
  // Whether a keep-alive has arrived lately, if `arrives` tells that of each by when it was sent.
  bool has_heard(Time tick, const auto& arrives) const;
  double chance_of_loss(const LinkState& state) const;
  bool escapes(double chance, Time sent) const;

  LinkCondition condition_;
  Rate rate_;
  Time latency_;
  Time period_;
  Time silence_;
  std::uint32_t message_bytes_;
  std::uint64_t random_key_;
};

// Ticks are the multiples of `period`.
inline Time tick_after(Time time, Time period) { return period * ((time + period) / period); }

}  // namespace weft::fabric::scheduled
