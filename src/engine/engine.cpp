#include "engine/engine.h"

#include <algorithm>
#include <barrier>
#include <exception>
#include <system_error>
#include <thread>

#include "core/error.h"

namespace weft::engine {

Engine::Engine(std::span<Unit* const> units, const EngineOptions& options)
    : lookahead_(std::min(options.lookahead, InboxSorter::kLongestWindow)) {
  ensure(lookahead_ > Time() && options.threads > 0, "the engine has a lookahead and a thread");
  for (unsigned index = 0; index < options.threads; ++index) {
    workers_.push_back(std::make_unique<Worker>(units, index, options.threads, lookahead_, store_));
    if (options.shuffle_visits) workers_.back()->shuffle_visits(mix(*options.shuffle_visits, index));
  }
}

Time Engine::next_event() const {
  Time earliest = Time::never();
  for (const auto& worker : workers_) earliest = std::min(earliest, worker->next_event());
  return earliest;
}

void Engine::wake(UnitId unit, Time time) {
  ensure(time >= window_.end, "a unit is not woken in the past");
  const auto workers = static_cast<std::uint32_t>(workers_.size());
  workers_[index_of(unit) % workers]->wake(index_of(unit) / workers, time);
}

bool Engine::open_window(Time end) {
  const Time start = next_event();
  if (start >= end) return false;
  window_ = {start, std::min(start + lookahead_, end), window_.parity ^ 1};
  return true;
}

void Engine::work(Worker& worker) {
  for (const auto& sender : workers_) worker.collect(*sender, window_);
  worker.run(window_);
}

void Engine::run_until(Time end) {
  if (workers_.size() == 1) {
    while (open_window(end)) work(*workers_.front());
  } else if (open_window(end)) {
    run_threads(end);
  }
}

void Engine::run_threads(Time end) {
  std::vector<std::exception_ptr> errors(workers_.size());
  bool open = true;
  std::barrier between_windows(static_cast<std::ptrdiff_t>(workers_.size()), [&]() noexcept {
    open =
        std::ranges::none_of(errors, [](const auto& error) { return error != nullptr; }) && open_window(end);
  });
  const auto keep_working = [&](std::size_t index) {
    while (open) {
      try {
        work(*workers_[index]);
      } catch (...) {
        errors[index] = std::current_exception();
      }
      between_windows.arrive_and_wait();
    }
  };

  std::vector<std::jthread> threads;
  for (std::size_t index = 1; index < workers_.size(); ++index) {
    try {
      threads.emplace_back(keep_working, index);
    } catch (const std::system_error&) {
      // The threads that did start must not wait for this one.
      errors[index] = std::current_exception();
      between_windows.arrive_and_drop();
    }
  }
  keep_working(0);
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

Counters Engine::counters() const {
  Counters sum;
  for (const auto& worker : workers_) sum += worker->counters();
  return sum;
}

std::uint64_t Engine::packets_on_links() const {
  std::uint64_t count = 0;
  for (const auto& worker : workers_) count += worker->packets_held();
  return count;
}

}  // namespace weft::engine
