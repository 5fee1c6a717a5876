#include "workload/flows/poisson.h"

#include <algorithm>
#include <tuple>

#include "core/exponential.h"

namespace weft::workload {
namespace {

// The flows that one GPU is expected to start in the pattern's duration.
double expected_flows(const Poisson& pattern, Rate nic_rate) {
  const double offered =
      pattern.load * static_cast<double>(nic_rate.in_bps()) / 8 * pattern.duration.in_seconds();
  return offered / std::max(1.0, pattern.sizes->mean() * pattern.cdf_unit.real());
}

}  // namespace

double expected_flows(const Poisson& pattern, std::span<const GpuId> gpus,
                      const topology::Topology& topology) {
  double sum = 0;
  for (const GpuId gpu : gpus) sum += expected_flows(pattern, topology.nic_rate(gpu));
  return sum;
}

FlowSet poisson_flows(const Poisson& pattern, std::span<const GpuId> gpus, const topology::Topology& topology,
                      Random random) {
  FlowSet set;
  const auto others = static_cast<std::uint32_t>(gpus.size() - 1);
  for (std::uint32_t rank = 0; rank < gpus.size(); ++rank) {
    // With a stream for each sender, a longer duration only adds flows.
    Random own(random.bits());
    const double expected = expected_flows(pattern, topology.nic_rate(gpus[rank]));
    double clock = exponential(own);  // in mean gaps
    while (clock < expected) {
      const std::uint32_t drawn = own.below(others);
      const double size = pattern.sizes->size_at(own.unit()) * pattern.cdf_unit.real();
      set.flows.push_back({gpus[rank], gpus[drawn < rank ? drawn : drawn + 1],
                           Bytes(std::max<std::int64_t>(1, static_cast<std::int64_t>(size))),
                           pattern.duration.scaled(clock / expected)});
      clock += exponential(own);
    }
  }
  std::ranges::sort(set.flows, {}, [](const Flow& flow) {
    return std::tuple(flow.start.in_ps(), flow.source, flow.destination, flow.size.count());
  });
  return set;
}

}  // namespace weft::workload
