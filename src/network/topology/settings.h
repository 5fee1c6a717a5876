// What the user says about the cluster and its fabric. An empty value is derived by size_clos().
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::topology {

inline constexpr std::uint32_t kMaxTiers = 4;
inline constexpr std::uint32_t kMaxGpus = 1U << 22;
inline constexpr std::uint32_t kMaxSwitchPorts = 4096;
// As a number of rails: one for each GPU of a server.
inline constexpr std::uint32_t kRailPerGpu = 0;
// The same, or the most that share a server's GPUs evenly and need no larger switch and no further tier.
inline constexpr std::uint32_t kRailsThatFit = ~0U;
inline constexpr Rate kEthernetSwitch = Rate::gbps(51'200);  // Tomahawk 5 and Spectrum-4

enum class Placement : std::uint8_t { kAffinity, kPacked, kRandom };
// What affinity placement looks after. The rest is left to chance.
enum class Affinity : std::uint8_t { kBoth, kServers, kRanks };

struct ClusterSettings {
  std::optional<std::uint32_t> gpus;  // default: as many as the topology file or the jobs name
  std::uint32_t storage_nodes = 0;    // hosts with a NIC and no GPU, numbered after the GPUs
  std::uint32_t gpus_per_server = 1;
  std::optional<std::uint32_t> nics_per_server;  // default: one for each GPU
  Rate nic_rate = Rate::gbps(800);
  std::vector<Rate> host_rates;                // of NICs that are slower than their ports, taken in turn
  Rate scale_up_rate = Rate::gbps(3600);       // for each GPU and direction
  std::optional<std::uint32_t> scale_up_gpus;  // default: a server
  Time scale_up_latency = Time::us(1);         // one way
  Placement placement = Placement::kAffinity;
  Affinity affinity = Affinity::kBoth;
  double occupied = 0;            // the share of servers that no job may use
  std::vector<GpuId> nic_owners;  // by GPU, from a site's file, where a cable may be missing

  // Servers and scale-up domains are runs of consecutive GPUs.
  std::uint32_t server_of(GpuId gpu) const { return index_of(gpu) / gpus_per_server; }
  std::uint32_t domain_size() const { return scale_up_gpus.value_or(gpus_per_server); }
  std::uint32_t domain_of(GpuId gpu) const { return index_of(gpu) / domain_size(); }

  // Where NICs are fewer than GPUs, neighbours share the NIC of the first of them.
  std::uint32_t gpus_per_nic() const {
    return std::max(gpus_per_server / nics_per_server.value_or(gpus_per_server), 1U);
  }
  GpuId nic_of(GpuId gpu) const {
    if (!nic_owners.empty()) return nic_owners[index_of(gpu)];
    if (storage_nodes > 0 && index_of(gpu) >= gpus) return gpu;
    return GpuId{index_of(gpu) - index_of(gpu) % gpus_per_nic()};
  }
};

struct FabricSettings {
  std::string file;      // only reported; its content is Scenario::given_fabric
  bool rebuild = false;  // keep only the file's GPUs and rates
  // Default: as many as keep each at plane_rate or above, or one if that is not set.
  std::optional<std::uint32_t> planes;
  std::optional<Rate> plane_rate;
  std::uint32_t rails = 1;              // or kRailPerGpu, or kRailsThatFit
  std::optional<Rate> switch_capacity;  // default: kEthernetSwitch
  std::optional<Rate> leaf_capacity;    // default: switch_capacity, and the uplinks that speed_up adds
  double speed_up = 1;                  // multiplies the uplinks of a leaf
  std::optional<Bytes> switch_buffer;   // default: in proportion to the capacity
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
