// A link or a flow that is to be recorded over time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/setup.h"

namespace weft::sim {

// A watch has either ports or connections.
struct Watch {
  std::string name;
  NodeId node{};                          // that sends
  std::vector<PortIndex> ports;           // several where links are parallel
  std::vector<ConnectionId> connections;  // several where jobs share a pair of GPUs
  Rate rate;                              // of the ports together, or of the NIC
};

// A link written "A,B" or "A-B", or a flow written "h0:h9" or "0:9". "A->B" is a flow between two NICs, and
// else a link. Throws InputError.
Watch find_watch(const Setup& setup, std::string_view text);

}  // namespace weft::sim
