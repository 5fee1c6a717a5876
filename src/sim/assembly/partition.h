// Which process and thread each unit of a run belongs to. No result depends on it.
#pragma once

#include <span>
#include <vector>

#include "network/topology/topology.h"
#include "sim/assembly/racks.h"
#include "sim/engine/engine.h"

namespace weft::sim {

// For the groups of hosts, and then the switches. Hosts stay with their leaves where there are enough leaves
// to go round, so that half of a packet's hops need no hand-over. A rack is never divided.
std::vector<engine::Place> partition(const topology::Topology& topology,
                                     std::span<const std::vector<GpuId>> groups,
                                     std::span<const RackMembers> racks, unsigned processes,
                                     unsigned threads);

}  // namespace weft::sim
