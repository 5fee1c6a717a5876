// Makes the result from the readings of a network, and checks the invariants of every run.
#pragma once

#include "sim/analysis/readings.h"
#include "sim/result/result.h"

namespace weft::sim {

struct Stop {
  Time time;
  Status unfinished_as = Status::kStalled;  // for the jobs that have not ended
  std::optional<std::string> deadlock;      // the first cycle that was found
};

Result measure(const Setup& setup, NetworkReadings readings, const Stop& stop, bool list_links);

}  // namespace weft::sim
