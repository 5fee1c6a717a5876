// A job's progress in a composition: its steps so far, in stretches that were healthy, degraded or lost to a
// restart.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "workload/program/gpu_time.h"

namespace weft::flow {

// Steps in a row that were alike, or the wait for a restart.
struct Stretch {
  enum class Kind : std::uint8_t { kHealthy, kDegraded, kRepair, kOnset, kRestart };

  Kind kind{};
  Time start;
  Time end;
  std::int64_t steps = 0;  // of a restart: minus those that it lost
};

constexpr std::string_view name_of(Stretch::Kind kind) {
  return std::to_array<std::string_view>({"healthy", "degraded", "repair", "onset", "restart"})
      .at(index_of(kind));
}

class JobProgress {
 public:
  explicit JobProgress(Time start) : running_since_(start) {}

  // `each` is the GPUs' time in one of the steps.
  void add(const Stretch& stretch, const workload::GpuTime& each);
  // Goes back to the last checkpoint, and waits until `resumes`.
  void restart(Time failed_at, Time resumes, Time checkpoint_every);

  std::int64_t steps_done() const { return steps_done_; }
  const std::vector<Stretch>& stretches() const { return stretches_; }
  // Counts only the steps that no restart has undone.
  const workload::GpuTime& gpu_time() const { return gpu_time_; }
  std::uint64_t restarts() const { return restarts_; }

 private:
  std::int64_t steps_since(Time moment) const;

  Time running_since_;
  std::int64_t steps_done_ = 0;
  std::vector<Stretch> stretches_;
  workload::GpuTime gpu_time_;
  std::uint64_t restarts_ = 0;
};

}  // namespace weft::flow
