// From the name of a place to the tap on it.
#pragma once

#include <string_view>

#include "sim/run/run.h"

namespace weft::sim {

// A tap, still without its callback, on a NIC, a switch, or a link written "A,B" or "A-B". Throws InputError.
Tap find_tap(const topology::Topology& topology, std::string_view place);

}  // namespace weft::sim
