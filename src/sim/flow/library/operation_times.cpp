#include "sim/flow/library/operation_times.h"

#include <cmath>

#include "core/random.h"
#include "network/topology/clos.h"
#include "workload/jobs/workload.h"

namespace weft::flow {
namespace {

// The library is run at slow-downs that are a factor of two apart in so many steps, and its time is
// interpolated between them.
constexpr double kStepsInDoubling = 2;
constexpr double kRestOfNicBound = 0.05;

double slowdown_at(int step) { return std::exp2(step / kStepsInDoubling); }

}  // namespace

// Two communicators are alike if their hosts are, and if their paths climb equally high.
OperationTimes::ShapeId OperationTimes::shape_of(JobId job, const workload::Communicator& communicator,
                                                 const Work& work) {
  const workload::Layout& layout = *setup_.workload->job(job).layout();
  const std::vector<workload::Rank> ranks = layout.ranks_of(communicator);
  const topology::Clos* clos = setup_.topology->as_clos();
  const GpuId first = layout.gpu_of(ranks.front());
  std::uint32_t top = 0;
  Rate slowest = setup_.topology->nic_rate(first);
  for (const workload::Rank rank : ranks) {
    const GpuId gpu = layout.gpu_of(rank);
    slowest = std::min(slowest, setup_.topology->nic_rate(gpu));
    if (layout.in_one_domain(ranks.front(), rank)) continue;
    top = std::max(
        top, 1 + (clos == nullptr ? 0 : clos->meeting_tier(clos->address_of(first), clos->address_of(gpu))));
  }
  const workload::Collective& collective = work.collective;
  std::uint64_t digest = mix(top * 4 + (work.is_eager ? 2 : 0) + (work.follows_itself ? 1 : 0), static_cast<std::uint64_t>(slowest.in_bps()));
  digest = mix(mix(digest, static_cast<std::uint64_t>(collective.most_turns)),
               static_cast<std::uint64_t>(collective.shortened_from.count()));
  if (!communicator.is_pair()) {
    const workload::Group& group = layout.group(communicator.group);
    digest = mix(mix(digest, group.members_per_nic()), group.may_have_sharp_trees() ? 1 : 0);
    for (std::uint32_t host = 0; host < group.hosts(); ++host) digest = mix(digest, group.width(host));
  }
  const auto [found, is_new] = ids_.try_emplace({job, collective.kind, collective.size, collective.shares, digest},
                                                ShapeId{static_cast<std::uint32_t>(shapes_.size())});
  if (is_new) shapes_.push_back({job, communicator, work});
  return found->second;
}

Time OperationTimes::time_at(Shape& shape, int step) const {
  const auto [found, is_new] = shape.times.try_emplace(step);
  if (!is_new) return found->second;
  return found->second = library_time(setup_, *setup_.workload->job(shape.job).layout(), shape.communicator,
                                      shape.work, slowdown_at(step));
}

Time OperationTimes::time_of(ShapeId id, Time at_nics, Time on_links) {
  constexpr double kRounding = 1e-6;
  Shape& shape = shapes_[index_of(id)];
  if (at_nics == Time()) return time_at(shape, 0);
  on_links = std::max(on_links, at_nics);
  const double slowdown = ratio(on_links, at_nics);
  const auto step = static_cast<int>(std::log2(slowdown) * kStepsInDoubling + kRounding);
  // Once the NICs are the limit, slower ones add only their own time, and the library need not run again.
  for (const int below : {0, step}) {
    const Time on_nics = at_nics.scaled(slowdown_at(below));
    const Time rest = time_at(shape, below) - on_nics;
    if (rest < on_nics.scaled(kRestOfNicBound)) return on_links + std::max(rest, Time());
  }
  const double beyond = (slowdown / slowdown_at(step) - 1) / (slowdown_at(1) - 1);
  const Time time = time_at(shape, step);
  return std::max(beyond > kRounding ? time + (time_at(shape, step + 1) - time).scaled(beyond) : time, on_links);
}

}  // namespace weft::flow
