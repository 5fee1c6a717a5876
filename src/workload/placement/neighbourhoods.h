// How close a fabric's servers are to each other.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/topology/settings.h"
#include "network/topology/topology.h"

namespace weft::workload {

// By depth and then by server, a number that the servers of one neighbourhood share. The deepest are those
// under the same leaves. A site also has wider ones before that: the servers that reach each other below each
// tier.
using Neighbourhoods = std::vector<std::vector<std::uint32_t>>;

Neighbourhoods neighbourhoods_of(const topology::Topology& topology,
                                 const topology::ClusterSettings& cluster);

// What the server's worst served GPU has of a NIC.
Rate pace_of_server(const topology::Topology& topology, const topology::ClusterSettings& cluster,
                    std::uint32_t server);

// Of what a ring through these servers sends between them, the share that stays under one leaf. Each GPU
// sends to the one at its position in the next server, as NCCL's channels do.
double share_under_leaves(std::span<const std::uint32_t> servers, const topology::Topology& topology,
                          const topology::ClusterSettings& cluster);

}  // namespace weft::workload
