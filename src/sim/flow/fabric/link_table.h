// Numbers the links that traffic shares. Where a Clos sprays, all the links above a NIC, a leaf or a pod
// count as one bundle in each direction.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "network/topology/topology.h"
#include "sim/flow/fabric/fair_rates.h"

namespace weft::flow {

// Where a connection's packets go.
enum class Spread : std::uint8_t {
  kByHeader,    // each QP or EV has one path
  kInPlane,     // each QP has one plane, and the switches spray
  kOverPlanes,  // everywhere
};

class LinkTable {
 public:
  enum class Place : std::uint8_t { kFromNic, kBetweenSwitches, kToNic };
  enum class Way : std::uint8_t { kUp, kDown };

  LinkTable(const topology::Topology& topology, Spread spread, PlaneMask allowed_planes)
      : topology_(topology), spread_(spread), allowed_planes_(allowed_planes) {}

  Spread spread() const { return spread_; }
  PlaneMask allowed_planes() const { return allowed_planes_; }
  bool has_bundles() const { return spread_ != Spread::kByHeader && topology_.as_clos() != nullptr; }

  // The link that leaves this port, or its bundle. Empty for a bundled link of a plane that is denied.
  std::optional<LinkId> link_from(NodeId node, PortIndex port);
  // Level 0 is a NIC's ports, and level n the links above its pod of tier n - 1.
  LinkId bundle(std::uint32_t level, GpuId below, Way way, PortIndex plane);

  // By link, of those that have been named so far.
  const std::vector<Rate>& rates() const { return rates_; }
  Place place_of(LinkId link) const { return places_[index_of(link)]; }
  // The links in a bundle.
  std::uint32_t width(LinkId link) const { return widths_[index_of(link)]; }

 private:
  // `number` is that of the GPU at level 0, and else that of the pod.
  LinkId bundle_above(std::uint32_t level, std::uint32_t number, Way way, PortIndex plane);
  LinkId add(std::uint64_t key, Rate each, std::uint32_t width, Place place);

  const topology::Topology& topology_;
  Spread spread_;
  PlaneMask allowed_planes_;
  std::unordered_map<std::uint64_t, LinkId> ids_;
  std::vector<Rate> rates_;
  std::vector<std::uint32_t> widths_;
  std::vector<Place> places_;
};

}  // namespace weft::flow
