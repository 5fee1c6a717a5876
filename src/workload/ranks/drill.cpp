#include "workload/ranks/drill.h"

#include <algorithm>

#include "workload/ranks/rank_program.h"

namespace weft::workload {
namespace {

Operation operation_at(const Venue& venue, Rank rank, const Collective& collective) {
  if (!venue.is_pair()) return {.work = Call{venue.group, collective}};
  if (rank == venue.from) return {.work = Send{venue.to, collective.size}};
  return {.work = Receive{venue.from}};
}

}  // namespace

DrillJob::DrillJob(Layout& layout, std::vector<Drill> drills) : layout_(layout), drills_(std::move(drills)) {
  for (std::size_t index = 0; index < drills_.size(); ++index) {
    const Drill& drill = drills_[index];
    if (drill.venue.is_pair()) {
      layout.admit(Send{drill.venue.to, drill.collective.size});
      layout.admit(Send{drill.venue.to, drill.warm_up.size});
    }
    const std::vector<Rank> ranks = layout.ranks_at(drill.venue);
    for (Member member = 0; member < ranks.size(); ++member) {
      seats_.push_back({layout.gpu_of(ranks[member]), ranks[member], index, member});
    }
    progress_.push_back({std::vector<std::vector<Lap>>(ranks.size())});
  }
  std::ranges::stable_sort(seats_, {}, &Seat::gpu);
  for (const Seat& seat : seats_) {
    if (gpus_.empty() || gpus_.back() != seat.gpu) gpus_.push_back(seat.gpu);
  }
}

std::unique_ptr<Program> DrillJob::make_program(std::span<const GpuId> gpus) const {
  auto program = std::make_unique<RankProgram>(layout_);
  for (const GpuId gpu : gpus) {
    for (const Seat& seat : std::ranges::equal_range(seats_, gpu, {}, &Seat::gpu)) {
      program->add(seat.rank, script(seat, program->outlet()), drills_[seat.drill].venue);
    }
  }
  return program;
}

// A script is resumed at the moment when its last batch ends, so it can read the clock round each.
Script DrillJob::script(Seat seat, const Outlet& clock) const {
  const Drill& drill = drills_[seat.drill];
  Progress& progress = progress_[seat.drill];
  const bool sends = drill.venue.is_pair() && seat.rank == drill.venue.from;
  std::vector<Operation> pause(1);
  std::vector<Operation> work(1);
  if (drill.warm_up_laps > 0) {
    pause.front().work = Compute{drill.warm_up_start};
    co_yield pause;
    work.front() = operation_at(drill.venue, seat.rank, drill.warm_up);
    for (std::uint32_t lap = 0; lap < drill.warm_up_laps; ++lap) co_yield work;
  }
  work.front() = operation_at(drill.venue, seat.rank, drill.collective);
  for (std::uint32_t lap = 0; lap < drill.laps && !progress.is_called_off; ++lap) {
    pause.front().work = Compute{lap == 0 ? std::max(drill.start - clock.now(), Time()) : drill.gap};
    co_yield pause;
    const Time start = clock.now();
    co_yield work;
    // What waits for a message is its receiver, which does not wait for the acknowledgement.
    if (drill.is_timed) progress.by_member[seat.member].push_back({start, sends ? start : clock.now(), 1});
  }
}

std::vector<Lap> DrillJob::laps(std::size_t drill) const {
  std::vector<Lap> result(drills_[drill].laps);
  for (const std::vector<Lap>& own : progress_[drill].by_member) {
    for (std::size_t lap = 0; lap < own.size(); ++lap) result[lap].add(own[lap]);
  }
  return result;
}

}  // namespace weft::workload
