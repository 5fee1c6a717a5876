// Takes from a log of nccl-tests the settings that it shows: the GPU, the version and NCCL's variables.
#pragma once

#include "app/formats/settings/settings.h"
#include "app/formats/text/warnings.h"
#include "app/formats/traces/sweep.h"
#include "sim/scenario/scenario.h"

namespace weft::formats {

// What the user has set stays: `origins` has the scenario's keys, and `table` the job's.
void adopt_logged_run(const LoggedRun& logged, const Origins& origins, const Value& table,
                      sim::Scenario& scenario, workload::JobSpec& job, const Location& log,
                      Warnings& warnings);
// Only the GPU, and only if the scenario has none yet.
void adopt_logged_gpu(const LoggedRun& logged, const Origins& origins, sim::Scenario& scenario);

}  // namespace weft::formats
