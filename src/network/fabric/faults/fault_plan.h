// The scenario's faults, resolved to the links that they hit.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "network/fabric/faults/fault_spec.h"
#include "network/fabric/faults/link_condition.h"
#include "network/topology/topology.h"

namespace weft::fabric {

// A link, by the end with the lower node number.
struct LinkKey {
  NodeId node{};
  PortIndex port = 0;
  auto operator<=>(const LinkKey&) const = default;
};

LinkKey link_key(const topology::Topology& topology, NodeId node, PortIndex port);

struct ResolvedFault {
  FaultSpec spec;
  std::vector<LinkKey> links;         // in order
  std::vector<std::string> elements;  // the names by which results list the target
};

class FaultPlan {
 public:
  // Throws an InputError for a target that the fabric lacks.
  FaultPlan(std::span<const FaultSpec> specs, const topology::Topology& topology, std::uint64_t seed);

  const std::vector<ResolvedFault>& faults() const { return faults_; }
  // This plan must outlive the result.
  LinkCondition condition_of(LinkKey link) const;

  // The links that carry nothing at some time, in order.
  const std::vector<LinkKey>& failing_links() const { return failing_links_; }

  // After this, nothing changes but the flapping that goes on for good.
  Time last_change() const;
  Time longest_flap_period() const;

 private:
  struct Hit {
    LinkKey link;
    FaultIndex fault;
    auto operator<=>(const Hit&) const = default;
  };

  std::uint64_t seed_;
  std::vector<ResolvedFault> faults_;
  std::vector<LinkKey> failing_links_;
  std::vector<Hit> hits_;  // in order
};

}  // namespace weft::fabric
