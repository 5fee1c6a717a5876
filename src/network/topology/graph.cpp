#include "network/topology/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/containers/disjoint_sets.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::topology {
namespace {

constexpr std::uint32_t kUnreached = ~std::uint32_t{0};
constexpr auto kNoneDead = [](NodeId /*node*/, PortIndex /*port*/) { return false; };

// Paths are compared by the time of a packet with the default MTU.
Time crossing_time(const Hop& hop) { return hop.delay + hop.rate.time_for(Bytes::kib(4)); }

// A set of ports for each node.
class PortSets {
 public:
  PortSets(std::uint32_t nodes, std::uint32_t ports) : words_(ports / 64 + 1), bits_(nodes * words_) {}

  void add(NodeId node, PortIndex port) { bits_[first(node) + port / 64] |= std::uint64_t{1} << port % 64; }
  void add_all(NodeId node, NodeId from) {
    for (std::size_t word = 0; word < words_; ++word) bits_[first(node) + word] |= bits_[first(from) + word];
  }
  // Equal for equal sets.
  std::string_view key(NodeId node) const {
    return {reinterpret_cast<const char*>(&bits_[first(node)]), words_ * sizeof(std::uint64_t)};
  }
  std::vector<std::uint16_t> list(NodeId node) const {
    std::vector<std::uint16_t> ports;
    for (std::size_t word = 0; word < words_; ++word) {
      for (std::uint64_t left = bits_[first(node) + word]; left != 0; left &= left - 1) {
        ports.push_back(
            static_cast<std::uint16_t>(word * 64 + static_cast<unsigned>(std::countr_zero(left))));
      }
    }
    return ports;
  }

 private:
  std::size_t first(NodeId node) const { return index_of(node) * words_; }

  std::size_t words_;
  std::vector<std::uint64_t> bits_;
};

}  // namespace

Graph::Graph(LinkList list, std::vector<Time> switch_delays)
    : list_(std::move(list)),
      switch_delays_(std::move(switch_delays)),
      nodes_(list_.gpus() + list_.switches()),
      port_of_a_(list_.links.size()),
      planes_(list_.nics().most_ports) {
  find_islands();
  plug_cables();
  find_levels();
  find_longest_path();
}

void Graph::find_islands() {
  DisjointSets islands(nodes());
  for (const LinkList::Link& link : list_.links) {
    if (!is_nic(link.a) && !is_nic(link.b)) islands.join(index_of(link.a), index_of(link.b));
  }
  for (std::uint32_t node = 0; node < nodes(); ++node) nodes_[node].island = islands.lowest_with(node);
}

// All links of a switch are in one island, so this order leaves its ports as they are listed.
void Graph::plug_cables() {
  std::vector<std::size_t> order(list_.links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::pair(at(std::max(list_.links[index].a, list_.links[index].b)).island, index);
  });
  for (const std::size_t index : order) {
    const LinkList::Link& link = list_.links[index];
    port_of_a_[index] = ports(link.a);
    at(link.a).cables.push_back({link.b, ports(link.b), link.rate, link.delay});
    at(link.b).cables.push_back({link.a, port_of_a_[index], link.rate, link.delay});
    if (is_nic(link.a) || is_nic(link.b)) host_link_rate_ = std::max(host_link_rate_, link.rate);
  }
}

// Breadth first from all NICs. The lower planes start first, and so stay ahead.
void Graph::find_levels() {
  std::vector<NodeId> reached;
  const auto reach = [&](NodeId node, std::uint32_t level, std::uint32_t plane) {
    if (is_nic(node) || at(node).level != 0) return;
    at(node).level = tiers_ = level;
    at(node).plane = plane;
    reached.push_back(node);
  };
  for (PortIndex port = 0; port < planes_; ++port) {
    for (std::uint32_t gpu = 0; gpu < gpus(); ++gpu) {
      if (port < ports(NodeId{gpu})) reach(cable(NodeId{gpu}, port).peer, 1, port);
    }
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to `reached`.
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Node& node = at(reached[next]);
    for (const Cable& each : node.cables) reach(each.peer, node.level + 1, node.plane);
  }
  // A switch that no NIC reaches counts as an empty leaf.
  for (std::uint32_t node = gpus(); node < nodes(); ++node)
    nodes_[node].level = std::max(nodes_[node].level, 1U);
}

// Calls visit(node, port, cable) for each link of each shortest path from a switch. The links into a node
// come before those out of it.
template <class IsDead, class Visit>
void Graph::walk_shortest_paths(NodeId from, const IsDead& is_dead, const Visit& visit) const {
  std::vector<std::uint32_t> distance(nodes_.size(), kUnreached);
  distance[index_of(from)] = 0;
  std::vector<NodeId> reached{from};
  // NOLINTNEXTLINE(modernize-loop-convert): the loop appends to `reached`.
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const NodeId node = reached[next];
    const std::uint32_t onward = distance[index_of(node)] + 1;
    const std::vector<Cable>& cables = at(node).cables;
    for (PortIndex port = 0; port < cables.size(); ++port) {
      const NodeId peer = cables[port].peer;
      std::uint32_t& known = distance[index_of(peer)];
      if (known < onward || is_dead(node, port)) continue;
      if (known == kUnreached && index_of(peer) >= list_.gpus()) reached.push_back(peer);
      known = onward;
      visit(node, port, cables[port]);
    }
  }
}

template <class IsDead>
RouteTable Graph::shortest_routes(NodeId switch_node, const IsDead& is_dead) const {
  PortSets first_hops(nodes(), ports(switch_node));
  walk_shortest_paths(switch_node, is_dead, [&](NodeId node, PortIndex port, const Cable& cable) {
    if (node == switch_node) {
      first_hops.add(cable.peer, port);
    } else {
      first_hops.add_all(cable.peer, node);
    }
  });
  RouteTable table(NicAddress{0}, 1);
  std::unordered_map<std::string_view, RouteTable::Group> groups;
  for (std::uint32_t gpu = 0; gpu < gpus(); ++gpu) {
    const auto [group, is_new] = groups.try_emplace(first_hops.key(NodeId{gpu}));
    if (is_new) group->second = table.store(first_hops.list(NodeId{gpu}));
    table.add_block(group->second);
  }
  return table;
}

RouteTable Graph::routes(NodeId switch_node) const { return shortest_routes(switch_node, kNoneDead); }

RouteTable Graph::routes_without(NodeId switch_node, const LinkIsDead& link_is_dead) const {
  return shortest_routes(switch_node, link_is_dead);
}

// The last link of the slowest shortest path to a node, and that path's time.
struct Graph::Arrival {
  Time time;
  NodeId from{};
  Hop hop;
};

std::vector<Graph::Arrival> Graph::entries_into(NodeId leaf) const {
  std::vector<Arrival> entries;
  for (const Cable& down : at(leaf).cables) {
    const Hop hop = hop_to(leaf, down);
    if (is_nic(down.peer)) entries.push_back({crossing_time(hop), down.peer, hop});
  }
  std::ranges::sort(entries, {}, [](const Arrival& entry) {
    return std::tuple(-entry.time.in_ps(), entry.from, entry.hop.rate.in_bps());
  });
  return entries;
}

std::vector<Graph::Arrival> Graph::arrivals_from(NodeId leaf) const {
  std::vector<Arrival> arrivals(nodes());
  walk_shortest_paths(leaf, kNoneDead, [&](NodeId node, PortIndex /*port*/, const Cable& cable) {
    const Hop hop = hop_to(cable.peer, cable);
    const Time time = arrivals[index_of(node)].time + crossing_time(hop);
    if (time > arrivals[index_of(cable.peer)].time) arrivals[index_of(cable.peer)] = {time, node, hop};
  });
  return arrivals;
}

void Graph::find_longest_path() {
  // This remains the answer if no two NICs are connected.
  const Cable first = cable(NodeId{0}, 0);
  longest_path_ = {hop_to(first.peer, first), hop_to(NodeId{0}, first)};
  Time longest;
  for (std::uint32_t number = gpus(); number < nodes(); ++number) {
    const NodeId leaf{number};
    const std::vector<Arrival> entries = entries_into(leaf);
    if (entries.empty()) continue;
    // A path to the NIC with the slowest entry must start at another.
    const auto other = std::ranges::find_if(
        entries, [&](const Arrival& entry) { return entry.from != entries.front().from; });
    const std::vector<Arrival> arrivals = arrivals_from(leaf);
    for (std::uint32_t gpu = 0; gpu < gpus(); ++gpu) {
      const auto entry = entries.front().from == NodeId{gpu} ? other : entries.begin();
      if (arrivals[gpu].time == Time() || entry == entries.end()) continue;
      if (entry->time + arrivals[gpu].time <= longest) continue;
      longest = entry->time + arrivals[gpu].time;
      longest_path_.clear();
      for (NodeId node{gpu}; node != leaf; node = arrivals[index_of(node)].from) {
        longest_path_.push_back(arrivals[index_of(node)].hop);
      }
      longest_path_.push_back(entry->hop);
      std::ranges::reverse(longest_path_);
    }
  }
}

// The search from the last sender's leaf is kept.
PathFinder Graph::path_finder() const {
  return [this, leaf = NodeId{0}, arrivals = std::vector<Arrival>()](GpuId from, GpuId to) mutable {
    const Cable up = cable(node_of(from), static_cast<PortIndex>(std::countr_zero(ports_towards(from, to))));
    if (std::exchange(leaf, up.peer) != up.peer) arrivals = arrivals_from(leaf);
    std::vector<Hop> path;
    for (NodeId node = node_of(to); node != leaf; node = arrivals[index_of(node)].from) {
      path.push_back(arrivals[index_of(node)].hop);
    }
    path.push_back(hop_to(leaf, up));
    std::ranges::reverse(path);
    return path;
  };
}

Time Graph::switch_delay(NodeId node) const {
  const std::size_t above = at(node).level;
  return above == 0 ? Time() : switch_delays_[std::min(above, switch_delays_.size()) - 1];
}

std::uint64_t Graph::links() const {
  return static_cast<std::uint64_t>(
      std::ranges::count_if(list_.links, [&](const LinkList::Link& link) { return !list_.is_idle(link); }));
}

std::string Graph::name(NodeId node) const {
  if (index_of(node) < list_.names.size() && !list_.names[index_of(node)].empty())
    return list_.names[index_of(node)];
  if (is_nic(node)) return fmt::format("h{}", index_of(node));
  return fmt::format("n{}", list_.switch_numbers[index_of(node) - gpus()]);
}

std::optional<NodeId> Graph::find(std::string_view name) const {
  for (std::uint32_t node = 0; node < list_.names.size(); ++node) {
    if (!name.empty() && equal_ignoring_case(list_.names[node], name)) return NodeId{node};
  }
  if (list_.site) {
    for (const auto& [other, node] : list_.site->other_names) {
      if (equal_ignoring_case(other, name)) return node;
    }
    // A site may have hosts such as "n17" that are missing from its file, and must not be taken for others.
    if (name != "h0") return std::nullopt;
  }
  if (!name.starts_with('h') && !name.starts_with('n')) return std::nullopt;
  const auto number = to_number<std::uint32_t>(name.substr(1));
  if (!number) return std::nullopt;
  if (name.front() == 'n') return list_.node_numbered(*number);
  return *number < gpus() ? std::optional(NodeId{*number}) : std::nullopt;
}

std::vector<std::uint32_t> Graph::islands_of(GpuId gpu) const {
  std::vector<std::uint32_t> islands;
  for (const Cable& each : at(node_of(gpu)).cables) islands.push_back(at(each.peer).island);
  return islands;
}

PlaneMask Graph::ports_towards(GpuId from, GpuId to) const {
  PlaneMask mask = 0;
  for (PortIndex port = 0; port < ports(node_of(from)); ++port) {
    const std::uint32_t island = at(cable(node_of(from), port).peer).island;
    for (const Cable& last : at(node_of(to)).cables) {
      if (at(last.peer).island == island) mask |= plane_bit(port);
    }
  }
  return mask;
}

}  // namespace weft::topology
