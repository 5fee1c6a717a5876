// Adds the notes to a composed result, and its bottleneck where that is a fault.
#pragma once

#include "sim/scenario/setup.h"
#include "sim/study/sampling.h"

namespace weft::study {

void add_findings(sim::Result& result, const sim::Setup& setup, const Sampling& sampling,
                  std::span<const std::string_view> unmodelled);

}  // namespace weft::study
