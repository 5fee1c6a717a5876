// Which units of a run form racks: hosts with their leaves, where the cables between them are much shorter
// than the fabric's. No result depends on it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/topology/topology.h"

namespace weft::sim {

// In rising order, which puts the groups of hosts first.
using RackMembers = std::vector<UnitId>;

// Units are numbered with the groups of hosts first, and then the switches. The result is empty if racks
// would gain nothing, or would be fewer than the `threads` of all processes.
std::vector<RackMembers> find_racks(const topology::Topology& topology,
                                    std::span<const std::vector<GpuId>> groups, unsigned threads);

}  // namespace weft::sim
