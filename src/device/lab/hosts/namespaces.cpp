#include "device/lab/hosts/namespaces.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/socket.h>

#include <stdexcept>

#include "device/lab/addresses.h"
#include "device/lab/hosts/host_config.h"
#include "device/lab/hosts/mpi_launch.h"
#include "device/lab/hosts/system.h"
#include "device/net/sockets/interfaces.h"
#include "device/net/sockets/system.h"

namespace weft::lab {
namespace {

void become_root_of_user_namespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  try {
    or_throw(unshare(CLONE_NEWUSER | CLONE_NEWNET), "make them");
    write_system_file("/proc/self/setgroups", "deny");
    write_system_file("/proc/self/uid_map", fmt::format("0 {} 1", user));
    write_system_file("/proc/self/gid_map", fmt::format("0 {} 1", group));
    write_system_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("the lab needs user namespaces, which this system does not allow ({}); see docs/lab.md",
                    error.what()));
  }
}

Descriptor current_network() {
  return Descriptor(or_throw(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open a network namespace"));
}

// With offloads, a veth carries bursts as one frame and leaves checksums unwritten and unchecked.
void turn_off_offloads(const Descriptor& control, const std::string& interface) {
  for (const int feature : {ETHTOOL_STSO, ETHTOOL_SGSO, ETHTOOL_SGRO, ETHTOOL_STXCSUM, ETHTOOL_SRXCSUM}) {
    ethtool_value off{static_cast<std::uint32_t>(feature), 0};
    ifreq request{};
    request.ifr_data = reinterpret_cast<char*>(&off);
    or_throw(net::interface_ioctl(control, interface, SIOCETHTOOL, request),
             "turn off the offloads of " + interface);
  }
}

void set_host_options() {
  for (const auto& [option, value] : {
           // No link-local addresses, so no solicitations.
           std::pair{"ipv6/conf/default/addr_gen_mode", "1"},
           {"ipv6/conf/default/disable_ipv6", "0"},
           // A reply may come by another plane.
           {"ipv4/conf/all/rp_filter", "0"},
           {"ipv4/conf/default/rp_filter", "0"},
           // Each connection takes one of the planes whose link is up.
           {"ipv4/fib_multipath_hash_policy", "1"},
           {"ipv6/fib_multipath_hash_policy", "1"},
           {"ipv4/conf/default/ignore_routes_with_linkdown", "1"},
           {"ipv6/conf/default/ignore_routes_with_linkdown", "1"},
       }) {
    write_system_file(std::string("/proc/sys/net/") + option, value);
  }
}

}  // namespace

void enter_network(const Descriptor& network) {
  or_throw(setns(network.get(), CLONE_NEWNET), "enter a network namespace");
}

Namespaces::Namespaces(const Plan& plan) {
  become_root_of_user_namespace();
  own_ = current_network();
  control_ = net::open_socket(AF_INET, SOCK_DGRAM);
  for (std::uint32_t host = 0; host < plan.hosts.size(); ++host) add_host(plan, HostIndex{host});
  if (const Command& last = plan.commands.back(); !last.ranks.empty()) add_management(plan.host_of(last));
}

void Namespaces::add_management(HostIndex hub) const {
  enter_network(network_of(hub));
  run_iproute("ip", {}, management_hub_batch(hub));
  for (std::uint32_t index = 0; index < hosts_.size(); ++index) {
    const HostIndex host{index};
    if (host == hub) continue;
    enter_network(network_of(hub));
    run_iproute("ip", {}, management_cable_batch(host, path_for_children(network_of(host))));
    enter_network(network_of(host));
    run_iproute("ip", {}, management_host_batch(host));
  }
  enter_network(own_);
}

void Namespaces::add_host(const Plan& plan, HostIndex index) {
  const Host& host = plan.host(index);
  or_throw(unshare(CLONE_NEWNET), "make a network namespace for " + host.name);
  const Descriptor& network = hosts_.emplace_back(current_network());
  set_host_options();
  enter_network(own_);
  run_iproute("ip", {}, cable_batch(plan, index, path_for_children(network)));

  enter_network(network);
  const Descriptor control = net::open_socket(AF_INET, SOCK_DGRAM);
  for (PortIndex port = 0; port < host.ports; ++port) turn_off_offloads(control, interface_name(port));
  try {
    run_iproute("tc", {}, shaper_batch(plan, host));
  } catch (const std::runtime_error& error) {
    warnings_.push_back(
        fmt::format("the sockets of {} get no back-pressure from its links, as {}", host.name, error.what()));
  }
  run_iproute("ip", {"-4"}, address_batch(plan, host, wire::IpVersion::kV4));
  run_iproute("ip", {"-6"}, address_batch(plan, host, wire::IpVersion::kV6));
  enter_network(own_);
}

void Namespaces::set_carrier(HostPort port, bool up) const {
  ifreq request{};
  request.ifr_flags = up ? IFF_UP : 0;
  or_throw(net::interface_ioctl(control_, cable_name(port), SIOCSIFFLAGS, request), "change a link's state");
}

}  // namespace weft::lab
