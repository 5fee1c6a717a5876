// What each class of failure costs a job, from packet-level samples of a few of its links or switches.
#pragma once

#include <vector>

#include "sim/study/operations/failure_class.h"
#include "sim/study/sampled/sampler.h"

namespace weft::study {

// The job is taken to run alone. Classes with a rate of zero, or that its traffic cannot meet, are left out.
// Throws SamplingInterrupted.
std::vector<FailureClass> cost_failures(const sim::Setup& setup, Sampler& sampler, JobId job);

}  // namespace weft::study
