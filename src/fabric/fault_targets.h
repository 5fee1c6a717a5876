// From the ways in which a fault names its target to links.
#pragma once

#include "core/random.h"
#include "fabric/fault_plan.h"

namespace weft::fabric {

ResolvedFault resolve_fault(const FaultSpec& spec, const topology::Topology& topology, Random random);

// "h3 - p0.t0.0", with the member's number where links are parallel.
std::string link_name(const topology::Topology& topology, LinkKey link);

}  // namespace weft::fabric
