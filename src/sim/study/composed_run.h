// The result of a scenario at flow or sampled fidelity, from its composition.
#pragma once

#include <utility>

#include "sim/study/sampled/sampler.h"
#include "sim/study/sampling.h"

namespace weft::study {

// If the run is interrupted, no job has a time.
std::pair<sim::Result, Sampling> run_composed(const sim::Setup& setup, Sampler& sampler, bool list_links);

}  // namespace weft::study
