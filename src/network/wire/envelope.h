// What lies around MRC's own headers: Ethernet, the SRv6 encapsulation, IP and UDP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace weft::wire {

// The specification says "the standard RoCE port", which is 4791, and then prints 4971.
inline constexpr std::uint16_t kRocePort = 4791;
inline constexpr std::uint16_t kPrintedPort = 4971;

using MacAddress = std::array<std::uint8_t, 6>;
// In wire order. An IPv4 address is the first four bytes.
using IpAddress = std::array<std::uint8_t, 16>;

enum class IpVersion : std::uint8_t { kV4 = 4, kV6 = 6 };
enum class Ecn : std::uint8_t { kNotCapable, kEct1, kEct0, kCongestion };

std::string address_text(const IpAddress& address, IpVersion version = IpVersion::kV6);

struct Ip {
  IpVersion version = IpVersion::kV6;
  IpAddress source{};
  IpAddress destination{};
  std::uint8_t dscp = 0;
  Ecn ecn = Ecn::kNotCapable;
  std::uint8_t hop_limit = 64;
  std::uint32_t flow_label = 0;  // IPv6 only
  // IPv4 only. The iCRC covers both, and a UDP socket shows neither to the receiver.
  std::uint16_t identification = 0;
  bool dont_fragment = true;

  bool operator==(const Ip&) const = default;
};

// A segment routing header with one segment. Of a longer one, the decoder gives the final segment.
struct Srh {
  std::uint8_t segments_left = 0;  // 1 if the segment continues the path, 0 if it is spent or only a copy
  std::uint16_t tag = 0;
  IpAddress segment{};

  bool operator==(const Srh&) const = default;
};

struct Envelope {
  MacAddress source_mac{};
  MacAddress destination_mac{};
  std::optional<Ip> outer;  // SRv6: IPv6, with the path as its destination
  std::optional<Srh> srh;   // only behind an outer header
  Ip ip;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = kRocePort;

  // The header that switches mark and trim.
  const Ip& outermost() const { return outer ? *outer : ip; }

  // The packet's EV as SACKs and NACKs echo it. The order of the halves is not certain: this is the order in
  // which section 9.1 names them.
  std::uint32_t entropy() const { return (ip.flow_label << 16) | source_port; }
  void set_entropy(std::uint32_t entropy) {
    ip.flow_label = ip.version == IpVersion::kV6 ? entropy >> 16 : 0;
    source_port = static_cast<std::uint16_t>(entropy);
  }

  bool operator==(const Envelope&) const = default;
};

}  // namespace weft::wire
