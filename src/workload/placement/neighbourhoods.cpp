#include "workload/placement/neighbourhoods.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "core/containers/disjoint_sets.h"

namespace weft::workload {
namespace {

NodeId leaf_of(const topology::Topology& topology, GpuId gpu) { return topology.cable(node_of(gpu), 0).peer; }

// By node, the tier of each switch, counted from the leaves. A host or two on an upper switch, such as a
// subnet manager, must not make a leaf of it. So the count starts only from switches with over half the usual
// NICs.
std::vector<std::uint32_t> tiers_above_leaves(const topology::Topology& topology) {
  std::vector<std::uint32_t> nics(topology.nodes());
  for (std::uint32_t gpu = 0; gpu < topology.gpus(); ++gpu) ++nics[index_of(leaf_of(topology, GpuId{gpu}))];
  std::vector<std::uint32_t> on_own_leaf(topology.gpus());
  for (std::uint32_t gpu = 0; gpu < topology.gpus(); ++gpu)
    on_own_leaf[gpu] = nics[index_of(leaf_of(topology, GpuId{gpu}))];
  std::ranges::sort(on_own_leaf);
  std::vector<std::uint32_t> tiers(topology.nodes());
  std::queue<NodeId> reached;
  const auto reach = [&](NodeId node, std::uint32_t tier) {
    if (topology.is_nic(node) || tiers[index_of(node)] != 0) return;
    tiers[index_of(node)] = tier;
    reached.push(node);
  };
  for (std::uint32_t node = 0; node < topology.nodes(); ++node) {
    if (nics[node] * 2 > on_own_leaf[on_own_leaf.size() / 2]) reach(NodeId{node}, 1);
  }
  for (; !reached.empty(); reached.pop()) {
    for (const topology::Cable& cable : topology.cables(reached.front()))
      reach(cable.peer, tiers[index_of(reached.front())] + 1);
  }
  return tiers;
}

// A switch above a leaf, or the leaf itself if it has none.
NodeId parent_of(const topology::Topology& topology, NodeId leaf) {
  for (const topology::Cable& cable : topology.cables(leaf)) {
    if (!topology.is_nic(cable.peer)) return cable.peer;
  }
  return leaf;
}

}  // namespace

Neighbourhoods neighbourhoods_of(const topology::Topology& topology,
                                 const topology::ClusterSettings& cluster) {
  const std::uint32_t each = cluster.gpus_per_server;
  // With rails a server has several leaves, and in a Clos those that share the first share them all.
  std::vector<std::uint32_t> first_leaves(divide_up(topology.compute_gpus(), each));
  for (std::uint32_t server = 0; server < first_leaves.size(); ++server)
    first_leaves[server] = index_of(leaf_of(topology, GpuId{server * each}));
  if (topology.server_names().empty()) return {first_leaves};

  Neighbourhoods neighbourhoods(1);
  std::map<std::set<NodeId>, std::uint32_t> numbers;
  for (std::uint32_t server = 0; server < first_leaves.size(); ++server) {
    std::set<NodeId> leaves;
    for (std::uint32_t gpu = server * each; gpu < (server + 1) * each; ++gpu)
      leaves.insert(leaf_of(topology, GpuId{gpu}));
    neighbourhoods.front().push_back(numbers.try_emplace(leaves, server).first->second);
  }
  DisjointSets joined(topology.nodes());
  const std::vector<std::uint32_t> tiers = tiers_above_leaves(topology);
  for (std::uint32_t tier = 2; tier <= std::max(std::ranges::max(tiers), 2U); ++tier) {
    for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
      if (tiers[node] > tier) continue;
      for (const topology::Cable& cable : topology.cables(NodeId{node})) {
        if (!topology.is_nic(cable.peer) && tiers[index_of(cable.peer)] <= tier)
          joined.join(node, index_of(cable.peer));
      }
    }
    std::vector<std::uint32_t>& wider = *neighbourhoods.insert(neighbourhoods.begin(), first_leaves);
    for (std::uint32_t& leaf : wider)
      leaf = joined.lowest_with(tiers[leaf] > tier ? index_of(parent_of(topology, NodeId{leaf})) : leaf);
  }
  return neighbourhoods;
}

Rate pace_of_server(const topology::Topology& topology, const topology::ClusterSettings& cluster,
                    std::uint32_t server) {
  std::map<GpuId, std::int64_t> users;
  for (std::uint32_t local = 0; local < cluster.gpus_per_server; ++local)
    ++users[cluster.nic_of(GpuId{server * cluster.gpus_per_server + local})];
  Rate slowest = topology.nic_rate(users.begin()->first);
  for (const auto& [nic, count] : users) slowest = std::min(slowest, topology.nic_rate(nic) / count);
  return slowest;
}

double share_under_leaves(std::span<const std::uint32_t> servers, const topology::Topology& topology,
                          const topology::ClusterSettings& cluster) {
  const std::uint32_t each = cluster.gpus_per_server;
  const auto leaf = [&](std::size_t position, std::uint32_t local) {
    return leaf_of(topology, cluster.nic_of(GpuId{servers[position % servers.size()] * each + local}));
  };
  double staying = 0;
  for (std::size_t position = 0; position < servers.size(); ++position) {
    for (std::uint32_t local = 0; local < each; ++local)
      staying += leaf(position, local) == leaf(position + 1, local) ? 1 : 0;
  }
  return staying / static_cast<double>(servers.size() * each);
}

}  // namespace weft::workload
