// A Clos fabric whose wiring is computed rather than stored.
//
// A switch's down ports come first, by child and then by member of the bundle; its up ports follow likewise.
// The switch at position a of a pod of w has the parents a, a + w, a + 2w and so on in the pod above.
// Addresses run rail by rail. Each rail starts on a new leaf, so the last leaf of each may be part full.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "network/topology/clos_shape.h"
#include "network/topology/topology.h"

namespace weft::topology {

struct SwitchPlace {
  std::uint32_t plane = 0;
  std::uint32_t tier = 0;
  std::uint32_t pod = 0;
  std::uint32_t position = 0;  // among the pod's switches of this tier
};

class Clos final : public Topology {
 public:
  explicit Clos(ClosShape shape);

  std::uint32_t gpus() const override { return shape_.gpus; }
  std::uint32_t storage_nodes() const override { return shape_.storage_nodes; }
  std::uint32_t switches() const override { return switches_per_plane_ * shape_.planes; }
  std::uint32_t planes() const override { return shape_.planes; }
  std::uint32_t tiers() const override { return static_cast<std::uint32_t>(shape_.tiers.size()); }
  std::uint64_t links() const override;
  std::uint32_t ports(NodeId node) const override;
  Cable cable(NodeId node, PortIndex port) const override;
  std::vector<Cable> cables(NodeId node) const override;
  Time switch_delay(NodeId node) const override;
  std::uint32_t level(NodeId node) const override { return is_nic(node) ? 0 : place_of(node).tier + 1; }
  std::uint32_t plane_of(NodeId switch_node) const override { return place_of(switch_node).plane; }
  std::string name(NodeId node) const override;
  std::optional<NodeId> find(std::string_view name) const override;
  NicAddress address_of(GpuId gpu) const override {
    return NicAddress{index_of(gpu) % shape_.rails * rail_addresses_ + index_of(gpu) / shape_.rails};
  }
  RouteTable routes(NodeId switch_node) const override;
  // Paths still go up and then down: there are no detours.
  RouteTable routes_without(NodeId switch_node, const LinkIsDead& link_is_dead) const override;
  PlaneMask ports_towards(GpuId /*from*/, GpuId /*to*/) const override { return first_planes(planes()); }
  std::vector<Hop> longest_path() const override;
  PathFinder path_finder() const override;
  Rate host_link_rate() const override { return shape_.tiers.front().link_rate; }
  Rate nic_rate(GpuId gpu) const override { return link_rate_of(index_of(gpu)) * planes(); }
  Rate rate_between(GpuId a, GpuId b) const override { return std::min(nic_rate(a), nic_rate(b)); }
  const Clos* as_clos() const override { return this; }

  const ClosShape& shape() const { return shape_; }
  std::uint32_t switches_per_plane() const { return switches_per_plane_; }
  // In one plane.
  std::uint32_t switches_in(std::uint32_t tier) const { return tiers_[tier].pods * tiers_[tier].pod_width; }
  // The switches of `tier` in one of its pods.
  std::uint32_t pod_width(std::uint32_t tier) const { return tiers_[tier].pod_width; }
  std::uint32_t pod_of(NicAddress address, std::uint32_t tier) const {
    return index_of(address) / tiers_[tier].pod_addresses;
  }
  // The tier at which a path between two NICs turns round.
  std::uint32_t meeting_tier(NicAddress a, NicAddress b) const;

  SwitchPlace place_of(NodeId switch_node) const;
  NodeId node_at(const SwitchPlace& place) const;
  // The switch that is called p<plane>.t<tier>.<index>, if there is one.
  std::optional<NodeId> switch_at(std::uint32_t plane, std::uint32_t tier, std::uint32_t index) const;
  std::uint32_t down_ports(std::uint32_t tier, std::uint32_t pod) const;
  std::uint32_t up_ports(std::uint32_t tier) const;

 private:
  struct TierLayout {
    std::uint32_t pods = 0;
    std::uint32_t pod_width = 0;
    std::uint32_t pod_addresses = 0;
    std::uint32_t first_switch = 0;  // within a plane
  };

  std::uint32_t addresses() const { return shape_.rails * rail_addresses_; }
  // The number of the GPU at an address, which is gpus() or more where there is none.
  std::uint32_t gpu_at(std::uint32_t address) const {
    return address % rail_addresses_ * shape_.rails + address / rail_addresses_;
  }
  Rate link_rate_of(std::uint32_t gpu) const;
  std::vector<Hop> path_turning_at(std::uint32_t top) const;
  Cable uplink(const SwitchPlace& place, std::uint32_t number) const;
  Cable downlink(const SwitchPlace& place, PortIndex port) const;

  ClosShape shape_;
  std::uint32_t rail_addresses_;
  std::vector<TierLayout> tiers_;
  std::uint32_t switches_per_plane_ = 0;
};

}  // namespace weft::topology
