// What holds for the whole process: its place among others, and the signals that ask it to stop.
#pragma once

#include <atomic>
#include <csignal>

#include "engine/team.h"

namespace weft::cli {

// The processes that a launcher has started together, or this one alone.
engine::Team& team();
// Only the leader prints, and writes results.
inline bool leads() { return team().member() == 0; }
void join(engine::Team& others);

// While one lives, a first SIGINT or SIGTERM only raises its flag. A second ends the process as usual.
class InterruptCatcher {
 public:
  InterruptCatcher();
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher();

  static const std::atomic<bool>& flag();

 private:
  struct sigaction before_interrupt_{};
  struct sigaction before_termination_{};
};

}  // namespace weft::cli
