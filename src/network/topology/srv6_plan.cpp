#include "network/topology/srv6_plan.h"

#include <algorithm>

#include "core/random.h"

namespace weft::topology {
namespace {

constexpr std::uint32_t kSwitchUsids = Srv6Plan::kFirstNicUsid - Srv6Plan::kFirstSwitchUsid;

Usid usid(std::uint32_t value) { return static_cast<Usid>(value); }

}  // namespace

Srv6Plan::Srv6Plan(const Clos& clos)
    : clos_(&clos),
      names_links_(
          clos.switches_per_plane() > kSwitchUsids ||
          std::ranges::any_of(clos.shape().tiers, [](const ClosTier& tier) { return tier.bundle > 1; })),
      plane_stride_(clos.switches() <= kSwitchUsids ? clos.switches_per_plane() : 0) {
  for (std::uint32_t top = 0; top < clos.tiers(); ++top) templates_.push_back(make_template(top));
}

std::uint32_t Srv6Plan::switch_usid(const SwitchPlace& place) const {
  const NodeId in_first_plane = clos_->node_at({0, place.tier, place.pod, place.position});
  return kFirstSwitchUsid + place.plane * plane_stride_ + index_of(in_first_plane) - clos_->gpus();
}

Usid Srv6Plan::nic_usid(GpuId gpu) const {
  return usid(kFirstNicUsid + index_of(clos_->address_of(gpu)) % clos_->shape().tiers.front().children);
}

Srv6Table Srv6Plan::table(NodeId switch_node) const {
  if (names_links_)
    return {std::nullopt, {Srv6Table::Run{usid(kFirstLinkUsid), 1, clos_->ports(switch_node), 0}}};

  const SwitchPlace place = clos_->place_of(switch_node);
  const std::uint32_t down = clos_->down_ports(place.tier, place.pod);
  const auto neighbour = [&](PortIndex port) {
    return usid(switch_usid(clos_->place_of(clos_->cable(switch_node, port).peer)));
  };
  Srv6Table table{usid(switch_usid(place)), {}};
  if (place.tier == 0) {
    table.runs[0] = {usid(kFirstNicUsid), 1, down, 0};
  } else {
    table.runs[0] = {neighbour(0), clos_->pod_width(place.tier - 1), down, 0};
  }
  if (const std::uint32_t up = clos_->up_ports(place.tier); up > 0) {
    table.runs[1] = {neighbour(down), clos_->pod_width(place.tier), up, down};
  }
  return table;
}

// Position t of a list is the switch of tier t on the way up, and position 2 top - t the one on the way down.
PathTemplate Srv6Plan::make_template(std::uint32_t top) const {
  PathTemplate result;
  const auto add_digit = [&](const PathTemplate::Digit& digit) {
    if (digit.radix > 1) result.digits.push_back(digit);
    result.paths *= digit.radix;
  };
  for (std::uint32_t tier = 1; tier <= top; ++tier) {
    const ClosTier& shape = clos_->shape().tiers[tier];
    PathTemplate::Digit parent{shape.width, {}};
    PathTemplate::Digit member{shape.bundle, {}};
    if (names_links_) {
      parent.step.add(tier - 1, shape.bundle);
      member.step.add(tier - 1, 1);
      member.step.add(2 * top - tier, 1);
    } else {
      for (std::uint32_t position = tier; position <= 2 * top - tier; ++position) {
        parent.step.add(position, clos_->pod_width(tier - 1));
      }
    }
    // Neighbouring path numbers differ in the switch first, so that a run of them is spread over switches.
    add_digit(parent);
    add_digit(member);
  }
  if (!names_links_) {
    for (std::uint32_t position = 0; position <= 2 * top; ++position)
      result.plane_step.add(position, plane_stride_);
  }
  return result;
}

PathSet Srv6Plan::paths(GpuId from, GpuId to) const {
  const NicAddress source = clos_->address_of(from);
  const NicAddress destination = clos_->address_of(to);
  const std::uint32_t top = clos_->meeting_tier(source, destination);
  UsidList base;
  for (std::uint32_t tier = 0; tier < top; ++tier) {
    const std::uint32_t pod = clos_->pod_of(source, tier);
    base.add(tier,
             names_links_ ? kFirstLinkUsid + clos_->down_ports(tier, pod) : switch_usid({0, tier, pod, 0}));
  }
  for (std::uint32_t tier = 0; tier <= top; ++tier) {
    const ClosTier& shape = clos_->shape().tiers[tier];
    const std::uint32_t child = tier == 0 ? index_of(destination) : clos_->pod_of(destination, tier - 1);
    base.add(2 * top - tier, names_links_ ? kFirstLinkUsid + child % shape.children * shape.bundle
                                          : switch_usid({0, tier, clos_->pod_of(destination, tier), 0}));
  }
  base.add(2 * top + 1, index_of(nic_usid(to)));
  return {templates_[top], base, first_path_between(from, to, templates_[top].paths)};
}

}  // namespace weft::topology
