// Route tables against searches that know nothing but the cables.
#include <gtest/gtest.h>

#include <set>
#include <utility>
#include <vector>

#include "core/random.h"
#include "topology/clos.h"

namespace weft::topology {
namespace {

using Ports = std::vector<std::uint16_t>;

Ports next_hops(const RouteTable& table, const Topology& topology, std::uint32_t gpu) {
  const auto ports = table.next_hops(topology.address_of(GpuId{gpu}));
  return {ports.begin(), ports.end()};
}

LinkIsDead kill_at_random(const Topology& topology, double share, Random& random) {
  std::set<std::pair<NodeId, PortIndex>> dead;
  for (std::uint32_t node = 0; node < topology.nodes(); ++node) {
    for (PortIndex port = 0; port < topology.ports(NodeId{node}); ++port) {
      const Cable cable = topology.cable(NodeId{node}, port);
      if (index_of(cable.peer) < node || !random.chance(share)) continue;
      dead.insert({{NodeId{node}, port}, {cable.peer, cable.peer_port}});
    }
  }
  return [dead](NodeId node, PortIndex port) { return dead.contains({node, port}); };
}

ClosShape random_shape(Random& random) {
  ClosShape shape{.gpus = 1, .planes = 1 + random.below(2)};
  const std::uint32_t tiers = 1 + random.below(4);
  for (std::uint32_t tier = 0; tier < tiers; ++tier) {
    shape.tiers.push_back({.children = 2 + random.below(tiers == 4 ? 1 : 2),
                           .width = tier == 0 ? 1 : 1 + random.below(2),
                           .bundle = tier == 0 ? 1 : 1 + random.below(2),
                           .link_rate = Rate::gbps(100)});
    shape.gpus *= shape.tiers.back().children;
  }
  const std::uint32_t leaves = shape.gpus / shape.tiers.front().children;
  shape.gpus -= random.below(shape.gpus / 2);
  if (leaves % 2 == 0 && random.chance(0.5)) shape.rails = 2;
  return shape;
}

// Tries every path that leaves by `port`, never climbs after it has descended, and has at most `links` links.
// NOLINTNEXTLINE(misc-no-recursion)
bool arrives(const Topology& topology, const LinkIsDead& is_dead, NodeId node, PortIndex port, NodeId goal,
             unsigned links) {
  if (links == 0 || is_dead(node, port)) return false;
  const NodeId next = topology.cable(node, port).peer;
  if (topology.is_nic(next)) return next == goal;
  const bool descending = topology.level(next) < topology.level(node);
  for (PortIndex onward = 0; onward < topology.ports(next); ++onward) {
    if (descending && topology.level(topology.cable(next, onward).peer) > topology.level(next)) continue;
    if (arrives(topology, is_dead, next, onward, goal, links - 1)) return true;
  }
  return false;
}

// The ports that begin a live path as short as the shortest of the healthy fabric.
Ports up_then_down(const Topology& topology, const LinkIsDead& is_dead, NodeId node, NodeId goal) {
  const auto within = [&](const LinkIsDead& dead, unsigned links) {
    Ports ports;
    for (std::uint16_t port = 0; port < topology.ports(node); ++port) {
      if (arrives(topology, dead, node, port, goal, links)) ports.push_back(port);
    }
    return ports;
  };
  unsigned links = 1;
  while (within([](NodeId, PortIndex) { return false; }, links).empty()) ++links;
  return within(is_dead, links);
}

TEST(ClosRoutesSlow, KeepExactlyThePortsWithALivePathUpAndThenDown) {
  int narrowed = 0;
  int lost = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(mix(seed));
    const Clos clos(random_shape(random));
    const LinkIsDead is_dead = kill_at_random(clos, 0.1 * static_cast<double>(seed % 5), random);
    for (std::uint32_t node = clos.gpus(); node < clos.nodes(); ++node) {
      const RouteTable healthy = clos.routes(NodeId{node});
      const RouteTable table = clos.routes_without(NodeId{node}, is_dead);
      for (std::uint32_t gpu = 0; gpu < clos.gpus(); ++gpu) {
        const Ports expected = up_then_down(clos, is_dead, NodeId{node}, NodeId{gpu});
        ASSERT_EQ(next_hops(table, clos, gpu), expected)
            << "seed " << seed << ", " << clos.name(NodeId{node}) << " to h" << gpu;
        if (expected != next_hops(healthy, clos, gpu)) ++(expected.empty() ? lost : narrowed);
      }
    }
  }
  EXPECT_GT(narrowed, 100);
  EXPECT_GT(lost, 100);
}

}  // namespace
}  // namespace weft::topology
