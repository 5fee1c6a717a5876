#include "sim/study/operations/inventory.h"

#include "network/topology/topology.h"

namespace weft::study {

Inventory elements_used_by(JobId job, flow::Sites& sites) {
  const topology::Topology& topology = *sites.setup().topology;
  const flow::PartSet& used = sites.parts_of(job);
  // A switch's module is as fast as a NIC. A topology file does not tell which links share one.
  const PortIndex in_module = topology.as_clos() != nullptr ? topology.planes() : 1;
  Inventory inventory;
  for (std::uint32_t number = 0; number < topology.nodes(); ++number) {
    const NodeId node{number};
    const PortIndex ports = topology.ports(node);
    const PortIndex together = topology.is_nic(node) ? ports : in_module;
    bool is_used = false;
    for (PortIndex first = 0; first < ports; first += together) {
      const Element module{node, first, std::min(first + together, ports)};
      std::vector<fabric::LinkKey> links;
      for (PortIndex port = first; port < module.end; ++port) links.push_back({node, port});
      if (!flow::overlap(sites.parts().parts_of(links), used)) continue;
      is_used = true;
      const std::uint32_t upper =
          std::max(topology.level(node), topology.level(topology.cable(node, first).peer));
      (topology.is_nic(node) && ports > 1 ? inventory.nic_modules
                                          : inventory.modules[std::max(upper, 1U) - 1])
          .push_back(module);
    }
    if (is_used && !topology.is_nic(node))
      inventory.switches[topology.level(node) - 1].push_back({node, 0, ports});
  }
  return inventory;
}

}  // namespace weft::study
