#include "sim/analysis/deadlock.h"

#include <algorithm>
#include <map>
#include <vector>

namespace weft::sim {
namespace {

// A link in one direction, by the node and port from which it leaves.
using Channel = std::pair<NodeId, PortIndex>;
using WaitsFor = std::map<Channel, std::vector<Channel>>;

// Takes away the channels whose waiting ends somewhere, until each that is left leads into a cycle.
void keep_cycles(WaitsFor& graph) {
  for (std::size_t before = 0; before != graph.size();) {
    before = graph.size();
    for (auto& [channel, awaited] : graph) {
      std::erase_if(awaited, [&](const Channel& next) { return !graph.contains(next); });
    }
    std::erase_if(graph, [](const auto& entry) { return entry.second.empty(); });
  }
}

}  // namespace

std::optional<std::string> find_deadlock(const topology::Topology& topology, const Network& network,
                                         Time since) {
  struct Wait {
    NodeId node;
    fabric::BufferDependency dependency;
  };
  std::vector<Wait> waits;
  for (std::uint32_t number = topology.gpus(); number < topology.nodes(); ++number) {
    const NodeId node{number};
    if (!network.holds(node)) continue;
    for (const fabric::BufferDependency& dependency : network.device(node).buffer_dependencies(since))
      waits.push_back({node, dependency});
  }
  // What a link waits for is all at the switch that it leads to, so the order of processes does not matter.
  WaitsFor graph;
  for (const auto& [node, dependency] : network.team().gather_all(std::move(waits))) {
    const topology::Cable from = topology.cable(node, dependency.ingress);
    graph[{from.peer, from.peer_port}].emplace_back(node, dependency.egress);
  }
  keep_cycles(graph);
  if (graph.empty()) return std::nullopt;

  std::vector<Channel> walk;
  Channel at = graph.begin()->first;
  for (; std::ranges::find(walk, at) == walk.end(); at = graph.at(at).front()) walk.push_back(at);
  std::string cycle;
  for (auto channel = std::ranges::find(walk, at); channel != walk.end(); ++channel) {
    cycle += topology.name(channel->first) + " -> ";
  }
  return cycle + topology.name(at.first);
}

}  // namespace weft::sim
