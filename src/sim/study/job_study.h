// What a scenario asks about its jobs that takes more runs: each job alone, and a collective at other sizes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/run/run.h"

namespace weft::study {

struct JobStudy {
  // The job's time with the same GPUs, connections and faults, and no other job. Empty unless asked for and
  // finished.
  std::optional<Time> alone;
  std::vector<sim::CollectiveResult> sweep;  // by rising size; the last is the job's own
  std::vector<std::string> unfinished;       // for each of these runs that did not finish, which and why
};

// One for each job. `result` is that of `setup`.
std::vector<JobStudy> study_jobs(const sim::Setup& setup, const sim::Result& result,
                                 const sim::RunOptions& options);

// An estimate of the CPU time that study_jobs() takes.
double seconds_for_studies(const sim::Setup& setup);

}  // namespace weft::study
