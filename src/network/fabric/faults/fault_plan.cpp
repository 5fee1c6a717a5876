#include "network/fabric/faults/fault_plan.h"

#include <algorithm>

#include "core/random.h"
#include "network/fabric/faults/fault_targets.h"

namespace weft::fabric {

LinkKey link_key(const topology::Topology& topology, NodeId node, PortIndex port) {
  const topology::Cable cable = topology.cable(node, port);
  return std::min(LinkKey{node, port}, LinkKey{cable.peer, cable.peer_port});
}

FaultPlan::FaultPlan(std::span<const FaultSpec> specs, const topology::Topology& topology, std::uint64_t seed)
    : seed_(seed) {
  for (std::uint32_t index = 0; index < specs.size(); ++index) {
    faults_.push_back(resolve_fault(specs[index], topology, Random(seed, Stream::kFaultChoice, index)));
    for (const LinkKey link : faults_.back().links) hits_.push_back({link, FaultIndex{index}});
  }
  std::ranges::sort(hits_);
  for (const Hit& hit : hits_) {
    const bool listed = !failing_links_.empty() && failing_links_.back() == hit.link;
    if (!listed && causes_outage(faults_[index_of(hit.fault)].spec.kind)) failing_links_.push_back(hit.link);
  }
}

LinkCondition FaultPlan::condition_of(LinkKey link) const {
  LinkCondition condition;
  for (const Hit& hit : std::ranges::equal_range(hits_, link, {}, &Hit::link)) {
    const ResolvedFault& fault = faults_[index_of(hit.fault)];
    Time phase;
    // A link that flaps alone first goes down at the time given.
    if (fault.spec.kind == FaultKind::kFlap && fault.links.size() > 1) {
      const std::uint64_t key = stream_key(seed_, Stream::kFaultChoice, index_of(hit.fault));
      phase = fault.spec.every.scaled(bits_to_unit(mix(mix(key, index_of(link.node)), link.port)));
    }
    condition.add({hit.fault, &fault.spec, phase});
  }
  return condition;
}

Time FaultPlan::last_change() const {
  Time last;
  for (const ResolvedFault& fault : faults_) last = std::max(last, fault.spec.until.value_or(fault.spec.at));
  return last;
}

Time FaultPlan::longest_flap_period() const {
  Time longest;
  for (const ResolvedFault& fault : faults_) {
    if (fault.spec.kind == FaultKind::kFlap) longest = std::max(longest, fault.spec.every);
  }
  return longest;
}

}  // namespace weft::fabric
