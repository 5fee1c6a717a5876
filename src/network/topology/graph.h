// A fabric of any shape, whose wiring is stored. Routes are the shortest by hop count, and NICs never
// forward.
//
// Switches that reach each other form an island. A switch's ports are in the order of the list. A NIC's are
// in the order of their islands first, so that equal port numbers lead into the same network where they can.
#pragma once

#include <cstdint>
#include <vector>

#include "network/topology/link_list.h"
#include "network/topology/topology.h"

namespace weft::topology {

class Graph final : public Topology {
 public:
  // `switch_delays` are by tier, and the last holds for all tiers above it.
  explicit Graph(LinkList list, std::vector<Time> switch_delays = {Time()});

  std::uint32_t gpus() const override { return list_.gpus(); }
  std::uint32_t switches() const override { return list_.switches(); }
  // The most ports that a NIC has.
  std::uint32_t planes() const override { return planes_; }
  std::uint32_t tiers() const override { return tiers_; }
  std::uint64_t links() const override;
  std::uint32_t ports(NodeId node) const override {
    return static_cast<std::uint32_t>(at(node).cables.size());
  }
  Cable cable(NodeId node, PortIndex port) const override { return at(node).cables[port]; }
  Time switch_delay(NodeId node) const override;
  std::uint32_t level(NodeId node) const override { return at(node).level; }
  // The lowest of the NIC ports that are nearest to the switch.
  std::uint32_t plane_of(NodeId switch_node) const override { return at(switch_node).plane; }
  // The list's own, or else "h17" or "n40". A NIC is also found by its number in the file.
  std::string name(NodeId node) const override;
  std::optional<NodeId> find(std::string_view name) const override;
  std::span<const std::string> server_names() const override {
    return list_.site ? list_.site->servers : std::span<const std::string>();
  }
  NicAddress address_of(GpuId gpu) const override { return NicAddress{index_of(gpu)}; }
  RouteTable routes(NodeId switch_node) const override;
  // The routes may take detours that are longer than the healthy paths.
  RouteTable routes_without(NodeId switch_node, const LinkIsDead& link_is_dead) const override;
  PlaneMask ports_towards(GpuId from, GpuId to) const override;
  // Of all shortest paths, the one that a full packet takes longest over.
  std::vector<Hop> longest_path() const override { return longest_path_; }
  PathFinder path_finder() const override;
  Rate host_link_rate() const override { return host_link_rate_; }

  // By port. An island is known by its lowest switch.
  std::vector<std::uint32_t> islands_of(GpuId gpu) const;
  // One end of list.links[index].
  std::pair<NodeId, PortIndex> end_of_link(std::size_t index) const {
    return {list_.links[index].a, port_of_a_[index]};
  }

 private:
  struct Node {
    std::vector<Cable> cables;
    std::uint32_t level = 0;
    std::uint32_t plane = 0;
    std::uint32_t island = 0;
  };

  struct Arrival;

  const Node& at(NodeId node) const { return nodes_[index_of(node)]; }
  Node& at(NodeId node) { return nodes_[index_of(node)]; }

  void find_islands();
  void plug_cables();
  void find_levels();
  void find_longest_path();
  // The links from NICs into `leaf`, the slowest first.
  std::vector<Arrival> entries_into(NodeId leaf) const;
  // By node. The time is zero where there is no path.
  std::vector<Arrival> arrivals_from(NodeId leaf) const;
  Hop hop_to(NodeId node, const Cable& cable) const { return {cable.rate, cable.delay + switch_delay(node)}; }
  template <class IsDead, class Visit>
  void walk_shortest_paths(NodeId from, const IsDead& is_dead, const Visit& visit) const;
  template <class IsDead>
  RouteTable shortest_routes(NodeId switch_node, const IsDead& is_dead) const;

  LinkList list_;
  std::vector<Time> switch_delays_;
  std::vector<Node> nodes_;
  std::vector<PortIndex> port_of_a_;
  std::uint32_t planes_;
  std::uint32_t tiers_ = 1;
  Rate host_link_rate_;
  std::vector<Hop> longest_path_;
};

}  // namespace weft::topology
