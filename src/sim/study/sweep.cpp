#include "sim/study/sweep.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "sim/study/side_by_side.h"

namespace weft::study {
namespace {

// Adds up the progress that the runs report from their threads.
class SweepTracker {
 public:
  SweepTracker(std::size_t runs, const SweepOptions& options, double expected_seconds)
      : options_(options), expected_seconds_(expected_seconds), shares_(runs) {}

  void advance(std::size_t run, double share) {
    if (!options_.on_progress) return;
    const std::scoped_lock lock(mutex_);
    shares_[run] = std::max(shares_[run], share);
    const double done = std::accumulate(shares_.begin(), shares_.end(), 0.0) - static_cast<double>(reused_);
    const auto to_do = static_cast<double>(shares_.size() - reused_);
    options_.on_progress({shares_.size(), ended_, done / std::max(to_do, 1.0),
                          expected_seconds_ * to_do / static_cast<double>(shares_.size())});
  }

  void end(std::size_t run, bool reused) {
    const std::scoped_lock lock(mutex_);
    ++ended_;
    if (reused) ++reused_;
    shares_[run] = 1;
  }

 private:
  const SweepOptions& options_;
  double expected_seconds_;
  std::mutex mutex_;
  std::vector<double> shares_;
  std::size_t ended_ = 0;
  std::size_t reused_ = 0;
};

}  // namespace

void Sweep::add(std::size_t candidate, const sim::Estimate& estimate) {
  most_memory_ = std::max(most_memory_, estimate.memory);
  cpu_seconds_ += estimate.cpu_seconds * static_cast<double>(seeds_);
  for (std::size_t seed_number = 0; seed_number < seeds_; ++seed_number)
    runs_.push_back({candidate, seed_number});
}

// Round robin, starting one rank later for each candidate, so that no rank gets all the runs of a slow
// design.
std::vector<SweepRun> Sweep::runs_of_rank(const engine::Team& team) const {
  std::vector<SweepRun> mine;
  for (const SweepRun& each : runs_) {
    if ((each.candidate + each.seed_number) % team.size() == team.member()) mine.push_back(each);
  }
  return mine;
}

void Sweep::run_on_cores(std::size_t count, const SweepOptions& options,
                         const std::function<bool(std::size_t, const sim::RunOptions&)>& perform) const {
  const std::optional<unsigned> threads =
      options.team->size() > 1 ? options.threads.value_or(1) : options.threads;
  const CoreShare cores = share_cores(count, most_memory_, options.memory_room, threads);
  SweepTracker tracker(count, options, cpu_seconds_ / options.team->size() / cores.runs_at_once);
  run_side_by_side(count, cores.runs_at_once, [&](std::size_t index) {
    const auto on_progress = [&](const sim::Progress& progress) {
      // Sampling may converge at any share of its budget, so that share does not tell how much is left.
      tracker.advance(index, progress.is_of_samples ? 0 : progress.share_delivered);
    };
    tracker.advance(index, 0);
    const bool reused = perform(
        index, {.threads = cores.threads_each, .on_progress = on_progress, .interrupt = options.interrupt});
    tracker.end(index, reused);
  });
}

}  // namespace weft::study
