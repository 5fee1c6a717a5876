// Where the time of each job's transfers went.
#pragma once

#include <span>

#include "sim/analysis/readings.h"
#include "sim/result/result.h"

namespace weft::sim {

// For the jobs that finished and sent payload between NICs.
void add_transfer_times(std::span<JobResult> jobs, const Setup& setup, std::span<ConnectionTally> tallies);

}  // namespace weft::sim
