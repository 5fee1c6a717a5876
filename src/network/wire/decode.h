// Bytes to headers. Any bytes may be given: what is wrong with them is a verdict, never an exception.
// Nothing here allocates, and a result's payload points into the caller's buffer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "network/wire/bit_fields.h"
#include "network/wire/dscp.h"
#include "network/wire/envelope.h"
#include "network/wire/transport.h"

namespace weft::wire {

// What a frame starts with.
enum class LinkLayer : std::uint8_t { kEthernet, kRawIp, kLinuxCooked, kLinuxCooked2, kBsdLoopback };

enum class Verdict : std::uint8_t {
  kMrc,  // the iCRC is judged apart
  // Other traffic.
  kNotIp,
  kNotUdp,
  kFragment,
  kOtherPort,
  kOtherTransport,
  // Damage.
  kCutByCapture,
  kEndsInHeaders,
  kBadIpHeader,
  kShorterThanIpLength,
  kBadInnerLength,
  kBadUdpLength,
  kReservedOpcode,
  kBadVersion,
  kBadSizeForOpcode,
  kBadPadding,
};

constexpr bool is_damage(Verdict verdict) { return verdict >= Verdict::kCutByCapture; }
std::string_view explain(Verdict verdict);

struct DecodeOptions {
  std::array<std::uint16_t, 2> ports{kRocePort, kPrintedPort};
  // Where the fabric's code points are known they alone say what was trimmed, as they do for a NIC. Otherwise
  // the lengths do: a switch has shortened the outermost IP length and left the UDP length. A frame that ends
  // before its IP length is then taken for trimmed only if it also bears Weft's default code point.
  std::optional<Dscps> dscps;
};

struct Decoded {
  Verdict verdict = Verdict::kMrc;
  Envelope envelope;
  bool has_addresses = false;  // the envelope is filled in, whatever the verdict
  std::uint16_t udp_length = 0;

  // The rest holds for Verdict::kMrc. With kReservedOpcode the BTH and `icrc_ok` do too.
  Transport transport;
  std::size_t header_bytes = 0;  // from the BTH on; fields beyond them were cut off and keep their defaults
  std::size_t payload_size = 0;  // as sent
  ByteView payload;              // the part of it that is present
  bool trimmed = false;
  std::optional<bool> icrc_ok;  // empty if trimming or the capture took it

  // Whether a receiver may act on all of it.
  bool intact() const { return verdict == Verdict::kMrc && icrc_ok.value_or(false); }
};

// `wire_size` is the size that the frame had before a capture's snap length cut it, if one did.
Decoded decode_frame(ByteView frame, const DecodeOptions& options = {}, LinkLayer link = LinkLayer::kEthernet,
                     std::size_t wire_size = 0);

// Decodes a UDP payload from a socket. The envelope gives the addresses and ports that the iCRC covers, and
// the DSCP that says whether the packet was trimmed.
Decoded decode_datagram(const Envelope& envelope, ByteView datagram, const Dscps& dscps = {});

}  // namespace weft::wire
