// Whether a run will fit in this machine.
#pragma once

#include <optional>

#include "core/units.h"
#include "sim/engine/team.h"
#include "sim/run/estimate.h"

namespace weft::facade {

// What one process may use.
struct MemoryRoom {
  Bytes size;
  bool set_by_user = false;
};

// Returns `limit` if the user gave one. Otherwise the ranks on a machine share its available memory equally,
// and every rank gets the smallest of these shares.
MemoryRoom memory_room(std::optional<Bytes> limit, engine::Team& team);

// Throws an InputError with both figures if a process's part of the run needs more.
void refuse_unless_it_fits(const sim::Estimate& estimate, unsigned processes, const MemoryRoom& room);

}  // namespace weft::facade
