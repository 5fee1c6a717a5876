// What the user says about the cluster and its fabric. An empty value is derived by size_clos().
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"

namespace weft::topology {

inline constexpr std::uint32_t kMaxTiers = 4;
inline constexpr std::uint32_t kMaxGpus = 1U << 22;
inline constexpr std::uint32_t kMaxSwitchPorts = 4096;

struct ClusterSettings {
  std::optional<std::uint32_t> gpus;  // default: as many as the topology file or the jobs name
  std::uint32_t gpus_per_server = 1;
  Rate nic_rate = Rate::gbps(800);
};

struct FabricSettings {
  std::string file;      // only reported; its content is Scenario::given_fabric
  bool rebuild = false;  // keep only the file's GPUs and rates
  // Default: as many as keep each at plane_rate or above, or one if that is not set.
  std::optional<std::uint32_t> planes;
  std::optional<Rate> plane_rate;
  Rate switch_capacity = Rate::gbps(51'200);
  std::optional<std::uint32_t> tiers;
  std::optional<std::uint32_t> leaf_down;
  std::optional<std::uint32_t> leaf_up;
  std::optional<std::uint32_t> spines;  // tier-1 switches that each leaf is cabled to
  // The lists have one value for all tiers or one for each, from the bottom.
  std::vector<double> oversubscription{1.0};
  std::vector<Time> link_delay{Time::us(1)};
  std::vector<Time> switch_delay{Time()};
};

}  // namespace weft::topology
