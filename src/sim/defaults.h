// The settings that follow from the fabric, and the configuration that they give each mechanism.
#pragma once

#include "fabric/lossy_switch.h"
#include "mrc/config.h"
#include "sim/scenario.h"
#include "topology/topology.h"

namespace weft::sim {

// Fills in every empty setting of the transport and the switches. Throws a SettingError for a mix that cannot
// work.
void derive_defaults(Scenario& scenario, const topology::Topology& topology);

// These take a scenario whose defaults are derived.
mrc::Config mrc_config(const Scenario& scenario, const topology::Topology& topology);
fabric::QueuePolicy queue_policy(const Scenario& scenario, const topology::Topology& topology, NodeId node,
                                 const topology::Cable& cable);

}  // namespace weft::sim
