// Whether a run will fit in this machine.
#pragma once

#include "core/units.h"
#include "sim/run/estimate.h"

namespace weft::cli {

// The least of what the machine can give without swapping, and the limits of this process on its control
// groups and its address space.
Bytes available_memory();

// What one process may use.
struct MemoryRoom {
  Bytes size;
  bool set_by_user = false;
};

// Throws an InputError with both figures if a process's part of the run needs more.
void refuse_unless_it_fits(const sim::Estimate& estimate, unsigned processes, const MemoryRoom& room);

}  // namespace weft::cli
