#include "sim/study/side_by_side.h"

#include <algorithm>
#include <atomic>

#include "sim/engine/threads.h"

namespace weft::study {

CoreShare share_cores(std::size_t runs, Bytes memory_of_largest, Bytes room,
                      std::optional<unsigned> threads) {
  // The forecast of memory is rough, and the machine has other work.
  const auto fit = static_cast<std::size_t>(room / 2 / std::max(memory_of_largest, Bytes(1)));
  const unsigned cores = threads.value_or(engine::usable_cores());
  const auto at_once = static_cast<unsigned>(std::clamp<std::size_t>(std::min(runs, fit), 1, cores));
  return {at_once, at_once == 1 ? threads : cores / at_once};
}

void run_side_by_side(std::size_t count, unsigned workers, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  engine::run_on_threads(workers, [&](unsigned /*thread*/) {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace weft::study
