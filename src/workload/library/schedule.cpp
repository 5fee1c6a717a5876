#include "workload/library/schedule.h"

#include <cmath>

#include "workload/library/algorithms.h"

namespace weft::workload {
namespace {

Algorithm algorithm_for(const Collective& collective, const Group& group, const Tuning& tuning) {
  const bool has_two_levels = group.is_even() && group.hosts() > 1 && group.widest() > 1;
  const bool applies = collective.kind == CollectiveKind::kAllReduce &&
                       (tuning.algorithm != Algorithm::kHierarchical || has_two_levels);
  return applies ? tuning.algorithm : Algorithm::kRing;
}

// A smaller collective would leave some of the channels of `whole` unused.
Bytes least_size(const Collective& whole, const Group& group, const Tuning& tuning) {
  const bool is_all_to_all = whole.kind == CollectiveKind::kAllToAll;
  Bytes least = is_all_to_all ? Bytes::kib(1) * group.size()
                              : kSmallestShare * count_channels(whole.size, nics_in_use(group), tuning);
  if (algorithm_for(whole, group, tuning) == Algorithm::kHierarchical)
    least = kSmallestShare * group.widest() * count_channels(whole.size / group.widest(), 1, tuning);
  return std::min(least, whole.size);
}

}  // namespace

std::uint32_t count_channels(Bytes size, std::uint32_t nics, const Tuning& tuning) {
  constexpr std::int64_t kMostChannels = 64;
  const std::int64_t most = std::min(std::int64_t{nics} * tuning.channels_per_nic, kMostChannels);
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(size / kSmallestShare, 1, most));
}

std::unique_ptr<Schedule> make_schedule(const Collective& collective, const Group& group,
                                        const Tuning& tuning) {
  if (collective.kind == CollectiveKind::kAllToAll) return make_all_to_all(collective, group, tuning);
  if (collective.kind == CollectiveKind::kSendReceive)
    return make_send_receive(collective.size, group, tuning);
  const Algorithm algorithm = algorithm_for(collective, group, tuning);
  if (algorithm == Algorithm::kTree) return make_double_tree(collective.size, group, tuning);
  if (algorithm == Algorithm::kHierarchical) return make_hierarchical(collective.size, group, tuning);
  return make_ring(collective, group, tuning);
}

Shortened shorten(const Collective& whole, const Group& group, const Tuning& tuning, double share) {
  Collective part = whole;
  const bool circulates = whole.kind == CollectiveKind::kAllReduce ||
                          whole.kind == CollectiveKind::kAllGather ||
                          whole.kind == CollectiveKind::kReduceScatter;
  if (circulates && algorithm_for(whole, group, tuning) == Algorithm::kRing) {
    const auto turns = static_cast<double>(count_ring_turns(whole, group, tuning));
    const double kept = std::max(std::round(turns * share), 1.0);
    part.most_turns = static_cast<std::int64_t>(kept);
    return {part, kept / turns};
  }
  part.size = std::max(whole.size.scaled(share), least_size(whole, group, tuning));
  return {part, ratio(part.size, whole.size)};
}

Collective smallest_like(const Collective& whole, const Group& group, const Tuning& tuning) {
  Collective part = whole;
  part.size = least_size(whole, group, tuning);
  return shorten(part, group, tuning, 0).collective;
}

}  // namespace weft::workload
