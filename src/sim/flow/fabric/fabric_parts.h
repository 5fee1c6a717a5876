// The parts of the fabric that traffic can compete for: each direction of a NIC,
// and of all the links above a leaf or a pod. Operations that share no part cannot slow each other down.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "network/topology/topology.h"

namespace weft::flow {

enum class PartId : std::uint32_t {};
using PartSet = std::vector<PartId>;  // sorted, once sort_unique() has been applied

void sort_unique(PartSet& parts);
bool overlap(const PartSet& one, const PartSet& other);

class FabricParts {
 public:
  explicit FabricParts(const topology::Topology& topology);

  void add_path(GpuId source, GpuId destination, PartSet& into) const;
  PartSet parts_of(std::span<const fabric::LinkKey> links) const;

 private:
  enum class Way : std::uint8_t { kOut, kIn };

  // The links above a block of one level.
  PartId part(std::uint32_t level, Way way, std::uint32_t block) const;
  void add_links_above(std::uint32_t level, NodeId node, Way way, PartSet& into) const;

  const topology::Topology& topology_;
  // By level, and then by node: the lowest node that it reaches without climbing above that level.
  std::vector<std::vector<std::uint32_t>> blocks_;
};

}  // namespace weft::flow
