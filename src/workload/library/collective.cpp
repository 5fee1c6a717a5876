#include "workload/library/collective.h"

#include <array>

#include "core/ids.h"

namespace weft::workload {

std::string_view name_of(CollectiveKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"all-reduce", "all-gather", "reduce-scatter",
                                                   "all-to-all", "broadcast",  "send-recv"};
  return kNames.at(index_of(kind));
}

double bus_factor(CollectiveKind kind, std::uint32_t members) {
  if (kind == CollectiveKind::kBroadcast || kind == CollectiveKind::kSendReceive) return 1;
  const double others = static_cast<double>(members - 1) / members;
  return kind == CollectiveKind::kAllReduce ? 2 * others : others;
}

}  // namespace weft::workload
