// Spaces a QP's packets at the rate that its controller gives.
#pragma once

#include <algorithm>

#include "core/units.h"

namespace weft::congestion {

class Pacer {
 public:
  // When the next packet may leave, which may be in the past.
  Time ready_at() const { return ready_at_; }

  // `duration` is what Controller::on_send returned. Counting from when the packet was due, not from when it
  // left, keeps the rate of a QP that had to wait for its port. The QP can make up for one packet at most.
  void on_send(Time now, Time duration) { ready_at_ = std::max(ready_at_ + duration, now); }

  // For a controller whose rate can leap up, so that a wait that was set at a far lower one does not outlast
  // it.
  void wait_at_most_until(Time time) { ready_at_ = std::min(ready_at_, time); }

 private:
  Time ready_at_;
};

}  // namespace weft::congestion
