#include "device/net/sockets/interfaces.h"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/error.h"
#include "core/text/text.h"
#include "device/net/sockets/system.h"

namespace weft::net {
namespace {

// Empty if there is no such interface.
std::optional<ifreq> ask_interface(const Descriptor& socket, const std::string& name,
                                   unsigned long question) {
  ifreq request{};
  if (interface_ioctl(socket, name, question, request) != 0) return std::nullopt;
  return request;
}

std::vector<std::pair<std::string, Address>> addresses_by_interface() {
  ifaddrs* first = nullptr;
  or_throw(getifaddrs(&first), "list the interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<std::pair<std::string, Address>> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == family)
        addresses.emplace_back(entry->ifa_name, SocketAddress(*entry->ifa_addr).address());
    }
  }
  return addresses;
}

}  // namespace

int interface_ioctl(const Descriptor& socket, const std::string& name, unsigned long command,
                    ifreq& request) {
  if (name.size() >= IFNAMSIZ) {
    errno = ENODEV;
    return -1;
  }
  std::memcpy(request.ifr_name, name.c_str(), name.size() + 1);
  return ioctl(socket.get(), command, &request);
}

Interface Interface::named(const std::string& name) {
  const Descriptor socket = open_socket(AF_INET, SOCK_DGRAM);
  const auto index = ask_interface(socket, name, SIOCGIFINDEX);
  const auto mtu = ask_interface(socket, name, SIOCGIFMTU);
  const auto hardware = ask_interface(socket, name, SIOCGIFHWADDR);
  if (!index || !mtu || !hardware) throw InputError(fmt::format("there is no interface {}", in_quotes(name)));
  Interface interface{name, index->ifr_ifindex, static_cast<std::uint32_t>(mtu->ifr_mtu)};
  std::memcpy(interface.mac.data(), hardware->ifr_hwaddr.sa_data, interface.mac.size());
  return interface;
}

Interface Interface::holding(const Address& address) {
  // The loopback interface has all of 127.0.0.0/8, and lists one address of it.
  const bool on_loopback = address.version == wire::IpVersion::kV4 && address.bytes[0] == kLoopback.bytes[0];
  for (const auto& [interface, listed] : addresses_by_interface()) {
    if (listed == address || (on_loopback && listed == kLoopback)) return named(interface);
  }
  throw InputError(fmt::format("no interface has the address {}", address.text()));
}

Address address_on(const std::string& interface) {
  for (const auto& [name, address] : addresses_by_interface()) {
    const bool is_link_local = address.version == wire::IpVersion::kV6 && address.bytes[0] == 0xFE;
    if (name == interface && !is_link_local) return address;
  }
  throw InputError(fmt::format("there is no interface {} with an address", in_quotes(interface)));
}

LinkMonitor::LinkMonitor() : netlink_(open_socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)) {
  const sockaddr_nl links{.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
  or_throw(bind(fd(), reinterpret_cast<const sockaddr*>(&links), sizeof links), "watch the links");
}

// The messages are not read, since some may have been lost. The flags are asked for afresh.
void LinkMonitor::drain() const {
  std::array<char, 64> ignored{};
  while (recv(fd(), ignored.data(), ignored.size(), 0) >= 0 || errno == ENOBUFS) {
  }
}

bool LinkMonitor::is_up(const Interface& interface) const {
  const auto flags = ask_interface(netlink_, interface.name, SIOCGIFFLAGS);
  return flags && (flags->ifr_flags & IFF_RUNNING) != 0;
}

}  // namespace weft::net
