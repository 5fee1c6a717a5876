// Warnings that a RoCE run was held back by a setting of its NICs, and not by its fabric.
#pragma once

#include "sim/result/result.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// Data packets that timers sent again although every one of them was still on its way.
std::uint64_t needless_resends(const Counters& counters);

// For a result that has its counters. It adds nothing under another transport.
void add_roce_notes(Result& result, const Setup& setup);

}  // namespace weft::sim
