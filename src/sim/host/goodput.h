// Payload delivered over time, for each job. When a run outgrows the steps they double in length, so the
// final steps depend only on the last delivery and not on which thread counted what.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "sim/result/result.h"

namespace weft::sim {

class alignas(64) Goodput {
 public:
  static constexpr std::int64_t kMostSteps = 1 << 16;

  Goodput() = default;
  // It counts in steps that double to `step`, and are short enough to time the recovery from a fault.
  Goodput(std::uint32_t jobs, Time step);

  void add(JobId job, Time now, Bytes size) {
    total_ += size;
    last_delivery_ = std::max(last_delivery_, now);
    std::vector<Bytes>& steps = timeline_.delivered[index_of(job)];
    auto index = static_cast<std::size_t>(now / timeline_.step);
    if (index >= steps.size()) [[unlikely]] {
      index = make_room(steps, now);
    }
    steps[index] += size;
  }

  void add(Goodput other);

  Bytes total() const { return total_; }
  Time last_delivery() const { return last_delivery_; }
  // Up to `end`, in at most `most_steps` steps of at least `least_step`.
  Timeline timeline(Time end, std::int64_t most_steps, Time least_step = {}) const;

  static void members(auto& self, auto& archive) {
    archive(self.timeline_.step, self.timeline_.delivered, self.total_, self.last_delivery_);
  }

 private:
  std::size_t make_room(std::vector<Bytes>& steps, Time now);

  Timeline timeline_;  // a job's steps end at its last delivery
  Bytes total_;
  Time last_delivery_;
};

}  // namespace weft::sim
