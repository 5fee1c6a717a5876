#include "workload/flows/patterns.h"

#include <algorithm>
#include <functional>

namespace weft::workload {

FlowSet permutation_flows(std::span<const GpuId> gpus, Bytes size, Random random) {
  std::vector<GpuId> receivers(gpus.begin(), gpus.end());
  // About one shuffle in three has no fixed point.
  while (!std::ranges::equal(gpus, receivers, std::not_equal_to())) random.shuffle(receivers);
  FlowSet set;
  for (std::size_t rank = 0; rank < gpus.size(); ++rank)
    set.flows.push_back({gpus[rank], receivers[rank], size});
  return set;
}

FlowSet incast_flows(std::span<const GpuId> gpus, Bytes size) {
  FlowSet set;
  for (const GpuId sender : gpus.subspan(1)) set.flows.push_back({sender, gpus.front(), size});
  return set;
}

}  // namespace weft::workload
