// A switch's IP routes under a routing protocol.
//
// The switch stops using its own dead port soon, where it has another way. Every switch has routed round a
// dead link once the protocol has converged, which takes longer if no port noticed. A repair takes as long as
// the failure did, and an outage that is over before a delay has passed goes unnoticed by it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "network/topology/topology.h"

namespace weft::fabric {

struct RoutingDelays {
  Time local_repair;
  Time convergence;
  Time silent_convergence;
};

class DynamicRoutes {
 public:
  // `topology` and `faults` must outlive this object.
  DynamicRoutes(const topology::Topology& topology, const FaultPlan& faults, NodeId node,
                RoutingDelays delays);

  // Valid until the next call. Empty if there is no route.
  std::span<const std::uint16_t> next_hops(NicAddress destination, Time now) {
    if (now >= next_change_) [[unlikely]] {
      update(now);
    }
    const std::span<const std::uint16_t> ports = table_.next_hops(destination);
    return removed_ports_.empty() ? ports : without_removed(ports);
  }

 private:
  void update(Time now);
  void converge(Time now);
  std::span<const std::uint16_t> without_removed(std::span<const std::uint16_t> ports);

  Time next_change_;
  topology::RouteTable table_;
  std::vector<std::uint16_t> removed_ports_;  // in order
  std::vector<std::uint16_t> remaining_;
  std::vector<LinkKey> withdrawn_;  // in order
  Time next_convergence_;
  std::vector<std::pair<std::uint16_t, LinkCondition>> faulty_ports_;
  const topology::Topology* topology_;
  const FaultPlan* faults_;
  NodeId node_;
  RoutingDelays delays_;
};

}  // namespace weft::fabric
