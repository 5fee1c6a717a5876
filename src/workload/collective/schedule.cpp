#include "workload/collective/schedule.h"

#include "workload/collective/algorithms.h"

namespace weft::workload {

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
  if (collective.kind == CollectiveKind::kAllReduce) {
    if (tuning.algorithm == Algorithm::kTree) return make_double_tree(collective.size, group, tuning);
    const bool has_two_levels = group.is_even() && group.hosts() > 1 && group.widest() > 1;
    if (tuning.algorithm == Algorithm::kHierarchical && has_two_levels) {
      return make_hierarchical(collective.size, group, tuning);
    }
  }
  return make_ring(collective, group, tuning);
}

}  // namespace weft::workload
