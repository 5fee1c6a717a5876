// Shares the cores among independent runs.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "core/units.h"

namespace weft::study {

struct CoreShare {
  unsigned runs_at_once = 1;
  std::optional<unsigned> threads_each;  // empty: as many as help
};

// Separate runs scale better than the threads of one run, so as many run at once as cores and memory allow.
CoreShare share_cores(std::size_t runs, Bytes memory_of_largest, Bytes room, std::optional<unsigned> threads);

// Calls `work` with each number below `count`, on `workers` threads. After an exception it starts no more,
// and throws it once those under way have ended.
void run_side_by_side(std::size_t count, unsigned workers, const std::function<void(std::size_t)>& work);

}  // namespace weft::study
