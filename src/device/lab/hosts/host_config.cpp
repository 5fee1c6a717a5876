#include "device/lab/hosts/host_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "device/lab/addresses.h"
#include "network/wire/fabric_addresses.h"

namespace weft::lab {
namespace {

// Far above a host's own interfaces: Linux reports a veth's carrier at once only if its ends' numbers differ.
constexpr int kFirstCable = 1000;
constexpr PortIndex kFirstPlaneTable = 100;
// The shaper's timer may be this late without the link going idle.
constexpr Time kShaperBurst = Time::ms(4);
// No host fills such a link, and tc counts a burst in 32 bits.
constexpr Rate kFastestShaped = Rate::gbps(10);

// IPv6 takes a route over several interfaces only with a gateway. Nothing asks for its MAC address.
std::string next_hop(wire::IpVersion version, PortIndex port) {
  return (version == wire::IpVersion::kV6 ? "via fe80::1 dev " : "dev ") + interface_name(port);
}

std::string routes_to(const Plan& plan, const Host& host, const Host& peer, wire::IpVersion version) {
  const PlaneMask ways = plan.setup.topology->ports_towards(host.gpu, peer.gpu);
  if (ways == 0) return {};
  std::string any_plane;
  for (PortIndex port = 0; port < host.ports; ++port) {
    if ((ways & plane_bit(port)) != 0) any_plane += " nexthop " + next_hop(version, port);
  }
  const auto by_any_plane = [&](std::optional<PortIndex> plane) {
    return fmt::format("route add {} src {}{}\n", host_address_text(peer.address, version, plane),
                       host_address_text(host.address, version), any_plane);
  };
  std::string batch = by_any_plane(std::nullopt);
  for (PortIndex plane = 0; plane < peer.ports; ++plane) {
    batch += (ways & plane_bit(plane)) == 0
                 ? by_any_plane(plane)
                 : fmt::format("route add {} src {} {}\n", host_address_text(peer.address, version, plane),
                               host_address_text(host.address, version, plane), next_hop(version, plane));
  }
  return batch;
}

}  // namespace

int cable_index(HostPort port) {
  return kFirstCable + static_cast<int>(index_of(port.host) * kMaxPlanes + port.port);
}

HostPort port_of_cable(int index) {
  const auto number = static_cast<std::uint32_t>(index - kFirstCable);
  return {HostIndex{number / kMaxPlanes}, number % kMaxPlanes};
}

std::string cable_name(HostPort port) { return fmt::format("cable{}", cable_index(port)); }

std::string cable_batch(const Plan& plan, HostIndex host, const std::string& network) {
  std::string batch;
  for (PortIndex port = 0; port < plan.host(host).ports; ++port) {
    batch += fmt::format(
        "link add {0} index {1} mtu {2} up type veth peer name {3} index {4} mtu {2} address {5:02x} netns "
        "{6}\n",
        cable_name({host, port}), cable_index({host, port}), plan.interface_mtu, interface_name(port),
        port + 2, fmt::join(wire::mac_address(node_of(plan.host(host).gpu), port), ":"), network);
  }
  return batch;
}

std::string address_batch(const Plan& plan, const Host& host, wire::IpVersion version) {
  const bool v6 = version == wire::IpVersion::kV6;
  const std::string_view at_once = v6 ? " nodad" : "";
  std::string batch = fmt::format("link set lo up\naddress add {} dev lo{}\n",
                                  host_address_text(host.address, version), at_once);
  for (PortIndex port = 0; port < host.ports; ++port) {
    // What is sent from a plane's address stays in that plane, as MPTCP's subflows must.
    batch += fmt::format(
        "link set {0} arp off up\n"
        "address add {1} dev {0}{2}\n"
        "rule add from {1} table {3}\n"
        "route add default dev {0} table {3}\n",
        interface_name(port), host_address_text(host.address, version, port), at_once,
        kFirstPlaneTable + port);
  }
  // The kernel sees the software device's frames too, and must not answer them.
  if (v6)
    batch += fmt::format("route add blackhole {}/32\n", wire::address_text(wire::usid_address(UsidList())));
  for (const Host& peer : plan.hosts) {
    if (peer.gpu != host.gpu) batch += routes_to(plan, host, peer, version);
  }
  return batch;
}

std::string shaper_batch(const Plan& plan, const Host& host) {
  const Bytes frame(plan.interface_mtu + 64);
  std::string batch;
  for (PortIndex port = 0; port < host.ports; ++port) {
    const Rate rate = plan.port_rate(host, port);
    if (rate > kFastestShaped) continue;
    batch += fmt::format("qdisc add dev {} root tbf rate {}bit overhead {} burst {} limit {}\n",
                         interface_name(port), rate.in_bps(), kFramingBytes,
                         std::max(rate.bytes_in(kShaperBurst), frame * 2).count(), (frame * 2000).count());
  }
  return batch;
}

std::string hosts_file(const Plan& plan) {
  std::string text = "127.0.0.1 localhost\n::1 localhost\n";
  for (const Host& host : plan.hosts) {
    for (const wire::IpVersion version : kIpVersions) {
      text += fmt::format("{} {}\n", host_address_text(host.address, version), host.name);
      for (PortIndex port = 0; port < host.ports; ++port) {
        text += fmt::format("{} {}-p{}\n", host_address_text(host.address, version, port), host.name, port);
      }
    }
  }
  return text;
}

}  // namespace weft::lab
