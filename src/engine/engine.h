// Runs units in windows of time, on one or more threads.
//
// Nothing sent now arrives sooner than the lookahead. So within a window of that length every unit can handle
// its own inbox alone, and threads meet only between windows. Empty stretches of time are jumped over.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/scheduler.h"
#include "engine/worker.h"

namespace weft::engine {

struct EngineOptions {
  Time lookahead;  // above zero
  unsigned threads = 1;
  std::optional<std::uint64_t> shuffle_visits;  // a seed, to show that the order of visits does not matter
};

class Engine final : public Scheduler {
 public:
  // A unit's id is its position in `units`.
  Engine(std::span<Unit* const> units, const EngineOptions& options);

  void run_until(Time end) override;
  Time next_event() const override;
  Counters counters() const override;
  std::uint64_t packets_on_links() const override;

  // For a unit that was given work from outside, between two runs. `time` is the last run's end or later.
  void wake(UnitId unit, Time time);

 private:
  bool open_window(Time end);
  void work(Worker& worker);
  void run_threads(Time end);

  Time lookahead_;
  ChunkStore store_;
  std::vector<std::unique_ptr<Worker>> workers_;
  Window window_;
};

}  // namespace weft::engine
