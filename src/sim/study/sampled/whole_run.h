// Answers a sampled scenario by a run of every packet, where that is cheaper than samples that can be
// trusted.
#pragma once

#include <optional>
#include <utility>

#include "sim/run/run.h"
#include "sim/study/sampling.h"

namespace weft::study {

struct WholeRunCost {
  Bytes effort;  // as that of a sample
  // It is within the budget, and so worth its cost where samples leave the time uncertain.
  bool is_affordable = false;
  // It is affordable, and has what no sample can stand for.
  bool is_needed = false;
};

// Empty if the scenario must be composed anyway.
std::optional<WholeRunCost> cost_of_whole_run(const sim::Setup& setup);

// Empty if a job did not finish, since only a composition can restart it.
std::optional<std::pair<sim::Result, Sampling>> run_whole(const sim::Setup& setup,
                                                          const sim::RunOptions& options);

}  // namespace weft::study
