// Whether a run will fit in this machine.
#pragma once

#include "core/units.h"
#include "sim/setup.h"

namespace weft::sim {

// What this process can still get without swapping: the least that the machine, its control groups and its
// limit on address space allow.
Bytes available_memory();

// What one process may use.
struct MemoryRoom {
  Bytes size;
  bool set_by_user = false;
};

// Throws an InputError with both figures if a process's part of the run needs more.
void refuse_unless_it_fits(const Estimate& estimate, unsigned processes, const MemoryRoom& room);

}  // namespace weft::sim
