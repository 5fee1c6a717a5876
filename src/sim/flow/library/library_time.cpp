#include "sim/flow/library/library_time.h"

#include <algorithm>

#include "sim/flow/library/empty_fabric.h"
#include "workload/library/schedule.h"
#include "workload/library/tuner.h"
#include "workload/ranks/benchmark.h"
#include "workload/ranks/rank_program.h"

namespace weft::flow {
namespace {

// A script is resumed at the moment when its batch ends.
workload::Script repeated(workload::Operation operation, int times, const workload::Host& clock, Time& end) {
  for (int done = 0; done < times; ++done) co_yield std::span<const workload::Operation>(&operation, 1);
  if (!std::holds_alternative<workload::Send>(operation.work)) end = std::max(end, clock.now());
}

Time time_of_whole(const sim::Setup& setup, const workload::Layout& layout,
                   const workload::Communicator& communicator, const Work& work,
                   double slowdown) {
  const auto run = [&](int times) {
    EmptyFabric fabric(setup, layout, slowdown);
    workload::RankProgram program(layout);
    Time end;
    for (const workload::Rank rank : layout.ranks_of(communicator)) {
      program.add(rank, repeated(operation_at(communicator, rank, work.collective, work.is_eager), times, fabric, end),
                  communicator);
    }
    fabric.run(program);
    return end;
  };
  return work.follows_itself ? run(2) - run(1) : run(1);
}

// The share of a collective that is quick to run, and long enough that every thread block finds its pace.
double share_to_run(const workload::Collective& collective, const workload::Group& group,
                    const workload::Tuning& tuning) {
  constexpr double kStepsInAll = 40'000;
  constexpr double kStepsToFindPace = 12;
  constexpr double kChunksForEachPeer = 4;
  const auto schedule = make_schedule(collective, group, tuning);
  double steps = 0;
  double longest = 1;
  for (workload::ThreadBlock& thread_block : schedule->thread_blocks(0)) {
    double own = 0;
    while (thread_block.steps.next() != nullptr) ++own;
    steps += own;
    longest = std::max(longest, own);
  }
  const double share =
      std::max(kStepsInAll / std::max(steps * group.size(), 1.0), kStepsToFindPace / longest);
  if (collective.kind != workload::CollectiveKind::kAllToAll) return share;
  const workload::Choice& choice = schedule->choice();
  return std::max(share,
                  kChunksForEachPeer * choice.parts * group.size() * ratio(choice.chunk, collective.size));
}

}  // namespace

// A long collective is extrapolated along the line through two short ones.
Time library_time(const sim::Setup& setup, const workload::Layout& layout,
                  const workload::Communicator& communicator, const Work& work,
                  double slowdown) {
  constexpr double kLargestShareWorthIt = 0.25;
  const workload::Collective& collective = work.collective;
  const auto time_of = [&](const workload::Collective& each) {
    return time_of_whole(setup, layout, communicator, {each, work.is_eager, work.follows_itself}, slowdown);
  };
  if (communicator.is_pair()) return time_of(collective);
  const workload::Group& group = layout.group(communicator.group);
  const double share = share_to_run(collective, group, layout.tuning());
  if (share > kLargestShareWorthIt) return time_of(collective);
  const workload::Shortened shorter = shorten(collective, group, layout.tuning(), share);
  const workload::Shortened longer = shorten(collective, group, layout.tuning(), shorter.share * 2);
  if (longer.share >= 1 || longer.share <= shorter.share) return time_of(collective);
  const Time known = time_of(longer.collective);
  const double growth = std::max(ratio(known - time_of(shorter.collective), Time::never()), 0.0) *
                        (1 - longer.share) / (longer.share - shorter.share);
  return known + Time::never().scaled(std::min(growth, 0.5));
}

}  // namespace weft::flow
