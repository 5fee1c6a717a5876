#include "sim/flow/fabric/link_table.h"

#include <bit>

#include "network/topology/clos.h"

namespace weft::flow {

LinkId LinkTable::add(std::uint64_t key, Rate each, std::uint32_t width, Place place) {
  places_.push_back(place);
  rates_.push_back(each * width);
  widths_.push_back(width);
  return ids_[key] = LinkId{static_cast<std::uint32_t>(rates_.size() - 1)};
}

std::optional<LinkId> LinkTable::link_from(NodeId node, PortIndex port) {
  if (!has_bundles()) {
    const std::uint64_t key = std::uint64_t{port} << 32 | index_of(node);
    const auto found = ids_.find(key);
    if (found != ids_.end()) return found->second;
    const topology::Cable cable = topology_.cable(node, port);
    if (topology_.is_nic(node)) return add(key, cable.rate, 1, Place::kFromNic);
    return add(key, cable.rate, 1, topology_.is_nic(cable.peer) ? Place::kToNic : Place::kBetweenSwitches);
  }
  const NodeId peer = topology_.cable(node, port).peer;
  const Way way = topology_.level(node) < topology_.level(peer) ? Way::kUp : Way::kDown;
  const NodeId lower = way == Way::kUp ? node : peer;
  const PortIndex plane = topology_.plane_of(way == Way::kUp ? peer : node);
  if ((allowed_planes_ & plane_bit(plane)) == 0) return std::nullopt;
  const std::uint32_t number =
      topology_.is_nic(lower) ? index_of(lower) : topology_.as_clos()->place_of(lower).pod;
  return bundle_above(topology_.level(lower), number, way, plane);
}

LinkId LinkTable::bundle(std::uint32_t level, GpuId below, Way way, PortIndex plane) {
  const topology::Clos& clos = *topology_.as_clos();
  return bundle_above(level, level == 0 ? index_of(below) : clos.pod_of(clos.address_of(below), level - 1),
                      way, plane);
}

LinkId LinkTable::bundle_above(std::uint32_t level, std::uint32_t number, Way way, PortIndex plane) {
  const bool has_all_planes = spread_ == Spread::kOverPlanes;
  const std::uint64_t kind =
      (std::uint64_t{level} * 2 + index_of(way)) * kMaxPlanes + (has_all_planes ? 0 : plane);
  const std::uint64_t key = kind << 32 | number;
  if (const auto found = ids_.find(key); found != ids_.end()) return found->second;
  const topology::Clos& clos = *topology_.as_clos();
  const auto planes = static_cast<std::uint32_t>(has_all_planes ? std::popcount(allowed_planes_) : 1);
  if (level == 0)
    return add(key, clos.cable(NodeId{number}, 0).rate, planes,
               way == Way::kUp ? Place::kFromNic : Place::kToNic);
  return add(key, clos.shape().tiers[level].link_rate,
             clos.pod_width(level - 1) * clos.up_ports(level - 1) * planes, Place::kBetweenSwitches);
}

}  // namespace weft::flow
