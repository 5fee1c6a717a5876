// The Clos of a scenario: sized from its settings, or as a topology file gives it.
#pragma once

#include <memory>

#include "network/topology/clos.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// Fills in the settings of the cluster and the fabric, and notes those that had no effect.
std::shared_ptr<const topology::Clos> build_clos(Setup& setup);

}  // namespace weft::sim
