// Payload delivered over time and the latency of its packets, for each job. When a run outgrows the steps
// they double in length, so the final steps depend only on the last delivery and not on which thread counted
// what.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "sim/host/latency_histogram.h"
#include "sim/result/result.h"

namespace weft::sim {

class alignas(64) Goodput {
 public:
  static constexpr std::int64_t kMostSteps = 1 << 16;

  Goodput() = default;
  // It counts in steps that double to `step`, and are short enough to time the recovery from a fault.
  Goodput(std::uint32_t jobs, Time step);

  void add(JobId job, Time now, Bytes size) {
    last_delivery_ = std::max(last_delivery_, now);
    if (job != current_.job || now < current_.start || now >= current_.end) [[unlikely]] {
      turn_to(job, now);
    }
    current_.pending += size;
  }

  // For a packet whose payload has been placed.
  void add(JobId job, const Packet& packet) {
    add(job, packet.arrival, Bytes(packet.payload_bytes));
    latencies_[index_of(job)].add(ticks_under_way(packet));
  }
  void add(Goodput other);

  const LatencyHistogram& latency(JobId job) const { return latencies_[index_of(job)]; }
  Bytes total() const { return total_ + current_.pending; }
  Time last_delivery() const { return last_delivery_; }
  // Up to `end`, in at most `most_steps` steps of at least `least_step`.
  Timeline timeline(Time end, std::int64_t most_steps, Time least_step = {}) const;

  static void members(auto& self, auto& archive) {
    archive(self.timeline_.step, self.timeline_.delivered, self.total_, self.last_delivery_, self.current_,
            self.latencies_);
  }

 private:
  // The step that was last added to.
  struct Current {
    JobId job{};
    Time start;
    Time end;
    std::size_t index = 0;
    Bytes pending;  // not yet in the timeline or the total
  };

  void settle();
  void turn_to(JobId job, Time now);
  std::size_t make_room(std::vector<Bytes>& steps, Time now);

  Timeline timeline_;  // a job's steps end at its last delivery
  Bytes total_;
  Time last_delivery_;
  Current current_;
  std::vector<LatencyHistogram> latencies_;  // by job
};

}  // namespace weft::sim
