// A sweep runs each of several candidates with each of several seeds. The runs are independent, so they are
// divided among the MPI ranks, and each rank runs its own side by side on its cores.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "sim/run/estimate.h"
#include "sim/run/run.h"

namespace weft::study {

struct SweepRun {
  std::size_t candidate = 0;
  std::size_t seed_number = 0;  // from 0
};

// The progress of this rank's runs.
struct SweepProgress {
  std::size_t runs = 0;
  std::size_t ended = 0;
  double share_done = 0;        // leaves out the reused runs, so that it predicts the time that is left
  double expected_seconds = 0;  // of wall-clock time for all of them, by their estimates
};

struct SweepOptions {
  std::optional<unsigned> threads;  // for all of a rank's runs; default: every core, or one under MPI
  Bytes memory_room;                // what a rank may use
  engine::Team* team = &engine::Team::alone();
  const std::atomic<bool>* interrupt = nullptr;           // is passed on to every run
  std::function<void(const SweepProgress&)> on_progress;  // called from any thread, but never two at once
};

// `Result` travels between ranks, so core/archive.h must be able to pack it.
template <class Result>
struct SweepOutcome {
  SweepRun run;
  Result result;
  bool reused = false;  // taken from an earlier sweep, and not simulated

  static void members(auto& self, auto& archive) { archive(self.run, self.result, self.reused); }
};

class Sweep {
 public:
  explicit Sweep(std::size_t seeds) : seeds_(seeds) {}

  // Adds a run of `candidate` for every seed. `estimate` is for one of them.
  void add(std::size_t candidate, const sim::Estimate& estimate);
  bool empty() const { return runs_.empty(); }

  // Calls `perform(outcome, run_options)` once for each run, on some thread of some rank, to fill in the
  // outcome of `outcome.run`. Every rank must call this, and gets the outcomes of all the runs.
  template <class Result, class Perform>
  std::vector<SweepOutcome<Result>> run(const SweepOptions& options, const Perform& perform) const {
    std::vector<SweepOutcome<Result>> mine;
    for (const SweepRun& each : runs_of_rank(*options.team)) mine.push_back({each, {}});
    run_on_cores(mine.size(), options, [&](std::size_t index, const sim::RunOptions& run_options) {
      perform(mine[index], run_options);
      return mine[index].reused;
    });
    return options.team->gather_all(std::move(mine));
  }

 private:
  std::vector<SweepRun> runs_of_rank(const engine::Team& team) const;
  // `perform` returns whether the run was reused.
  void run_on_cores(std::size_t count, const SweepOptions& options,
                    const std::function<bool(std::size_t, const sim::RunOptions&)>& perform) const;

  std::size_t seeds_;
  std::vector<SweepRun> runs_;
  Bytes most_memory_;
  double cpu_seconds_ = 0;
};

}  // namespace weft::study
