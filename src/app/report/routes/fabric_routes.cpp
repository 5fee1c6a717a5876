#include "app/report/routes/fabric_routes.h"

#include <fmt/core.h>

#include <ostream>

#include "network/wire/fabric_addresses.h"

namespace weft::report {
namespace {

std::string usid_text(std::optional<Usid> usid) {
  return usid ? fmt::format("{:#06x}", index_of(*usid)) : "";
}

std::string with_link_length(const std::string& address) {
  return fmt::format("{}/{}", address, wire::kLinkPrefixLength);
}

}  // namespace

std::string FabricRoutes::port_address(NodeId node, PortIndex port) const {
  const topology::Cable cable = clos_->cable(node, port);
  return wire::address_text(clos_->level(node) > clos_->level(cable.peer)
                                ? wire::link_address(node, port, wire::LinkEnd::kUpper)
                                : wire::link_address(cable.peer, cable.peer_port, wire::LinkEnd::kLower));
}

SwitchRoutes FabricRoutes::of(NodeId switch_node) const {
  const topology::Srv6Table table = plan_.table(switch_node);
  SwitchRoutes result{clos_->name(switch_node), table.own, {}};
  for (const topology::Srv6Table::Run& run : table.runs) {
    for (std::uint32_t member = 0; member < run.count; ++member) {
      const auto usid = static_cast<Usid>(index_of(run.first) + member * run.stride);
      const PortIndex port = table.look_up(usid);
      const topology::Cable cable = clos_->cable(switch_node, port);
      result.routes.push_back({port, usid, with_link_length(port_address(switch_node, port)),
                               port_address(cable.peer, cable.peer_port), clos_->name(cable.peer)});
    }
  }
  return result;
}

void FabricRoutes::write_addresses(std::ostream& out, const std::vector<NodeId>& nodes) const {
  out << "node,node_usid,node_address,port,port_usid,port_address,peer,peer_port\n";
  for (const NodeId node : nodes) {
    std::optional<Usid> node_usid;
    std::string node_address;
    std::vector<std::optional<Usid>> port_usids(clos_->ports(node));
    if (clos_->is_nic(node)) {
      const GpuId gpu{index_of(node)};
      node_usid = plan_.nic_usid(gpu);
      node_address = wire::address_text(wire::nic_address(clos_->address_of(gpu)));
    } else if (node_usid = plan_.table(node).own; !node_usid) {
      for (const PortRoute& route : of(node).routes) port_usids[route.port] = route.usid;
    }
    for (PortIndex port = 0; port < port_usids.size(); ++port) {
      const topology::Cable cable = clos_->cable(node, port);
      out << fmt::format("{},{},{},{},{},{},{},{}\n", clos_->name(node), usid_text(node_usid), node_address,
                         port, usid_text(port_usids[port]), with_link_length(port_address(node, port)),
                         clos_->name(cable.peer), cable.peer_port);
    }
  }
}

}  // namespace weft::report
