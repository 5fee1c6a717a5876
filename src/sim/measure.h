// Reads the result off a network that has stopped, and checks what every run must keep.
#pragma once

#include "engine/scheduler.h"
#include "sim/network.h"
#include "sim/result.h"

namespace weft::sim {

struct Stop {
  Time time;
  bool at_limit = false;                // or else nothing had been delivered for a long while
  std::optional<std::string> deadlock;  // the first cycle that was found
};

Result measure(const Setup& setup, const Network& network, const engine::Scheduler& scheduler,
               const Stop& stop, bool list_links);

}  // namespace weft::sim
