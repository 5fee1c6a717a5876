// Operations of a job, taken out of its scripts and repeated by themselves on the job's own connections.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "workload/program/job.h"
#include "workload/ranks/outlet.h"

namespace weft::workload {

struct Drill {
  Venue venue;
  Collective collective;  // of a send, only the size counts
  std::uint32_t laps = 1;
  Time start;
  Time gap;  // between laps
  bool is_timed = true;
  // Untimed laps ahead of the others, from which the transport learns the state of its paths.
  Collective warm_up;
  std::uint32_t warm_up_laps = 0;
  Time warm_up_start;
};

// From the last member's start to the last member's end.
struct Lap {
  Time start;
  Time end;
  std::uint32_t members_ended = 0;

  void add(const Lap& others) {
    start = std::max(start, others.start);
    end = std::max(end, others.end);
    members_ended += others.members_ended;
  }
};

// A job that does nothing but its drills, each at a venue of its own.
class DrillJob final : public Job {
 public:
  // The layout must outlive it, and learns of the drills' messages.
  DrillJob(Layout& layout, std::vector<Drill> drills);

  // These two are for while the run is paused.
  // A timed drill's laps, as far as the members in this process have got.
  std::vector<Lap> laps(std::size_t drill) const;
  // It begins no further lap.
  void call_off(std::size_t drill) { progress_[drill].is_called_off = true; }

  const std::vector<GpuId>& gpus() const override { return gpus_; }
  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override;

  // It borrows its connections, and is judged by its laps alone.
  const std::vector<Endpoints>& connections() const override { return no_connections_; }
  std::vector<Endpoints> joined_gpus() const override { return {}; }
  Bytes payload() const override { return {}; }
  std::uint64_t transfers() const override { return 0; }
  Time ideal_time() const override { return {}; }
  JobOutcome outcome(Unpacker /*reports*/) const override { return {}; }

 private:
  struct Seat {
    GpuId gpu{};
    Rank rank{};
    std::size_t drill = 0;
    Member member = 0;
  };
  struct Progress {
    std::vector<std::vector<Lap>> by_member;  // each is written by its member's thread alone
    bool is_called_off = false;
  };

  Script script(Seat seat, const Outlet& clock) const;

  const Layout& layout_;
  std::vector<Drill> drills_;
  std::vector<Seat> seats_;  // in order of GPU
  std::vector<GpuId> gpus_;
  std::vector<Endpoints> no_connections_;
  mutable std::vector<Progress> progress_;
};

}  // namespace weft::workload
