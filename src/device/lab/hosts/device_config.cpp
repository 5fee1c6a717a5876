#include "device/lab/hosts/device_config.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "device/lab/addresses.h"
#include "device/net/options.h"
#include "network/wire/fabric_addresses.h"
#include "sim/host/mrc/addressing.h"

namespace weft::lab {
namespace {

std::string path_line(const std::string& peer, PortIndex plane, const UsidList& usids) {
  std::string line = fmt::format("{} {} {}", peer, plane, wire::address_text(wire::usid_address(usids)));
  if (usids.size() > UsidList::kInAddress) {
    line += ' ' + wire::address_text(wire::usid_address(usids, UsidList::kInAddress, usids.size()));
  }
  return line + '\n';
}

std::string for_each_port(const Host& host, const auto& text_of) {
  std::string list;
  for (PortIndex port = 0; port < host.ports; ++port) list.append(port == 0 ? "" : ",").append(text_of(port));
  return list;
}

std::string device_addresses(const Plan& plan, const Host& host) {
  if (plan.has_source_routes()) return host_address_text(host.address, wire::IpVersion::kV6);
  const wire::IpVersion version =
      plan.setup.scenario.transport.ip == sim::IpVersion::kIpv6 ? wire::IpVersion::kV6 : wire::IpVersion::kV4;
  return for_each_port(host, [&](PortIndex port) { return host_address_text(host.address, version, port); });
}

}  // namespace

std::string paths_file(const Plan& plan, const Host& host) {
  if (!plan.has_source_routes()) return {};
  const sim::Addressing addressing(plan.setup.scenario, *plan.setup.topology);
  std::string text;
  for (const Host& peer : plan.hosts) {
    const PathSet paths = addressing.route(host.gpu, peer.gpu).paths;
    const std::string address = host_address_text(peer.address, wire::IpVersion::kV6);
    for (PortIndex plane = 0; plane < host.ports; ++plane) {
      for (std::uint32_t path = 0; path < std::min<std::uint64_t>(paths.paths(), Ev::kMaxPaths); ++path) {
        text += path_line(address, plane, paths.address(Ev(plane, path)));
      }
    }
  }
  return text;
}

Variables device_variables(const Plan& plan, const Host& host, const std::string& paths) {
  const sim::Scenario& scenario = plan.setup.scenario;
  const sim::TransportSettings& requested = plan.requested;
  const bool exact = plan.has_source_routes();
  const auto if_requested = [](const auto& setting) { return setting ? to_text(*setting) : std::string(); };
  const std::int64_t mtu = requested.mtu.count();
  return {
      {"WEFT_BACKEND", exact ? "packet" : "udp"},
      {"WEFT_ADDRESSES", device_addresses(plan, host)},
      {"WEFT_INTERFACES", exact ? for_each_port(host, interface_name) : ""},
      {"WEFT_PATHS", exact ? paths : ""},
      {"WEFT_NEXT_HOPS", ""},
      {"WEFT_DSCP", ""},
      {"FI_MRC_IFACE", ""},
      {"WEFT_BIND", "::"},
      {"WEFT_RATE", to_text(std::min(plan.port_rate(host, 0), net::kFastestPlane))},
      {"WEFT_BASE_RTT", to_text(scenario.transport.nscc.base_rtt.value_or(plan.setup.round_trip))},
      {"WEFT_MTU", std::to_string(mtu)},
      {"WEFT_TRIMMING", exact && *scenario.switching.trimming ? "1" : "0"},
      // The device's own defaults leave room for a host's scheduling, and the simulator's do not.
      {"WEFT_MAX_WINDOW", if_requested(requested.nscc.max_window)},
      {"WEFT_TARGET_DELAY", if_requested(requested.nscc.target_delay)},
      {"WEFT_EVS", requested.evs ? std::to_string(*requested.evs) : ""},
  };
}

}  // namespace weft::lab
