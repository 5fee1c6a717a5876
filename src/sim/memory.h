// Whether a run will fit in this machine.
#pragma once

#include <optional>

#include "core/units.h"

namespace weft::sim {

// What this process can still get without swapping: the least that the machine, its control groups and its
// limit on address space allow.
Bytes available_memory();

// Throws an InputError with both figures if this process's part of `needed` is more than `limit`, or than is
// available if there is none.
void refuse_unless_it_fits(Bytes needed, unsigned processes, std::optional<Bytes> limit);

}  // namespace weft::sim
