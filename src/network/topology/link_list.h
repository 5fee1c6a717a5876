// A fabric of any shape, link by link, as a topology file gives it.
#pragma once

#include <cstdint>
#include <optional>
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

  // What the file calls the GPUs and the switches, each in rising order. The GPUs are the first nodes.
  std::vector<std::uint32_t> gpu_numbers;
  std::vector<std::uint32_t> switch_numbers;
  std::vector<Link> links;                       // each GPU has from 1 to kMaxPlanes
  std::optional<std::uint32_t> gpus_per_server;  // empty if the file says nothing of servers
  std::optional<ScaleUp> scale_up;

  std::uint32_t gpus() const { return static_cast<std::uint32_t>(gpu_numbers.size()); }
  std::uint32_t switches() const { return static_cast<std::uint32_t>(switch_numbers.size()); }
  // The NIC or switch that the file calls `number`.
  std::optional<NodeId> node_numbered(std::uint32_t number) const;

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
