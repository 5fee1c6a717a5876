// Makes the result from the census of a network, and checks what every run must keep.
#pragma once

#include "sim/analysis/census.h"
#include "sim/result/result.h"

namespace weft::sim {

struct Stop {
  Time time;
  Status unfinished_as = Status::kStalled;  // for the jobs that have not ended
  std::optional<std::string> deadlock;      // the first cycle that was found
};

Result measure(const Setup& setup, Census census, const Stop& stop, bool list_links);

}  // namespace weft::sim
