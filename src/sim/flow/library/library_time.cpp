#include "sim/flow/library/library_time.h"

#include <algorithm>

#include "core/random.h"
#include "network/topology/clos.h"
#include "sim/flow/library/empty_fabric.h"
#include "workload/jobs/workload.h"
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
                   const workload::Communicator& communicator, const Work& work) {
  const auto run = [&](int times) {
    EmptyFabric fabric(setup, layout);
    workload::RankProgram program(layout);
    Time end;
    for (const workload::Rank rank : layout.ranks_of(communicator)) {
      program.add(
          rank,
          repeated(operation_at(communicator, rank, work.collective, work.is_eager), times, fabric, end),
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

// A long collective is extrapolated along the line through two short ones.
Time extrapolated_time(const sim::Setup& setup, const workload::Layout& layout,
                       const workload::Communicator& communicator, const Work& work) {
  constexpr double kLargestShareWorthIt = 0.25;
  const workload::Collective& collective = work.collective;
  const auto time_of = [&](const workload::Collective& each) {
    return time_of_whole(setup, layout, communicator, {each, work.is_eager, work.follows_itself});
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

// Two communicators are alike if their hosts are, and if their paths climb equally high.
std::uint64_t digest_of(const sim::Setup& setup, const workload::Layout& layout,
                        const workload::Communicator& communicator, const Work& work) {
  const std::vector<workload::Rank> ranks = layout.ranks_of(communicator);
  const topology::Clos* clos = setup.topology->as_clos();
  const GpuId first = layout.gpu_of(ranks.front());
  std::uint32_t top = 0;
  Rate slowest = setup.topology->nic_rate(first);
  for (const workload::Rank rank : ranks) {
    const GpuId gpu = layout.gpu_of(rank);
    slowest = std::min(slowest, setup.topology->nic_rate(gpu));
    if (layout.in_one_domain(ranks.front(), rank)) continue;
    top = std::max(
        top, 1 + (clos == nullptr ? 0 : clos->meeting_tier(clos->address_of(first), clos->address_of(gpu))));
  }
  const workload::Collective& collective = work.collective;
  std::uint64_t digest = mix(top * 4 + (work.is_eager ? 2 : 0) + (work.follows_itself ? 1 : 0),
                             static_cast<std::uint64_t>(slowest.in_bps()));
  digest = mix(mix(digest, static_cast<std::uint64_t>(collective.most_turns)),
               static_cast<std::uint64_t>(collective.shortened_from.count()));
  if (!communicator.is_pair()) {
    const workload::Group& group = layout.group(communicator.group);
    digest = mix(mix(digest, group.members_per_nic()), group.may_have_sharp_trees() ? 1 : 0);
    for (std::uint32_t host = 0; host < group.hosts(); ++host) digest = mix(digest, group.width(host));
  }
  return digest;
}

}  // namespace

Time LibraryTimes::time_of(JobId job, const workload::Communicator& communicator, const Work& work) {
  const workload::Layout& layout = *setup_.workload->job(job).layout();
  const workload::Collective& collective = work.collective;
  const auto [found, is_new] = times_.try_emplace({job, collective.kind, collective.size, collective.shares,
                                                   digest_of(setup_, layout, communicator, work)});
  if (is_new) found->second = extrapolated_time(setup_, layout, communicator, work);
  return found->second;
}

}  // namespace weft::flow
