// Advice before a long run.
#pragma once

#include "sim/scenario/setup.h"

namespace weft::cli {

// Warns if simulating every packet would take over ten minutes, and samples can do instead.
void suggest_sampling(const sim::Setup& setup);

}  // namespace weft::cli
