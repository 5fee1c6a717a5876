// How a NIC addresses its packets, for the way in which the fabric forwards them.
#pragma once

#include <optional>

#include "core/path_template.h"
#include "network/topology/srv6_plan.h"
#include "network/topology/structured_plan.h"
#include "sim/scenario/scenario.h"

namespace weft::sim {

// One end's way to the other.
struct Route {
  PathSet paths;
  std::uint32_t encapsulation = 0;  // link time in bytes, besides what follows the UDP header
  PlaneMask ports = 0;              // of this end, that lead to the other
};

class Addressing {
 public:
  Addressing(const Scenario& scenario, const topology::Topology& topology);
  Addressing(const Addressing&) = delete;
  Addressing& operator=(const Addressing&) = delete;

  Route route(GpuId from, GpuId to) const;
  // Route::ports alone.
  PlaneMask ports(GpuId from, GpuId to) const { return topology_->ports_towards(from, to); }
  // Whether an EV names the same links in both directions.
  bool mirrored() const { return srv6_ || structured_; }
  // On the longest path, which may need an SRH.
  std::uint32_t largest_encapsulation() const;
  std::uint32_t smallest_encapsulation() const { return encapsulation(srv6_ ? 1 : 0); }

  const std::optional<topology::Srv6Plan>& srv6() const { return srv6_; }
  const std::optional<topology::StructuredPlan>& structured() const { return structured_; }

 private:
  std::uint32_t encapsulation(unsigned usids) const;

  const topology::Topology* topology_;
  IpVersion ip_;
  bool always_srh_;
  std::optional<topology::Srv6Plan> srv6_;
  std::optional<topology::StructuredPlan> structured_;
  PathTemplate hashed_{.paths = Ev::kMaxPaths};  // every EV may be a path of its own
};

}  // namespace weft::sim
