// How much later than a missing packet another must have been sent for its arrival to show a loss.
//
// Paths differ by their queues, so the window is one base round trip plus twice the longest queueing delay
// seen lately. An idle fabric gets quick detection, and a congested one no false alarms.
#pragma once

#include <algorithm>

#include "core/units.h"

namespace weft::mrc {

class ReorderWindow {
 public:
  Time get(Time base_rtt) const { return base_rtt + std::max(current_, previous_) * 2; }

  void observe(Time now, Time queueing, Time base_rtt) {
    if (now >= epoch_end_) {
      previous_ = current_;
      current_ = Time();
      epoch_end_ = now + base_rtt * kRoundTripsPerEpoch;
    }
    current_ = std::max(current_, queueing);
  }

 private:
  static constexpr int kRoundTripsPerEpoch = 8;

  Time current_;
  Time previous_;
  Time epoch_end_;
};

}  // namespace weft::mrc
