#include "network/topology/topology.h"
#include "core/text/text.h"

#include <bit>

namespace weft::topology {

Time round_trip_over(std::span<const Hop> path, Bytes packet, Bytes acknowledgement) {
  Time total;
  for (const Hop& hop : path) total += hop.delay * 2 + hop.rate.time_for(packet + acknowledgement);
  return total;
}

std::vector<Cable> Topology::cables(NodeId node) const {
  std::vector<Cable> all(ports(node));
  for (PortIndex port = 0; port < all.size(); ++port) all[port] = cable(node, port);
  return all;
}

std::vector<NodeId> Topology::find_all(std::string_view name) const {
  const std::span<const std::string> servers = server_names();
  std::vector<NodeId> found;
  for (std::uint32_t gpu = 0; !servers.empty() && gpu < gpus(); ++gpu) {
    if (equal_ignoring_case(servers[gpu / (gpus() / servers.size())], name)) found.push_back(NodeId{gpu});
  }
  if (const std::optional<NodeId> node = find(name); node && found.empty()) found.push_back(*node);
  return found;
}

std::vector<PortIndex> Topology::ports_between(NodeId node, NodeId peer) const {
  std::vector<PortIndex> found;
  for (PortIndex port = 0; port < ports(node); ++port) {
    if (cable(node, port).peer == peer) found.push_back(port);
  }
  return found;
}

Rate Topology::nic_rate(GpuId gpu) const {
  Rate sum;
  for (PortIndex port = 0; port < ports(node_of(gpu)); ++port) sum += cable(node_of(gpu), port).rate;
  return sum;
}

Rate Topology::rate_between(GpuId a, GpuId b) const {
  const auto towards = [&](GpuId from, GpuId to) {
    Rate sum;
    for (PlaneMask left = ports_towards(from, to); left != 0; left &= left - 1) {
      sum += cable(node_of(from), static_cast<PortIndex>(std::countr_zero(left))).rate;
    }
    return sum;
  };
  return std::min(towards(a, b), towards(b, a));
}

}  // namespace weft::topology
