// The graph of NICs, switches and links. It is consulted while units are built, never for each packet.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ev.h"
#include "core/ids.h"
#include "core/units.h"
#include "network/topology/route_table.h"

namespace weft::topology {

class Clos;

// A link as seen from one of its ends. Both directions have the same rate and delay.
struct Cable {
  NodeId peer{};
  PortIndex peer_port = 0;
  Rate rate;
  Time delay;
};

// A link of a path, with the delay of the switch at its far end.
struct Hop {
  Rate rate;
  Time delay;
};

// The time for a packet to cross an empty path, and for its acknowledgement to come back.
Time round_trip_over(std::span<const Hop> path, Bytes packet, Bytes acknowledgement);

// Gives a shortest path between two NICs that have a route. It is quickest when asked sender by sender.
using PathFinder = std::function<std::vector<Hop>(GpuId from, GpuId to)>;

// Whether the link on a port of a switch is out of use. The answer must be the same at both its ends.
using LinkIsDead = std::function<bool(NodeId, PortIndex)>;

class Topology {
 public:
  Topology() = default;
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  virtual ~Topology() = default;

  // Every NIC, those of storage nodes too.
  virtual std::uint32_t gpus() const = 0;
  virtual std::uint32_t storage_nodes() const { return 0; }
  virtual std::uint32_t switches() const = 0;
  // Port p of a NIC leads into plane p. Outside a Clos, a NIC may have fewer ports than there are planes.
  virtual std::uint32_t planes() const = 0;
  virtual std::uint32_t tiers() const = 0;
  virtual std::uint64_t links() const = 0;

  virtual std::uint32_t ports(NodeId node) const = 0;
  virtual Cable cable(NodeId node, PortIndex port) const = 0;
  // By port.
  virtual std::vector<Cable> cables(NodeId node) const;
  // Zero for a NIC.
  virtual Time switch_delay(NodeId node) const = 0;
  // 0 for a NIC, 1 for a leaf, and so on upwards.
  virtual std::uint32_t level(NodeId node) const = 0;
  virtual std::uint32_t plane_of(NodeId switch_node) const = 0;

  virtual std::string name(NodeId node) const = 0;
  virtual std::optional<NodeId> find(std::string_view name) const = 0;

  // Empty unless the fabric is a real site's.
  virtual std::span<const std::string> server_names() const { return {}; }
  // The NIC or switch of that name, or all NICs of a site's server.
  std::vector<NodeId> find_all(std::string_view name) const;

  virtual NicAddress address_of(GpuId gpu) const = 0;
  virtual RouteTable routes(NodeId switch_node) const = 0;
  // The routes once every switch knows of the dead links. It asks about most links of the switch's plane.
  virtual RouteTable routes_without(NodeId switch_node, const LinkIsDead& link_is_dead) const = 0;
  // The ports of `from` through which there is a route to `to`. If there is one, there is also a way back.
  virtual PlaneMask ports_towards(GpuId from, GpuId to) const = 0;
  // From NIC to NIC.
  virtual std::vector<Hop> longest_path() const = 0;
  virtual PathFinder path_finder() const = 0;
  // Of the fastest port of a NIC.
  virtual Rate host_link_rate() const = 0;

  // Null unless the graph is a Clos, which source routes need.
  virtual const Clos* as_clos() const { return nullptr; }

  std::uint32_t compute_gpus() const { return gpus() - storage_nodes(); }
  GpuId storage_node(std::uint32_t number) const { return GpuId{compute_gpus() + number}; }
  std::uint32_t nodes() const { return gpus() + switches(); }
  bool is_nic(NodeId node) const { return index_of(node) < gpus(); }
  // The ports of `node` that are cabled to `peer`.
  std::vector<PortIndex> ports_between(NodeId node, NodeId peer) const;
  // Of all its ports together.
  virtual Rate nic_rate(GpuId gpu) const;
  // Of the slower of two NICs, counting only the ports that lead to the other.
  virtual Rate rate_between(GpuId a, GpuId b) const;
};

}  // namespace weft::topology
