// A scenario's result, composed from samples.
#pragma once

#include <utility>

#include "sim/study/sampled/sampler.h"
#include "sim/study/sampled/sampling.h"

namespace weft::study {

// It must be the first to use the sampler. If it is interrupted, no job has a time.
std::pair<sim::Result, Sampling> run_sampled(const sim::Setup& setup, Sampler& sampler);

}  // namespace weft::study
