// A rough forecast of a scenario's answer at its fidelity. bench/speed.py sets it beside what the examples
// cost.
#pragma once

#include "sim/run/estimate.h"
#include "sim/run/run.h"

namespace weft::study {

// Without the further runs that study_jobs() makes.
sim::Estimate estimate_answer(const sim::Setup& setup);

// Of all processes together.
unsigned cores_used(const sim::Setup& setup, const sim::RunOptions& options);

}  // namespace weft::study
