#include "device/lab/addresses.h"

#include "network/wire/fabric_addresses.h"

namespace weft::lab {

wire::IpAddress host_address(NicAddress nic, wire::IpVersion version, std::optional<PortIndex> plane) {
  wire::IpAddress address = wire::nic_address(nic, version);
  if (!plane) return address;
  if (version == wire::IpVersion::kV4) {
    address[1] = static_cast<std::uint8_t>(100 + *plane);
  } else {
    address[13] = static_cast<std::uint8_t>(1 + *plane);
  }
  return address;
}

std::string host_address_text(NicAddress nic, wire::IpVersion version, std::optional<PortIndex> plane) {
  return wire::address_text(host_address(nic, version, plane), version);
}

std::string interface_name(PortIndex port) { return "eth" + std::to_string(port); }

}  // namespace weft::lab
