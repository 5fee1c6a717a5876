// Adds the bottleneck and the notes to a sampled result.
#pragma once

#include "sim/scenario/setup.h"
#include "sim/study/sampled/sampling.h"

namespace weft::study {

void add_findings(sim::Result& result, const sim::Setup& setup, const Sampling& sampling);

}  // namespace weft::study
