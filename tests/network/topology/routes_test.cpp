// Route tables against searches that know nothing but the cables.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/random.h"
#include "network/topology/clos.h"
#include "network/topology/graph.h"
#include "support/random_graph.h"

namespace weft::topology {
namespace {

using Ports = std::vector<PortIndex>;

const LinkIsDead kNoneDead = [](NodeId, PortIndex) { return false; };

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
    for (PortIndex port = 0; port < topology.ports(node); ++port) {
      if (arrives(topology, dead, node, port, goal, links)) ports.push_back(port);
    }
    return ports;
  };
  unsigned links = 1;
  while (within(kNoneDead, links).empty()) ++links;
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

constexpr std::uint32_t kFar = 1000;

// Links from each switch to `goal`, by relaxing all of them until nothing changes.
std::vector<std::uint32_t> distances_to(const Topology& topology, const LinkIsDead& is_dead, NodeId goal) {
  std::vector<std::uint32_t> distance(topology.nodes(), kFar);
  distance[index_of(goal)] = 0;
  for (std::uint32_t round = 0; round < topology.switches(); ++round) {
    for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
      for (PortIndex port = 0; port < topology.ports(NodeId{node}); ++port) {
        if (is_dead(NodeId{node}, port)) continue;
        distance[node] =
            std::min(distance[node], distance[index_of(topology.cable(NodeId{node}, port).peer)] + 1);
      }
    }
  }
  return distance;
}

Ports ports_nearer(const Topology& topology, const LinkIsDead& is_dead, NodeId node,
                   const std::vector<std::uint32_t>& distance) {
  Ports ports;
  for (PortIndex port = 0; port < topology.ports(node); ++port) {
    const std::uint32_t beyond = distance[index_of(topology.cable(node, port).peer)];
    if (!is_dead(node, port) && beyond + 1 == distance[index_of(node)]) ports.push_back(port);
  }
  return ports;
}

TEST(GraphRoutes, AreTheShortestOverLiveLinksAndNeverCrossANic) {
  int detours = 0;
  int lost = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(mix(seed));
    const Graph graph(test::random_graph(random));
    const LinkIsDead is_dead = kill_at_random(graph, 0.2, random);
    for (std::uint32_t gpu = 0; gpu < graph.gpus(); ++gpu) {
      const auto healthy = distances_to(graph, kNoneDead, NodeId{gpu});
      const auto hurt = distances_to(graph, is_dead, NodeId{gpu});
      for (std::uint32_t number = graph.gpus(); number < graph.nodes(); ++number) {
        const NodeId node{number};
        ASSERT_EQ(next_hops(graph.routes(node), graph, gpu), ports_nearer(graph, kNoneDead, node, healthy))
            << seed;
        ASSERT_EQ(next_hops(graph.routes_without(node, is_dead), graph, gpu),
                  ports_nearer(graph, is_dead, node, hurt))
            << seed;
        if (hurt[number] > healthy[number]) ++(hurt[number] == kFar ? lost : detours);
      }
    }
  }
  EXPECT_GT(detours, 50);
  EXPECT_GT(lost, 50);
}

Time crossing(Rate rate, Time delay) { return delay + rate.time_for(Bytes::kib(4)); }

// Of all the paths that the tables allow, from the cable's near end.
// NOLINTNEXTLINE(misc-no-recursion)
Time slowest_time(const Graph& graph, const Cable& cable, std::uint32_t goal) {
  Time beyond;
  if (!graph.is_nic(cable.peer)) {
    for (const PortIndex port : next_hops(graph.routes(cable.peer), graph, goal)) {
      beyond = std::max(beyond, slowest_time(graph, graph.cable(cable.peer, port), goal));
    }
  }
  return crossing(cable.rate, cable.delay + graph.switch_delay(cable.peer)) + beyond;
}

// Checks the ports that lead from one NIC to another, and returns the time of the slowest path.
Time check_pair(const Graph& graph, std::uint32_t from, std::uint32_t to) {
  const auto distance = distances_to(graph, kNoneDead, NodeId{to});
  PlaneMask reaching = 0;
  Time slowest;
  for (PortIndex port = 0; port < graph.ports(NodeId{from}); ++port) {
    const Cable cable = graph.cable(NodeId{from}, port);
    EXPECT_EQ(graph.cable(cable.peer, cable.peer_port).peer_port, port);
    if (distance[index_of(cable.peer)] == kFar) continue;
    reaching |= plane_bit(port);
    slowest = std::max(slowest, slowest_time(graph, cable, to));
  }
  EXPECT_EQ(graph.ports_towards(GpuId{from}, GpuId{to}), reaching);
  return slowest;
}

TEST(GraphRoutes, TellWhichPortsReachAPeerAndWhichPathIsSlowest) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(mix(seed));
    const Graph graph(test::random_graph(random), {Time::ns(300), Time::ns(700)});
    Time slowest;
    for (std::uint32_t from = 0; from < graph.gpus(); ++from) {
      for (std::uint32_t to = 0; to < graph.gpus(); ++to) {
        if (from != to) slowest = std::max(slowest, check_pair(graph, from, to));
      }
    }
    Time longest;
    for (const Hop& hop : graph.longest_path()) longest += crossing(hop.rate, hop.delay);
    EXPECT_EQ(longest, slowest) << seed;
  }
}

TEST(GraphRoutes, OfAClosGivenAsAListAreTheClosOwn) {
  const Clos clos({.gpus = 150,
                   .tiers = {{.children = 3, .link_rate = Rate::gbps(100)},
                             {.children = 5, .width = 35, .bundle = 2, .link_rate = Rate::gbps(100)},
                             {.children = 10, .link_rate = Rate::gbps(100)}}});
  LinkList list = test::unlinked_nodes(clos.gpus(), clos.switches());
  for (std::uint32_t node = 0; node < clos.nodes(); ++node) {
    for (PortIndex port = 0; port < clos.ports(NodeId{node}); ++port) {
      const Cable cable = clos.cable(NodeId{node}, port);
      if (NodeId{node} < cable.peer) list.links.push_back({NodeId{node}, cable.peer, cable.rate});
    }
  }
  const Graph graph(list);
  EXPECT_EQ(graph.tiers(), 3U);
  EXPECT_EQ(graph.longest_path().size(), 6U);
  for (std::uint32_t node = clos.gpus(); node < clos.nodes(); ++node) {
    ASSERT_EQ(graph.level(NodeId{node}), clos.level(NodeId{node}));
    const RouteTable listed = graph.routes(NodeId{node});
    const RouteTable computed = clos.routes(NodeId{node});
    for (std::uint32_t gpu = 0; gpu < clos.gpus(); ++gpu) {
      ASSERT_EQ(next_hops(listed, graph, gpu), next_hops(computed, clos, gpu)) << node << " to " << gpu;
    }
  }
}

}  // namespace
}  // namespace weft::topology
