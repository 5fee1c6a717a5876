// The invariant CRC that ends every packet, computed as RoCEv2 does.
#pragma once

#include <array>
#include <cstdint>

#include "network/wire/bit_fields.h"
#include "network/wire/transport.h"

namespace weft::wire {

using Icrc = std::array<std::uint8_t, kIcrcSize>;  // in wire order

// `ip_and_udp` runs from the inner IP header through the UDP header, and `transport` from the BTH through the
// padding. Both must hold their headers whole. A `payload` that lies elsewhere follows `transport`.
Icrc compute_icrc(ByteView ip_and_udp, ByteView transport, ByteView payload = {});

}  // namespace weft::wire
