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

Icrc compute_icrc(ByteView ip_and_udp, ByteView transport, ByteView payload) {
  const auto version = static_cast<IpVersion>(kIpVersion.load(ip_and_udp.data()));
  const std::size_t fixed_size = ip_size(version);
  std::array<std::uint8_t, kRouteHeaderSize + kIpv6Size + kUdpSize + kBthSize> masked{};
  std::uint8_t* const ip = std::fill_n(masked.data(), kRouteHeaderSize, 0xFF);
  std::uint8_t* const udp = std::ranges::copy(ip_and_udp.first(fixed_size), ip).out;
  std::uint8_t* const bth = std::ranges::copy(ip_and_udp.last(kUdpSize), udp).out;
  const std::uint8_t* const end = std::ranges::copy(transport.first(kBthSize), bth).out;
  mask_ip(version, ip);
  kAt<48, 16>.store(udp, kOnes);  // checksum
  kAt<32, 8>.store(bth, kOnes);   // the BTH's variant byte

  // Each call costs as much as some hundred bytes, so the headers go in one unless IP options lie between.
  const ByteView options = ip_and_udp.subspan(fixed_size, ip_and_udp.size() - fixed_size - kUdpSize);
  const std::uint8_t* const gap = options.empty() ? end : udp;
  std::uint32_t crc = add(add(add(0, {masked.data(), gap}), options), {gap, end});
  crc = add(add(crc, transport.subspan(kBthSize)), payload);

  Icrc bytes{};
  for (std::uint8_t& byte : bytes) {
    byte = static_cast<std::uint8_t>(crc);
    crc >>= 8;
  }
  return bytes;
}

}  // namespace weft::wire
