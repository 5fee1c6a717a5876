// Starting threads, and a barrier for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace weft::engine {

// The number of cores that this process may run on.
unsigned usable_cores();

// Calls work(0) here and work(1), work(2) and so on each on a thread of its own, or none if one cannot start.
// Throws what the lowest of them threw.
void run_on_threads(unsigned threads, const std::function<void(unsigned)>& work);

// Calls work(block, first, end) for blocks of the numbers below `count`, in any order and on so many threads.
inline constexpr std::uint32_t kBlockSize = 256;
void run_in_blocks(unsigned threads, std::uint32_t count,
                   const std::function<void(std::uint32_t, std::uint32_t, std::uint32_t)>& work);

// A window can be shorter than the time to wake a sleeping thread, so threads that have a core each spin
// for a while first.
class Barrier {
 public:
  explicit Barrier(unsigned threads);

  // The last thread to arrive calls `completion`, which must not throw, while the others wait.
  template <class Completion>
  void arrive_and_wait(Completion completion) {
    const std::uint32_t round = round_.load(std::memory_order_relaxed);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 < threads_) return wait_past(round);
    completion();
    arrived_.store(0, std::memory_order_relaxed);
    round_.store(round + 1);
    round_.notify_all();
  }

 private:
  void wait_past(std::uint32_t round) const;

  unsigned threads_;
  bool spins_;
  std::atomic<std::uint32_t> arrived_ = 0;
  std::atomic<std::uint32_t> round_ = 0;
};

}  // namespace weft::engine
