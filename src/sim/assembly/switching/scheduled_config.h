// From a scenario to what the devices of DDC and GSE are configured with. For GSE this is GSOS's part.
#pragma once

#include "network/fabric/scheduled/config.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

bool has_gsp_in_nic(const Scenario& scenario);

// Fills in switching.scheduler and switching.ecn. Throws a SettingError for what cannot work.
void derive_scheduled_defaults(Setup& setup);

fabric::scheduled::Config scheduled_config(const Setup& setup);

// Of a switch, or of the GSP in a NIC.
fabric::BufferSpec scheduled_buffer(const Setup& setup, NodeId node);
// The part of that which is not HBM, with the ports' headroom.
Bytes on_chip_memory(const Setup& setup, NodeId node);

}  // namespace weft::sim
