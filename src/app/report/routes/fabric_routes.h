// The simulator's SRv6 tables, with the names and addresses that a real switch needs beside them.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "network/topology/srv6_plan.h"

namespace weft::report {

// One entry of a switch's table.
struct PortRoute {
  PortIndex port = 0;
  Usid usid{};          // the neighbour's (uN), or the port's own (uA)
  std::string address;  // of the port, with its prefix length
  std::string next_hop;
  std::string peer;
};

struct SwitchRoutes {
  std::string name;
  std::optional<Usid> own;  // a uN SID; without one, each route is a uA SID
  std::vector<PortRoute> routes;
};

class FabricRoutes {
 public:
  explicit FabricRoutes(const topology::Clos& clos) : clos_(&clos), plan_(clos) {}

  SwitchRoutes of(NodeId switch_node) const;

  // The address plan as CSV: a row for each port of these nodes, NICs or switches.
  void write_addresses(std::ostream& out, const std::vector<NodeId>& nodes) const;

 private:
  std::string port_address(NodeId node, PortIndex port) const;

  const topology::Clos* clos_;
  topology::Srv6Plan plan_;
};

}  // namespace weft::report
