// What a link list means for the rest of a scenario.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "network/topology/graph.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

inline constexpr std::string_view kRailsHaveNoEffect =
    "The topology file fixes the cabling, so fabric.rails has no effect.";

// Takes the list's GPUs, servers and rates as the cluster's.
void adopt_cluster(Setup& setup, const topology::LinkList& list);

// Fits the settings to the graph, and notes what that takes from the design. Adds a fault to `faults` for
// each of the links' error rates.
std::shared_ptr<const topology::Graph> build_graph(Setup& setup, const topology::LinkList& list,
                                                   std::vector<fabric::FaultSpec>& faults);

}  // namespace weft::sim
