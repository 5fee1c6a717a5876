// How a packet switch divides its buffer: PFC's headroom or the credits for each port, and the shared rest.
#pragma once

#include <vector>

#include "network/fabric/ports/egress_port.h"
#include "network/fabric/ports/shared_buffer.h"
#include "network/topology/topology.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

fabric::BufferSpec plan_buffer(const Setup& setup, NodeId node);

// Throws a SettingError if the switch's buffer is too small for its ports.
void check_buffer_plan(const Setup& setup, NodeId node);

// For the port that sends over `cable`, with the credit that the far end grants at the start.
std::vector<fabric::ClassSpec> port_classes(const Setup& setup, const topology::Cable& cable);

}  // namespace weft::sim
