#include "network/topology/clos.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/text/number_text.h"
#include "network/topology/settings.h"

namespace weft::topology {
namespace {

constexpr std::uint64_t kMaxSwitchesPerPlane = 1U << 20;

// Takes `prefix` and the number after it off the front of `text`.
std::optional<std::uint32_t> take_numbered(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::string_view rest = text.substr(prefix.size());
  const auto number = take_number<std::uint32_t>(rest);
  if (number) text = rest;
  return number;
}

std::vector<std::uint16_t> port_range(std::uint32_t first, std::uint32_t count) {
  std::vector<std::uint16_t> ports(count);
  std::iota(ports.begin(), ports.end(), static_cast<std::uint16_t>(first));
  return ports;
}

}  // namespace

Clos::Clos(ClosShape shape)
    : shape_(std::move(shape)), rail_addresses_(leaves_per_rail(shape_) * shape_.tiers.front().children) {
  std::uint32_t pods = addresses();
  std::uint64_t width = 1;
  std::uint64_t span = 1;
  for (const ClosTier& tier : shape_.tiers) {
    pods = divide_up(pods, tier.children);
    width *= tier.width;
    span = std::min<std::uint64_t>(span * tier.children, std::uint64_t{kMaxGpus} * 2);
    if (switches_per_plane_ + pods * width > kMaxSwitchesPerPlane) {
      throw SettingError({"fabric.file", "fabric.tiers", "fabric.leaf_up", "cluster.gpus"},
                         fmt::format("a plane would have more than {} switches", kMaxSwitchesPerPlane));
    }
    tiers_.push_back(
        {pods, static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(span), switches_per_plane_});
    switches_per_plane_ += pods * static_cast<std::uint32_t>(width);
  }
  ensure(pods == 1, "the top tier of a Clos is one pod");
  for (std::uint32_t tier = 0; tier < tiers_.size(); ++tier) {
    if (down_ports(tier, 0) + up_ports(tier) > kMaxSwitchPorts) {
      throw SettingError(
          {"fabric.file", "fabric.switch_capacity"},
          fmt::format("a switch of tier {} would have more than {} ports", tier, kMaxSwitchPorts));
    }
  }
}

std::uint64_t Clos::links() const {
  std::uint64_t per_plane = shape_.gpus;
  for (std::uint32_t tier = 0; tier < tiers(); ++tier) {
    per_plane += std::uint64_t{switches_in(tier)} * up_ports(tier);
  }
  return per_plane * shape_.planes;
}

std::uint32_t Clos::down_ports(std::uint32_t tier, std::uint32_t pod) const {
  const ClosTier& shape = shape_.tiers[tier];
  if (tier > 0) return std::min(shape.children, tiers_[tier - 1].pods - pod * shape.children) * shape.bundle;
  const std::uint32_t first = std::min(gpu_at(pod * shape.children), shape_.gpus);
  return std::min(shape.children, divide_up(shape_.gpus - first, shape_.rails));
}

std::uint32_t Clos::up_ports(std::uint32_t tier) const {
  if (tier + 1 == shape_.tiers.size()) return 0;
  return shape_.tiers[tier + 1].width * shape_.tiers[tier + 1].bundle;
}

std::uint32_t Clos::ports(NodeId node) const {
  if (is_nic(node)) return shape_.planes;
  const SwitchPlace place = place_of(node);
  return down_ports(place.tier, place.pod) + up_ports(place.tier);
}

SwitchPlace Clos::place_of(NodeId switch_node) const {
  const std::uint32_t number = index_of(switch_node) - shape_.gpus;
  const std::uint32_t in_plane = number % switches_per_plane_;
  std::uint32_t tier = tiers() - 1;
  while (in_plane < tiers_[tier].first_switch) --tier;
  const std::uint32_t index = in_plane - tiers_[tier].first_switch;
  return {number / switches_per_plane_, tier, index / pod_width(tier), index % pod_width(tier)};
}

NodeId Clos::node_at(const SwitchPlace& place) const {
  return NodeId{shape_.gpus + place.plane * switches_per_plane_ + tiers_[place.tier].first_switch +
                place.pod * pod_width(place.tier) + place.position};
}

std::optional<NodeId> Clos::switch_at(std::uint32_t plane, std::uint32_t tier, std::uint32_t index) const {
  if (plane >= planes() || tier >= tiers() || index >= switches_in(tier)) return std::nullopt;
  return node_at({plane, tier, index / pod_width(tier), index % pod_width(tier)});
}

Cable Clos::cable(NodeId node, PortIndex port) const {
  if (is_nic(node)) {
    const ClosTier& leaves = shape_.tiers.front();
    const NicAddress address = address_of(GpuId{index_of(node)});
    return {node_at({port, 0, pod_of(address, 0), 0}), index_of(address) % leaves.children,
            link_rate_of(index_of(node)), leaves.link_delay};
  }
  const SwitchPlace place = place_of(node);
  const std::uint32_t down = down_ports(place.tier, place.pod);
  return port < down ? downlink(place, port) : uplink(place, port - down);
}

[[gnu::flatten]] std::vector<Cable> Clos::cables(NodeId node) const {
  if (is_nic(node)) {
    std::vector<Cable> all(planes(), cable(node, 0));
    for (PortIndex port = 1; port < all.size(); ++port)
      all[port].peer = NodeId{index_of(all[0].peer) + port * switches_per_plane_};
    return all;
  }
  const SwitchPlace place = place_of(node);
  const std::uint32_t down = down_ports(place.tier, place.pod);
  std::vector<Cable> all(down + up_ports(place.tier));
  for (PortIndex port = 0; port < down; ++port) all[port] = downlink(place, port);
  for (PortIndex port = down; port < all.size(); ++port) all[port] = uplink(place, port - down);
  return all;
}

Rate Clos::link_rate_of(std::uint32_t gpu) const {
  const std::vector<Rate>& rates = shape_.host_rates;
  return rates.empty() ? shape_.tiers.front().link_rate : rates[gpu % rates.size()] / shape_.planes;
}

Cable Clos::uplink(const SwitchPlace& place, std::uint32_t number) const {
  const ClosTier& above = shape_.tiers[place.tier + 1];
  const SwitchPlace parent{place.plane, place.tier + 1, place.pod / above.children,
                           place.position + pod_width(place.tier) * (number / above.bundle)};
  return {node_at(parent), place.pod % above.children * above.bundle + number % above.bundle, above.link_rate,
          above.link_delay};
}

Cable Clos::downlink(const SwitchPlace& place, PortIndex port) const {
  const ClosTier& own = shape_.tiers[place.tier];
  const std::uint32_t child = place.pod * own.children + port / own.bundle;
  if (place.tier == 0)
    return {NodeId{gpu_at(child)}, place.plane, link_rate_of(gpu_at(child)), own.link_delay};
  const std::uint32_t tier = place.tier - 1;
  const std::uint32_t parent_number = place.position / pod_width(tier);
  return {node_at({place.plane, tier, child, place.position % pod_width(tier)}),
          down_ports(tier, child) + parent_number * own.bundle + port % own.bundle, own.link_rate,
          own.link_delay};
}

Time Clos::switch_delay(NodeId node) const {
  return is_nic(node) ? Time() : shape_.tiers[place_of(node).tier].switch_delay;
}

std::string Clos::name(NodeId node) const {
  if (index_of(node) < compute_gpus()) return fmt::format("h{}", index_of(node));
  if (is_nic(node)) return fmt::format("s{}", index_of(node) - compute_gpus());
  const SwitchPlace place = place_of(node);
  return fmt::format("p{}.t{}.{}", place.plane, place.tier,
                     place.pod * pod_width(place.tier) + place.position);
}

std::optional<NodeId> Clos::find(std::string_view name) const {
  if (const auto gpu = take_numbered(name, "h")) {
    return name.empty() && *gpu < compute_gpus() ? std::optional(NodeId{*gpu}) : std::nullopt;
  }
  if (const auto number = take_numbered(name, "s")) {
    return name.empty() && *number < storage_nodes() ? std::optional(node_of(storage_node(*number)))
                                                     : std::nullopt;
  }
  const auto plane = take_numbered(name, "p");
  const auto tier = take_numbered(name, ".t");
  const auto index = take_numbered(name, ".");
  if (!plane || !tier || !index || !name.empty()) return std::nullopt;
  return switch_at(*plane, *tier, *index);
}

std::uint32_t Clos::meeting_tier(NicAddress a, NicAddress b) const {
  std::uint32_t tier = 0;
  while (pod_of(a, tier) != pod_of(b, tier)) ++tier;
  return tier;
}

RouteTable Clos::routes(NodeId switch_node) const {
  const SwitchPlace place = place_of(switch_node);
  const std::uint32_t bundle = shape_.tiers[place.tier].bundle;
  const std::uint32_t down = down_ports(place.tier, place.pod);
  RouteTable table(NicAddress{place.pod * tiers_[place.tier].pod_addresses},
                   place.tier == 0 ? 1 : tiers_[place.tier - 1].pod_addresses);
  const std::vector<std::uint16_t> all = port_range(0, down + up_ports(place.tier));
  for (std::uint32_t port = 0; port < down; port += bundle)
    table.add_block(std::span(all).subspan(port, bundle));
  table.set_default(std::span(all).subspan(down));
  return table;
}

std::vector<Hop> Clos::longest_path() const {
  std::uint32_t top = 0;
  while (tiers_[top].pods > 1) ++top;
  return path_turning_at(top);
}

PathFinder Clos::path_finder() const {
  return [this](GpuId from, GpuId to) {
    std::vector<Hop> path = path_turning_at(meeting_tier(address_of(from), address_of(to)));
    path.front().rate = link_rate_of(index_of(from));
    path.back().rate = link_rate_of(index_of(to));
    return path;
  };
}

std::vector<Hop> Clos::path_turning_at(std::uint32_t top) const {
  std::vector<Hop> path;
  for (std::uint32_t tier = 0; tier <= top; ++tier) {
    const ClosTier& up = shape_.tiers[tier];
    path.push_back({up.link_rate, up.link_delay + up.switch_delay});
  }
  for (std::uint32_t tier = top + 1; tier-- > 0;) {
    const ClosTier& down = shape_.tiers[tier];
    path.push_back(
        {down.link_rate, down.link_delay + (tier == 0 ? Time() : shape_.tiers[tier - 1].switch_delay)});
  }
  return path;
}

}  // namespace weft::topology
