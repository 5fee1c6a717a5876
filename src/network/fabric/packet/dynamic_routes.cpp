#include "network/fabric/packet/dynamic_routes.h"

#include <algorithm>

namespace weft::fabric {

DynamicRoutes::DynamicRoutes(const topology::Topology& topology, const FaultPlan& faults, NodeId node,
                             RoutingDelays delays)
    : table_(topology.routes(node)), topology_(&topology), faults_(&faults), node_(node), delays_(delays) {
  // No later fault is withdrawn sooner, so a short run never looks at the other switches' links.
  next_convergence_ = std::min(delays.convergence, delays.silent_convergence);
  if (faults.faults().empty()) return;
  if (std::ranges::any_of(faults.faults(), is_dead_from_start, &ResolvedFault::spec))
    next_convergence_ = Time();
  for (PortIndex port = 0; port < topology.ports(node); ++port) {
    LinkCondition condition = faults.condition_of(link_key(topology, node, port));
    if (!condition.always_healthy())
      faulty_ports_.emplace_back(static_cast<std::uint16_t>(port), std::move(condition));
  }
}

void DynamicRoutes::update(Time now) {
  if (now >= next_convergence_) converge(now);
  next_change_ = next_convergence_;
  removed_ports_.clear();
  for (const auto& [port, condition] : faulty_ports_) {
    const LinkCondition::DetectedOutage detected =
        condition.detected_outage(now, delays_.local_repair, Time::never());
    if (detected.dead) removed_ports_.push_back(port);
    next_change_ = std::min(next_change_, detected.until);
  }
}

void DynamicRoutes::converge(Time now) {
  next_convergence_ = Time::never();
  std::vector<LinkKey> dead;
  for (const LinkKey link : faults_->failing_links()) {
    const LinkCondition::DetectedOutage detected =
        faults_->condition_of(link).detected_outage(now, delays_.convergence, delays_.silent_convergence);
    if (detected.dead) dead.push_back(link);
    next_convergence_ = std::min(next_convergence_, detected.until);
  }
  if (dead == withdrawn_) return;
  withdrawn_ = std::move(dead);
  table_ = topology_->routes_without(node_, [this](NodeId node, PortIndex port) {
    return std::ranges::binary_search(withdrawn_, link_key(*topology_, node, port));
  });
}

std::span<const std::uint16_t> DynamicRoutes::without_removed(std::span<const std::uint16_t> ports) {
  remaining_.clear();
  std::ranges::copy_if(ports, std::back_inserter(remaining_), [this](std::uint16_t port) {
    return !std::ranges::binary_search(removed_ports_, port);
  });
  // With no other way the packet is lost either way, and on the link it is counted against its fault.
  return remaining_.empty() ? ports : std::span<const std::uint16_t>(remaining_);
}

}  // namespace weft::fabric
