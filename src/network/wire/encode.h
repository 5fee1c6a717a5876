// Headers to bytes. Nothing here allocates: the caller owns every buffer, and too small a one is a broken
// invariant. Only writes have a payload.
#pragma once

#include <cstddef>
#include <cstdint>

#include "network/wire/bit_fields.h"
#include "network/wire/envelope.h"
#include "network/wire/transport.h"

namespace weft::wire {

// The size of the UDP payload: headers, payload, padding and iCRC.
std::size_t datagram_size(const Transport& transport, std::size_t payload_size);
// The size of the Ethernet frame, without its frame check sequence.
std::size_t frame_size(const Envelope& envelope, const Transport& transport, std::size_t payload_size);

// Writes the UDP payload, for a socket, and returns the part of `out` that holds it.
// The envelope's inner IP header and ports only enter the iCRC.
ByteBuffer encode_datagram(const Envelope& envelope, const Transport& transport, ByteView payload,
                           ByteBuffer out);

// The same without a copy of the payload, which must be whole words: the headers, and directly after them the
// iCRC.
ByteBuffer encode_around(const Envelope& envelope, const Transport& transport, ByteView payload,
                         ByteBuffer out);

// Writes the Ethernet frame and returns the part of `out` that holds it.
ByteBuffer encode_frame(const Envelope& envelope, const Transport& transport, ByteView payload,
                        ByteBuffer out);

// Does to a frame of encode_frame() what a trimming switch does: keeps at most `size` bytes and rewrites the
// DSCP and the length of the outermost IP header alone. Returns what is kept.
ByteBuffer trim_frame(ByteBuffer frame, std::size_t size, std::uint8_t dscp);

}  // namespace weft::wire
