// What a scenario must be like for its jobs to be composed from samples.
#pragma once

#include "sim/scenario/setup.h"

namespace weft::sim {

// Throws a SettingError that says what stands in the way.
void refuse_unless_it_can_be_sampled(const Setup& setup);

bool can_be_sampled(const Setup& setup);

}  // namespace weft::sim
