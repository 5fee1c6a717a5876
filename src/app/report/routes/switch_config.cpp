#include "app/report/routes/switch_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "network/wire/fabric_addresses.h"

namespace weft::report {
namespace {

// FRR and SONiC file every SID under a locator. A switch with only uA SIDs gets one that no path uses.
constexpr Usid kUnusedLocator{topology::Srv6Plan::kFirstSwitchUsid};

std::string address_of(Usid usid) { return wire::address_text(wire::usid_address(usid)); }
std::string prefix_of(Usid usid) { return address_of(usid) + "/48"; }
std::string block() { return address_of(Usid::kNone) + "/32"; }
unsigned function_bits(const SwitchRoutes& routes) { return routes.own ? 0 : 16; }

void write_linux(std::ostream& out, const SwitchRoutes& routes) {
  constexpr std::string_view kFlavour = "flavors next-csid lblen 32 nflen 16";
  out << fmt::format("#!/bin/sh\n# Switch {}. Needs Linux {} or newer.\n", routes.name,
                     routes.own ? "6.1" : "6.6")
      << "set -e\necho 1 > /proc/sys/net/ipv6/conf/all/forwarding\n";
  // Linux accepts a SID on the loopback device, and then drops its packets.
  if (routes.own) out << "ip link show sr0 > /dev/null 2>&1 || ip link add sr0 up type dummy\n";
  out << fmt::format("ip -6 -batch - <<END\nroute replace blackhole {}\n", block());
  if (routes.own) {
    out << fmt::format("route replace {} encap seg6local action End {} dev sr0\n", prefix_of(*routes.own),
                       kFlavour);
  }
  for (const PortRoute& route : routes.routes) {
    const std::string action =
        routes.own ? "via " + route.next_hop
                   : fmt::format("encap seg6local action End.X nh6 {} {}", route.next_hop, kFlavour);
    out << fmt::format(
        "# to {1}\nlink set eth{0} up\naddress replace {2} dev eth{0} nodad\nroute replace {3} {4} dev "
        "eth{0}\n",
        route.port, route.peer, route.address, prefix_of(route.usid), action);
  }
  out << "END\n";
}

void write_frr(std::ostream& out, const SwitchRoutes& routes) {
  out << fmt::format("! Switch {}. Needs FRR {} or newer{}.\nipv6 forwarding\n", routes.name,
                     routes.own ? "10.3" : "10.4",
                     routes.own ? ", and a dummy interface sr0 that is up" : "");
  for (const PortRoute& route : routes.routes) {
    out << fmt::format("interface eth{}\n description to {}\n ipv6 address {}\nexit\n", route.port,
                       route.peer, route.address);
  }
  out << fmt::format("ipv6 route {} blackhole\n", block());
  std::string sids;
  if (routes.own) sids = fmt::format("   sid {} locator FABRIC behavior uN\n", prefix_of(*routes.own));
  for (const PortRoute& route : routes.routes) {
    if (routes.own) {
      out << fmt::format("ipv6 route {} {} eth{}\n", prefix_of(route.usid), route.next_hop, route.port);
    } else {
      sids += fmt::format("   sid {} locator FABRIC behavior uA interface eth{} nexthop {}\n",
                          prefix_of(route.usid), route.port, route.next_hop);
    }
  }
  out << fmt::format(R"(segment-routing
 srv6
  locators
   locator FABRIC
    prefix {} block-len 32 node-len 16 func-bits {}
    behavior usid
   exit
  exit
  static-sids
{}  exit
 exit
exit
)",
                     prefix_of(routes.own.value_or(kUnusedLocator)), function_bits(routes), sids);
}

// Every string is made of names and addresses of our own, so none needs escaping.
std::string sonic_object(const SwitchRoutes& routes) {
  const std::vector<std::string> locators{
      fmt::format(R"("FABRIC": {{"prefix": "{}", "block_len": "32", "node_len": "16", "func_len": "{}"}})",
                  address_of(routes.own.value_or(kUnusedLocator)), function_bits(routes))};
  std::vector<std::string> sids;
  std::vector<std::string> static_routes{fmt::format(R"("default|{}": {{"blackhole": "true"}})", block())};
  std::vector<std::string> interfaces;
  if (routes.own) {
    sids.push_back(
        fmt::format(R"("FABRIC|{}": {{"action": "uN", "decap_dscp_mode": "pipe"}})", prefix_of(*routes.own)));
  }
  for (const PortRoute& route : routes.routes) {
    interfaces.push_back(
        fmt::format(R"("Ethernet{0}": {{}}, "Ethernet{0}|{1}": {{}})", route.port, route.address));
    if (routes.own) {
      static_routes.push_back(fmt::format(R"("default|{}": {{"nexthop": "{}", "ifname": "Ethernet{}"}})",
                                          prefix_of(route.usid), route.next_hop, route.port));
    } else {
      sids.push_back(fmt::format(
          R"("FABRIC|{}": {{"action": "uA", "decap_dscp_mode": "pipe", "interface": "Ethernet{}", "adj": "{}"}})",
          prefix_of(route.usid), route.port, route.next_hop));
    }
  }
  const auto table = [](std::string_view name, const std::vector<std::string>& rows) {
    return fmt::format("  \"{}\": {{\n    {}\n  }}", name, fmt::join(rows, ",\n    "));
  };
  return fmt::format("{{\n{},\n{},\n{},\n{}\n}}", table("SRV6_MY_LOCATORS", locators),
                     table("SRV6_MY_SIDS", sids), table("STATIC_ROUTE", static_routes),
                     table("INTERFACE", interfaces));
}

}  // namespace

std::string_view file_extension(ConfigFormat format) {
  if (format == ConfigFormat::kLinux) return ".sh";
  return format == ConfigFormat::kFrr ? ".conf" : ".json";
}

void write_config(std::ostream& out, ConfigFormat format, const SwitchRoutes& routes) {
  switch (format) {
    case ConfigFormat::kLinux:
      write_linux(out, routes);
      break;
    case ConfigFormat::kFrr:
      write_frr(out, routes);
      break;
    case ConfigFormat::kSonic:
      out << sonic_object(routes) << '\n';
      break;
  }
}

void write_configs(std::ostream& out, ConfigFormat format, const FabricRoutes& fabric,
                   const std::vector<NodeId>& switches) {
  for (const NodeId node : switches) {
    const SwitchRoutes routes = fabric.of(node);
    const bool is_first = node == switches.front();
    if (format == ConfigFormat::kSonic) {
      out << fmt::format("{}\n\"{}\": {}", is_first ? '{' : ',', routes.name, sonic_object(routes));
    } else {
      out << (is_first ? "" : "\n");
      write_config(out, format, routes);
    }
  }
  if (format == ConfigFormat::kSonic) out << "\n}\n";
}

}  // namespace weft::report
