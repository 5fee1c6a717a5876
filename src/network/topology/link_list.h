// A fabric of any shape, link by link, as a topology file gives it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "network/topology/clos_shape.h"

namespace weft::topology {

// Every switch of such a fabric holds a route to every GPU.
inline constexpr std::uint64_t kMaxListedRoutes = 1U << 28;

struct LinkList {
  // At least one end is a switch.
  struct Link {
    NodeId a{};
    NodeId b{};
    Rate rate;
    Time delay;
    double loss = 0;  // for each packet, in each direction
  };

  struct ScaleUp {
    std::uint32_t gpus = 0;  // in a domain
    Rate rate;
    Time latency;
  };

  // What only the file of a real site tells.
  struct Site {
    std::vector<std::string> servers;
    std::vector<std::pair<std::string, NodeId>> other_names;  // such as a switch's GUID
    std::uint32_t nics_per_server = 1;
    // By GPU, the one whose NIC it uses. A GPU that uses another's has a link too, which stays idle.
    std::vector<GpuId> nic_owners;
    bool has_rates = false;  // or else they are the scenario's
  };

  // What the file calls the GPUs and the switches, each in rising order. The GPUs are the first nodes.
  std::vector<std::uint32_t> gpu_numbers;
  std::vector<std::uint32_t> switch_numbers;
  std::vector<Link> links;                       // each GPU has from 1 to kMaxPlanes
  std::optional<std::uint32_t> gpus_per_server;  // empty if the file says nothing of servers
  std::optional<ScaleUp> scale_up;
  std::vector<std::string> names;  // by node; one that is empty or missing follows from the number
  std::optional<Site> site;

  std::uint32_t gpus() const { return static_cast<std::uint32_t>(gpu_numbers.size()); }
  std::uint32_t switches() const { return static_cast<std::uint32_t>(switch_numbers.size()); }
  // The NIC or switch that the file calls `number`.
  std::optional<NodeId> node_numbered(std::uint32_t number) const;

  bool is_idle(const Link& link) const {
    const std::uint32_t gpu = index_of(std::min(link.a, link.b));
    return site && gpu < gpus() && index_of(site->nic_owners[gpu]) != gpu;
  }

  struct Nics {
    std::uint32_t most_ports = 0;
    Rate slowest;  // over all of a NIC's ports
    Rate fastest;
  };
  Nics nics() const;
};

// What a topology file holds.
using GivenFabric = std::variant<ClosShape, LinkList>;

}  // namespace weft::topology
