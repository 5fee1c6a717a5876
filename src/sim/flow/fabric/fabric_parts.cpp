#include "sim/flow/fabric/fabric_parts.h"

#include <algorithm>

#include "core/containers/disjoint_sets.h"

namespace weft::flow {

void sort_unique(PartSet& parts) {
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  parts.shrink_to_fit();
}

bool overlap(const PartSet& one, const PartSet& other) {
  const bool one_is_shorter = one.size() < other.size();
  return std::ranges::any_of(one_is_shorter ? one : other, [&](PartId part) {
    return std::ranges::binary_search(one_is_shorter ? other : one, part);
  });
}

FabricParts::FabricParts(const topology::Topology& topology) : topology_(topology) {
  DisjointSets joined(topology.nodes());
  // Outside a Clos a path may lead anywhere, so all that lies beyond the NICs is one part.
  const std::uint32_t levels = topology.as_clos() != nullptr ? topology.tiers() : 1;
  for (std::uint32_t level = 0; level < levels; ++level) {
    for (std::uint32_t number = 0; level > 0 && number < topology.nodes(); ++number) {
      const NodeId node{number};
      if (topology.level(node) + 1 != level) continue;
      for (PortIndex port = 0, ports = topology.ports(node); port < ports; ++port) {
        const NodeId peer = topology.cable(node, port).peer;
        if (topology.level(peer) == level) joined.join(number, index_of(peer));
      }
    }
    std::vector<std::uint32_t>& blocks = blocks_.emplace_back(topology.nodes());
    for (std::uint32_t number = 0; number < blocks.size(); ++number)
      blocks[number] = joined.lowest_with(number);
  }
}

PartId FabricParts::part(std::uint32_t level, Way way, std::uint32_t block) const {
  return PartId{(level * 2 + index_of(way)) * topology_.nodes() + block};
}

void FabricParts::add_links_above(std::uint32_t level, NodeId node, Way way, PartSet& into) const {
  into.push_back(level < blocks_.size() ? part(level, way, blocks_[level][index_of(node)])
                                        : part(1, Way::kOut, 0));
}

void FabricParts::add_path(GpuId source, GpuId destination, PartSet& into) const {
  const NodeId from = node_of(source);
  const NodeId to = node_of(destination);
  for (std::uint32_t level = 0;
       level < blocks_.size() && blocks_[level][index_of(from)] != blocks_[level][index_of(to)]; ++level) {
    add_links_above(level, from, Way::kOut, into);
    add_links_above(level, to, Way::kIn, into);
  }
  if (topology_.as_clos() == nullptr) add_links_above(1, from, Way::kOut, into);
}

PartSet FabricParts::parts_of(std::span<const fabric::LinkKey> links) const {
  PartSet parts;
  for (const fabric::LinkKey link : links) {
    const NodeId peer = topology_.cable(link.node, link.port).peer;
    const NodeId lower = topology_.level(peer) < topology_.level(link.node) ? peer : link.node;
    for (const Way way : {Way::kOut, Way::kIn}) add_links_above(topology_.level(lower), lower, way, parts);
  }
  sort_unique(parts);
  return parts;
}

}  // namespace weft::flow
