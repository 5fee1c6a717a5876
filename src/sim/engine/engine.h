// Runs units in windows of time, on one or more threads of one or more processes.
//
// Nothing sent now arrives sooner than the lookahead. So within a window of that length every unit can handle
// its own inbox alone, and threads synchronise only between windows. Empty stretches of time are jumped over.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/engine/scheduler.h"
#include "sim/engine/team.h"
#include "sim/engine/worker.h"

namespace weft::engine {

// Where a unit runs.
struct Place {
  std::uint32_t process = 0;
  std::uint32_t thread = 0;  // that owns it, though another may steal its visit
};

struct EngineOptions {
  Time lookahead;  // above zero
  unsigned threads = 1;
  std::optional<std::uint64_t> shuffle_visits;  // a seed, to show that the order of visits does not matter
  // After a window with less work than this, in visits and packets, one thread does the next alone.
  std::size_t least_shared_work = 256;
  std::span<const Place> places;  // by unit; without them, units are dealt to the threads in turn
  Team* team = &Team::alone();
  const std::atomic<bool>* interrupt = nullptr;  // once it is set, no more units are visited
};

class Engine final : public Scheduler {
 public:
  // A unit's id is its position in `units`, where those of other processes are null, as are ids that no
  // packet goes to.
  Engine(std::span<Unit* const> units, const EngineOptions& options);

  void run_until(Time end) override;
  Time next_event() const override;
  std::optional<Time> interrupted_at() const override { return interrupted_at_; }
  void shrink() override;
  Counters counters() const override;
  std::uint64_t packets_on_links() const override;

  // For a unit that was given work from outside, between two runs. `time` is the last run's end or later.
  void wake(UnitId unit, Time time);

 private:
  bool open_window(Time end);
  void close_window();
  void exchange_packets();
  bool run_light_windows(Time end);
  void run_threads(Time end);

  Time lookahead_;
  std::size_t least_shared_work_;
  Team& team_;
  ChunkStore store_;
  WorkerPool pool_;
  Window window_;
  Time next_event_elsewhere_ = Time::never();
  std::optional<Time> interrupted_at_;
};

}  // namespace weft::engine
