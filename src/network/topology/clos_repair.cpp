// A Clos's routes round dead links. What a switch still reaches is kept as ranges of addresses: with few dead
// links there are few ranges, and the table is the healthy one with a few exceptions.
#include <algorithm>
#include <optional>

#include "network/topology/clos.h"

namespace weft::topology {
namespace {

struct Range {
  NicAddress first{};
  NicAddress end{};
};

// In order, and no two touch.
using Ranges = std::vector<Range>;

void include(Ranges& ranges, Range added) {
  const auto first = std::ranges::lower_bound(ranges, added.first, {}, &Range::end);
  const auto end = std::ranges::upper_bound(ranges, added.end, {}, &Range::first);
  if (first == end) {
    ranges.insert(first, added);
    return;
  }
  *first = {std::min(first->first, added.first), std::max(std::prev(end)->end, added.end)};
  ranges.erase(std::next(first), end);
}

bool contains(const Ranges& ranges, NicAddress address) {
  const auto next = std::ranges::upper_bound(ranges, address, {}, &Range::end);
  return next != ranges.end() && next->first <= address;
}

// The NICs that the switches of one plane reach over live links, worked out when first needed.
class Reach {
 public:
  Reach(const Clos& clos, const LinkIsDead& link_is_dead)
      : clos_(clos), link_is_dead_(link_is_dead), known_(clos.switches_per_plane()) {}

  Ranges through(NodeId node, PortIndex port) {
    Ranges ranges;
    add_through(ranges, node, clos_.place_of(node), port);
    return ranges;
  }

 private:
  struct Known {
    std::optional<Ranges> downwards;
    std::optional<Ranges> either_way;
  };

  // NOLINTBEGIN(misc-no-recursion): as deep as the fabric has tiers, twice over.
  void add_through(Ranges& ranges, NodeId node, const SwitchPlace& place, PortIndex port) {
    if (link_is_dead_(node, port)) return;
    const bool leads_up = port >= clos_.down_ports(place.tier, place.pod);
    if (place.tier == 0 && !leads_up) {
      const std::uint32_t address = place.pod * clos_.shape().tiers.front().children + port;
      include(ranges, {NicAddress{address}, NicAddress{address + 1}});
      return;
    }
    for (const Range range : from(clos_.cable(node, port).peer, leads_up)) include(ranges, range);
  }

  const Ranges& from(NodeId node, bool may_climb) {
    Known& known = known_[(index_of(node) - clos_.gpus()) % known_.size()];
    std::optional<Ranges>& ranges = may_climb ? known.either_way : known.downwards;
    if (ranges) return *ranges;
    ranges.emplace();
    const SwitchPlace place = clos_.place_of(node);
    const PortIndex end = may_climb ? clos_.ports(node) : clos_.down_ports(place.tier, place.pod);
    for (PortIndex port = 0; port < end; ++port) add_through(*ranges, node, place, port);
    return *ranges;
  }
  // NOLINTEND(misc-no-recursion)

  const Clos& clos_;
  const LinkIsDead& link_is_dead_;
  std::vector<Known> known_;
};

}  // namespace

RouteTable Clos::routes_without(NodeId switch_node, const LinkIsDead& link_is_dead) const {
  Reach reach(*this, link_is_dead);
  std::vector<Ranges> reached;
  // Between two cuts neither the healthy route nor what any port reaches changes.
  std::vector<NicAddress> cuts{NicAddress{0}, NicAddress{addresses()}};
  for (PortIndex port = 0; port < ports(switch_node); ++port) {
    reached.push_back(reach.through(switch_node, port));
    for (const Range range : reached.back()) cuts.insert(cuts.end(), {range.first, range.end});
  }
  const SwitchPlace place = place_of(switch_node);
  const std::uint32_t children = shape_.tiers[place.tier].children;
  const std::uint64_t child_addresses = place.tier == 0 ? 1 : tiers_[place.tier - 1].pod_addresses;
  for (std::uint64_t child = 0; child <= children; ++child) {
    const std::uint64_t first = (std::uint64_t{place.pod} * children + child) * child_addresses;
    if (first < addresses()) cuts.push_back(NicAddress{static_cast<std::uint32_t>(first)});
  }
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());

  RouteTable table = routes(switch_node);
  std::vector<std::uint16_t> live;
  for (std::size_t cut = 0; cut + 1 < cuts.size(); ++cut) {
    const auto healthy = table.next_hops(cuts[cut]);
    live.assign(healthy.begin(), healthy.end());
    if (std::erase_if(live, [&](std::uint16_t port) { return !contains(reached[port], cuts[cut]); }) > 0) {
      table.add_exception(cuts[cut], cuts[cut + 1], live);
    }
  }
  return table;
}

}  // namespace weft::topology
