#include "network/wire/icrc.h"

#include <libdeflate.h>

#include <algorithm>

#include "network/wire/ip_layout.h"

namespace weft::wire {
namespace {

// Eight bytes of ones stand in for InfiniBand's local route header.
constexpr std::size_t kRouteHeaderSize = 8;
constexpr std::uint64_t kOnes = ~std::uint64_t{0};

std::uint32_t add(std::uint32_t crc, ByteView bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

// Sets what the network may change on the way.
void mask_ip(IpVersion version, std::uint8_t* header) {
  if (version == IpVersion::kV4) {
    kAt<8, 8>.store(header, kOnes);    // DSCP and ECN
    kAt<64, 8>.store(header, kOnes);   // time to live
    kAt<80, 16>.store(header, kOnes);  // checksum
  } else {
    kAt<4, 28>.store(header, kOnes);  // DSCP, ECN and flow label
    kAt<56, 8>.store(header, kOnes);  // hop limit
  }
}

}  // namespace

Icrc compute_icrc(ByteView ip_and_udp, ByteView transport) {
  const auto version = static_cast<IpVersion>(kIpVersion.load(ip_and_udp.data()));
  const std::size_t fixed_size = ip_size(version);
  std::array<std::uint8_t, kRouteHeaderSize + kIpv6Size> front{};
  std::fill_n(front.begin(), kRouteHeaderSize, 0xFF);
  std::ranges::copy(ip_and_udp.first(fixed_size), &front[kRouteHeaderSize]);
  mask_ip(version, &front[kRouteHeaderSize]);

  std::array<std::uint8_t, kUdpSize + kBthSize> udp_and_bth{};
  std::ranges::copy(ip_and_udp.last(kUdpSize), udp_and_bth.begin());
  std::ranges::copy(transport.first(kBthSize), &udp_and_bth[kUdpSize]);
  kAt<48, 16>.store(udp_and_bth.data(), kOnes);     // checksum
  kAt<32, 8>.store(&udp_and_bth[kUdpSize], kOnes);  // the BTH's variant byte

  std::uint32_t crc = add(0, ByteView(front).first(kRouteHeaderSize + fixed_size));
  crc = add(crc, ip_and_udp.subspan(fixed_size, ip_and_udp.size() - fixed_size - kUdpSize));  // IP options
  crc = add(add(crc, udp_and_bth), transport.subspan(kBthSize));

  Icrc bytes{};
  for (std::uint8_t& byte : bytes) {
    byte = static_cast<std::uint8_t>(crc);
    crc >>= 8;
  }
  return bytes;
}

}  // namespace weft::wire
