// Aims the faults that are named by a GPU at what its traffic crosses.
#pragma once

#include <span>

#include "sim/scenario/setup.h"

namespace weft::sim {

// The setup's jobs must have been placed.
void aim_at_traffic(std::span<fabric::FaultSpec> faults, const Setup& setup);

}  // namespace weft::sim
