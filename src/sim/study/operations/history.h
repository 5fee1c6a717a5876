// Draws one random sequence of failures over weeks, and follows a job through it.
#pragma once

#include <span>
#include <vector>

#include "core/random.h"
#include "sim/scenario/study_settings.h"
#include "sim/study/operations/failure_class.h"

namespace weft::study {

struct History {
  struct OfClass {
    std::uint64_t events = 0;
    std::uint64_t restarts = 0;
    double seconds_lost = 0;
  };

  double availability = 1;  // the work that was kept, over what the job does without failures or checkpoints
  double seconds_in_checkpoints = 0;
  std::vector<OfClass> classes;
};

double expected_events(const FailureClass& failures, Period duration);

// Enough for the servers that are away for repair at almost any time.
std::uint32_t usual_spares(std::span<const FailureClass> classes);

// Stalls that overlap count once, and of overlapping slow-downs the worst holds. Each class has its own
// random stream, so that under every design the same GPUs fail at the same times.
History draw_history(std::span<const FailureClass> classes, const sim::OperationsSettings& settings,
                     std::uint32_t spare_servers, std::uint64_t random_key);

}  // namespace weft::study
