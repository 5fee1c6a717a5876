#include "sim/run/tap_place.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/text/text.h"
#include "network/topology/topology.h"

namespace weft::sim {
namespace {

NodeId find_node(const topology::Topology& topology, std::string_view name) {
  if (const std::optional<NodeId> node = topology.find(name)) return *node;
  const auto name_of = [&](std::uint32_t node) { return topology.name(NodeId{node}); };
  throw InputError(fmt::format("there is no {}; the NICs run from {} to {}, and the switches from {} to {}",
                               in_quotes(name), name_of(0), name_of(topology.gpus() - 1),
                               name_of(topology.gpus()), name_of(topology.nodes() - 1)));
}

}  // namespace

Tap find_tap(const topology::Topology& topology, std::string_view place) {
  // A site's names may have hyphens in them.
  if (const std::optional<NodeId> whole = topology.find(trim(place))) return {*whole};
  const std::size_t separator = place.find(place.find(',') == std::string_view::npos ? '-' : ',');
  const NodeId node = find_node(topology, trim(place.substr(0, separator)));
  if (separator == std::string_view::npos) return {node};
  const NodeId neighbour = find_node(topology, trim(place.substr(separator + 1)));
  if (!topology.ports_between(node, neighbour).empty()) return {node, neighbour};
  throw InputError(fmt::format("no link joins {0} and {1}; the first of {0} leads to {2}",
                               topology.name(node), topology.name(neighbour),
                               topology.name(topology.cable(node, 0).peer)));
}

}  // namespace weft::sim
