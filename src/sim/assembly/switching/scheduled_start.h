// What the devices of a scheduled fabric have told each other before the run, of the faults at time zero.
#pragma once

#include <functional>
#include <map>

#include "network/fabric/faults/fault_plan.h"
#include "network/fabric/scheduled/config.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// By the node and port that have heard them.
using HeardAtStart = std::map<fabric::LinkKey, fabric::scheduled::Advertisements>;

// `wiring` gives a switch's routes, hosts and bundles.
HeardAtStart converge_reachability(const Setup& setup, const fabric::scheduled::Config& config,
                                   const std::function<fabric::scheduled::ChipSpec(NodeId)>& wiring);

}  // namespace weft::sim
