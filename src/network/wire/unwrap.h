// The decoder's first half: finds the UDP datagram behind the link layer, SRv6 and IP.
#pragma once

#include <cstddef>

#include "network/wire/decode.h"

namespace weft::wire {

// The sizes count from the end of the UDP header.
struct Datagram {
  ByteView ip_and_udp;            // what the iCRC covers ahead of the BTH
  ByteView bytes;                 // all that was captured, with any Ethernet trailer
  std::size_t size_on_wire = 0;   // likewise, before the capture cut it
  std::size_t size_by_outer = 0;  // according to the outermost IP header
  std::size_t size_by_inner = 0;
};

// Fills in `envelope` and `datagram` if the verdict is kMrc, which here means only that the frame is UDP.
Verdict unwrap_frame(ByteView frame, LinkLayer link, std::size_t wire_size, Envelope& envelope,
                     Datagram& datagram);

}  // namespace weft::wire
