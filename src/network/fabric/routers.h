// The ways in which a switch picks a port from a packet's header alone. Each returns a port or kNoRoute.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "core/packet.h"
#include "core/random.h"
#include "network/topology/route_table.h"
#include "network/topology/srv6_table.h"
#include "network/topology/structured_plan.h"

namespace weft::fabric {

struct Srv6Router {
  topology::Srv6Table table;

  PortIndex route(Packet& packet) const { return table.forward(packet.usids); }
};

struct StructuredRouter {
  topology::RouteTable routes;
  topology::StructuredPlan::Field above;  // for the links to the next tier
  topology::StructuredPlan::Field below;

  PortIndex route(const Packet& packet) const {
    const IpHeader ip = packet.ip();
    const auto ports = routes.next_hops(ip.destination);
    if (ports.empty()) return kNoRoute;
    const auto& field = routes.uses_default(ip.destination) ? above : below;
    return ports[field.read(ip.structured_ev) % ports.size()];
  }
};

// A hash of the addresses and the UDP source port. It is not linear, so different salts decide independently.
inline std::uint64_t flow_hash(const Packet& packet, std::uint64_t salt) {
  const IpHeader ip = packet.ip();
  const std::uint64_t ends =
      std::uint64_t{index_of(ip.source)} << 40 | std::uint64_t{index_of(ip.destination)} << 16;
  return mix((ends | packet.entropy) ^ salt);
}

struct EcmpRouter {
  topology::RouteTable routes;
  std::uint64_t salt = 0;

  PortIndex route(const Packet& packet) const {
    return pick(routes.next_hops(packet.ip().destination), packet);
  }
  PortIndex pick(std::span<const std::uint16_t> ports, const Packet& packet) const {
    if (ports.size() <= 1) return ports.empty() ? kNoRoute : ports.front();
    return ports[bits_below(flow_hash(packet, salt), static_cast<std::uint32_t>(ports.size()))];
  }
};

using AnyRouter = std::variant<Srv6Router, StructuredRouter, EcmpRouter>;

}  // namespace weft::fabric
