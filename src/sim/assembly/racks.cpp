#include "sim/assembly/racks.h"

#include <algorithm>

#include "core/containers/disjoint_sets.h"
#include "sim/engine/rack.h"

namespace weft::sim {
namespace {

// Longer windows than this gain little more.
constexpr Time kAmpleWindow = Time::us(1);
constexpr int kLeastTurnsInWindow = 2;

bool has_short_host_cables(const topology::Topology& topology) {
  const std::vector<topology::Hop> path = topology.longest_path();
  if (path.size() < 2) return false;
  Time window = kAmpleWindow;
  for (const topology::Hop& hop : std::span(path).subspan(1, path.size() - 2))
    window = std::min(window, hop.delay);
  return (path.front().delay + path.back().delay) * kLeastTurnsInWindow <= window;
}

}  // namespace

std::vector<RackMembers> find_racks(const topology::Topology& topology,
                                    std::span<const std::vector<GpuId>> groups, unsigned threads) {
  if (!has_short_host_cables(topology)) return {};
  const auto first_switch = static_cast<std::uint32_t>(groups.size());
  DisjointSets joined(first_switch + topology.switches());
  for (std::uint32_t group = 0; group < first_switch; ++group) {
    if (groups[group].size() * kMaxPlanes > engine::Rack::kMostPorts) return {};
    for (const GpuId gpu : groups[group]) {
      for (const topology::Cable& cable : topology.cables(node_of(gpu))) {
        if (topology.is_nic(cable.peer)) return {};
        joined.join(group, first_switch + index_of(cable.peer) - topology.gpus());
      }
    }
  }
  std::vector<RackMembers> racks(first_switch);
  for (std::uint32_t unit = 0; unit < first_switch + topology.switches(); ++unit) {
    if (const std::uint32_t first = joined.lowest_with(unit); first < first_switch)
      racks[first].push_back(UnitId{unit});
  }
  std::erase(racks, RackMembers());
  const auto is_too_large = [](const RackMembers& rack) { return rack.size() > engine::Rack::kMostMembers; };
  if (racks.size() < threads || std::ranges::any_of(racks, is_too_large)) return {};
  return racks;
}

}  // namespace weft::sim
