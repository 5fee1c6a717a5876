#include "sim/scenario/setup.h"

#include "network/topology/topology.h"

namespace weft::sim {

FabricSummary summarize_fabric(const Setup& setup) {
  const topology::Topology& topology = *setup.topology;
  return {topology.compute_gpus(), topology.planes(), topology.tiers(),
          topology.switches(),     topology.links(),  topology.storage_nodes()};
}

std::string node_name(const Setup& setup, NodeId node) { return setup.topology->name(node); }

}  // namespace weft::sim
