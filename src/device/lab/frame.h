// What the lab reads from a real Ethernet frame, and what it writes into one for the switches.
#pragma once

#include <cstdint>
#include <optional>

#include "core/packet.h"
#include "network/wire/bit_fields.h"
#include "network/wire/envelope.h"

namespace weft::lab {

struct FrameHeader {
  wire::Ip ip;                    // the outermost
  std::uint64_t flow = 0;         // a hash of the addresses, the flow label, the protocol and the ports
  std::optional<UsidList> usids;  // if it is addressed to the fabric's uSID block
};

// `frame` need not be valid. The result is empty unless it is IPv4 or IPv6.
std::optional<FrameHeader> read_frame_header(wire::ByteView frame);

// For a frame that has a header. One that is not ECN-capable stays as it is.
void mark_congestion(wire::ByteBuffer frame);

}  // namespace weft::lab
