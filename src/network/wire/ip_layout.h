// The bytes of the Ethernet, IP, segment routing and UDP headers, for the encoder and the decoder.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/packet.h"
#include "network/wire/bit_fields.h"
#include "network/wire/envelope.h"

namespace weft::wire {

inline constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr std::uint16_t kEtherTypeIpv6 = 0x86DD;
inline constexpr auto kEtherType = kAt<96, 16>;
inline constexpr auto kIpVersion = kAt<0, 4>;
inline constexpr auto kUdpSourcePort = kAt<0, 16>;
inline constexpr auto kUdpDestinationPort = kAt<16, 16>;
inline constexpr auto kUdpLength = kAt<32, 16>;

enum class Protocol : std::uint8_t {
  kHopByHop = 0,
  kIpv4 = 4,
  kUdp = 17,
  kIpv6 = 41,
  kRouting = 43,
  kFragment = 44,
  kDestinationOptions = 60,
};

constexpr std::size_t ip_size(IpVersion version) { return version == IpVersion::kV4 ? kIpv4Size : kIpv6Size; }

// An IP header with the fields that follow from the rest of the packet.
struct IpLayer {
  Ip ip;
  Protocol next = Protocol::kUdp;  // kFragment for a fragment of IPv4, too
  std::size_t header_size = 0;     // only read: IPv4's options are never written
  std::size_t total_size = 0;      // of header and payload
};

// The callers check the sizes: ip_size() for the IP header, and kSrhSize.
void write_ip(const IpLayer& layer, ByteBuffer out);
IpLayer read_ip(IpVersion version, ByteView bytes);
void write_srh(const Srh& srh, Protocol next, ByteBuffer out);
// Empty for another type of routing header.
std::optional<Srh> read_srh(ByteView bytes);

// Writes the inner IP header and the UDP header, and returns their size.
std::size_t write_ip_and_udp(const Envelope& envelope, std::size_t datagram_size, std::size_t udp_length,
                             ByteBuffer out);

}  // namespace weft::wire
