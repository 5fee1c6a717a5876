// Draws one random sequence of failures over weeks, and follows a job through it.
#pragma once

#include <span>
#include <vector>

#include "core/random.h"
#include "sim/scenario/study_settings.h"
#include "sim/study/operations/failure_class.h"

namespace weft::study {

struct History {
  double availability = 1;  // the work that was kept, over what the job does without failures
  std::uint64_t restarts = 0;
  std::vector<std::uint64_t> events;  // by class
};

double expected_events(const FailureClass& failures, Period duration);

// Stalls that overlap count once, and of overlapping slow-downs the worst holds.
History draw_history(std::span<const FailureClass> classes, const sim::OperationsSettings& settings,
                     Random random);

}  // namespace weft::study
