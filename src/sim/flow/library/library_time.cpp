#include "sim/flow/library/library_time.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "network/topology/clos.h"
#include "sim/flow/fabric/seconds.h"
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
  digest = mix(digest, static_cast<std::uint64_t>(collective.most_turns));
  if (!communicator.is_pair()) {
    const workload::Group& group = layout.group(communicator.group);
    digest = mix(mix(digest, group.members_per_nic()), group.may_have_sharp_trees() ? 1 : 0);
    // Sizes that are shortened alike may still have been tuned apart.
    const workload::Choice choice = choose(collective, group, layout.tuning());
    digest = mix(mix(mix(digest, index_of(choice.algorithm)), index_of(choice.protocol)), choice.channels);
    digest = mix(mix(digest, choice.parts), static_cast<std::uint64_t>(choice.chunk.count()));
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
  if (!is_new) return found->second;
  const std::optional<Time> extrapolated = extrapolate(job, communicator, work);
  return found->second = extrapolated ? *extrapolated : time_of_whole(setup_, layout, communicator, work);
}

// A long collective is extrapolated along the line through two short ones.
std::optional<Time> LibraryTimes::extrapolate(JobId job, const workload::Communicator& communicator,
                                              const Work& work) {
  constexpr double kLargestShareWorthIt = 0.25;
  if (communicator.is_pair()) return std::nullopt;
  const workload::Layout& layout = *setup_.workload->job(job).layout();
  const workload::Collective& whole = work.collective;
  const workload::Group& group = layout.group(communicator.group);
  double share = share_to_run(whole, group, layout.tuning());
  if (share > kLargestShareWorthIt) return std::nullopt;
  // With a power of two, collectives of several sizes share their short runs.
  share = (std::exp2(std::round(std::log2(whole.size.real() * share))) + 0.25) / whole.size.real();
  const workload::Shortened shorter = shorten(whole, group, layout.tuning(), share);
  const workload::Shortened longer =
      shorten(whole, group, layout.tuning(), std::max(share, shorter.share) * 2);
  if (longer.share >= 1 || longer.share <= shorter.share) return std::nullopt;
  const auto seconds_of = [&](const workload::Collective& part) {
    const Work each{part, work.is_eager, work.follows_itself};
    const auto [found, is_new] = times_.try_emplace(
        {job, part.kind, part.size, part.shares, digest_of(setup_, layout, communicator, each)});
    if (is_new) found->second = time_of_whole(setup_, layout, communicator, each);
    return found->second.in_seconds();
  };
  const double known = seconds_of(longer.collective);
  const double growth = std::max(known - seconds_of(shorter.collective), 0.0);
  return from_seconds(known + growth * (1 - longer.share) / (longer.share - shorter.share));
}

}  // namespace weft::flow
