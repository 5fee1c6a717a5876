// The machine's network interfaces, and whether their links are up.
#pragma once

#include <net/if.h>

#include <cstdint>
#include <string>

#include "core/descriptor.h"
#include "device/net/sockets/address.h"

namespace weft::net {

// ioctl() about the interface `name`, which this writes into `request`. Any socket of the interface's network
// namespace will do.
int interface_ioctl(const Descriptor& socket, const std::string& name, unsigned long command, ifreq& request);

struct Interface {
  // These throw an InputError if there is none.
  static Interface named(const std::string& name);
  static Interface holding(const Address& address);

  std::string name;
  int index = 0;
  std::uint32_t mtu = 0;
  wire::MacAddress mac{};
};

// Its first IPv4 address, or else its first IPv6 address that is not link-local. Throws an InputError.
Address address_on(const std::string& interface);

class LinkMonitor {
 public:
  LinkMonitor();

  // Readable from a change of any link until drain().
  int fd() const { return netlink_.get(); }
  void drain() const;
  bool is_up(const Interface& interface) const;

 private:
  Descriptor netlink_;
};

}  // namespace weft::net
