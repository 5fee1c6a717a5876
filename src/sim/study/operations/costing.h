// What each class of failure costs a job, from compositions with a few of its modules or switches down.
#pragma once

#include <vector>

#include "sim/study/operations/failure_class.h"
#include "sim/study/sampled/sampler.h"

namespace weft::study {

// The job is taken to run alone. Classes with a rate of zero, or that its traffic cannot meet, are left out.
// Throws flow::Interrupted.
std::vector<FailureClass> cost_failures(const sim::Setup& setup, Sampler& sampler, JobId job);

}  // namespace weft::study
