// A lab host has its NIC's addresses, which any plane leads to, and a pair that belongs to each plane.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/ids.h"
#include "network/wire/envelope.h"

namespace weft::lab {

// What fits in 10.P.0.0/16.
inline constexpr std::uint32_t kAddressesInPlane = 65'534;
inline constexpr std::array kIpVersions{wire::IpVersion::kV4, wire::IpVersion::kV6};

// Without a plane it is wire::nic_address. Plane p has 10.(100 + p).0.1 + N and fd00:a:0:N::(1 + p):1.
wire::IpAddress host_address(NicAddress nic, wire::IpVersion version, std::optional<PortIndex> plane = {});
std::string host_address_text(NicAddress nic, wire::IpVersion version, std::optional<PortIndex> plane = {});

std::string interface_name(PortIndex port);

}  // namespace weft::lab
