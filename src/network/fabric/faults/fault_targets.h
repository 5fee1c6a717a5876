// From the ways in which a fault names its target to links.
#pragma once

#include "core/random.h"
#include "network/fabric/faults/fault_plan.h"

namespace weft::fabric {

ResolvedFault resolve_fault(const FaultSpec& spec, const topology::Topology& topology, Random random);

}  // namespace weft::fabric
