#include "sim/engine/threads.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <future>
#include <thread>
#include <vector>

namespace weft::engine {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

void run_on_threads(unsigned threads, const std::function<void(unsigned)>& work) {
  if (threads == 1) return work(0);
  std::vector<std::exception_ptr> errors(threads);
  const auto guarded = [&](unsigned index) {
    try {
      work(index);
    } catch (...) {
      errors[index] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    // If a thread cannot be started, the broken promise lets the earlier ones go.
    std::promise<void> all_started;
    const std::shared_future<void> signal = all_started.get_future();
    for (unsigned index = 1; index < threads; ++index) {
      others.emplace_back([guarded, signal, index] {
        try {
          signal.get();
        } catch (const std::future_error&) {
          return;
        }
        guarded(index);
      });
    }
    all_started.set_value();
    guarded(0);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void run_in_blocks(unsigned threads, std::uint32_t count,
                   const std::function<void(std::uint32_t, std::uint32_t, std::uint32_t)>& work) {
  std::atomic<std::uint32_t> next = 0;
  run_on_threads(std::clamp(count / kBlockSize, 1U, threads), [&](unsigned /*thread*/) {
    for (std::uint32_t block = next++; block * kBlockSize < count; block = next++)
      work(block, block * kBlockSize, std::min((block + 1) * kBlockSize, count));
  });
}

Barrier::Barrier(unsigned threads) : threads_(threads), spins_(threads <= usable_cores()) {}

void Barrier::wait_past(std::uint32_t round) const {
  using namespace std::chrono_literals;
  const auto give_up = std::chrono::steady_clock::now() + (spins_ ? 200us : 0us);
  while (round_.load(std::memory_order_acquire) == round) {
    if (std::chrono::steady_clock::now() >= give_up) round_.wait(round);
  }
}

}  // namespace weft::engine
