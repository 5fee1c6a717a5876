// The addresses of a simulated fabric, which captures and switch configuration share.
#pragma once

#include "core/ids.h"
#include "core/usid.h"
#include "network/wire/envelope.h"

namespace weft::wire {

// The uSID block, and after it the uSIDs from position `first` up to `end`: at most the six that fit.
IpAddress usid_address(const UsidList& usids, unsigned first = 0, unsigned end = UsidList::kInAddress);
IpAddress usid_address(Usid usid);

// fd00:a:N::1 with N in two groups, or 10.0.0.1 + N.
IpAddress nic_address(NicAddress nic, IpVersion version = IpVersion::kV6);

inline constexpr unsigned kLinkPrefixLength = 126;
enum class LinkEnd : std::uint8_t { kUpper = 1, kLower = 2 };

// fd00:b:NODE::PORT:END. A link is named after the switch at its upper end and the port there.
IpAddress link_address(NodeId upper, PortIndex port, LinkEnd end);

// Locally administered: 02, the node in three bytes and the port in two.
MacAddress mac_address(NodeId node, PortIndex port);

}  // namespace weft::wire
