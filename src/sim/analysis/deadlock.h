// Finds a cycle of buffers that wait for each other.
#pragma once

#include <optional>
#include <string>

#include "sim/assembly/network.h"

namespace weft::sim {

// The switches of a cycle of links none of which has sent data since `since`, each held up by data that waits
// for the next: "n8 -> n9 -> n10 -> n8".
std::optional<std::string> find_deadlock(const topology::Topology& topology, const Network& network,
                                         Time since);

}  // namespace weft::sim
