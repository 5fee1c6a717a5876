#include "network/wire/ip_layout.h"

#include <algorithm>

#include "core/error.h"

namespace weft::wire {
namespace {

constexpr std::size_t kLongestLength = 0xFFFF;
constexpr auto kIpv4Words = kAt<4, 4>;
constexpr auto kIpv4Length = kAt<16, 16>;
constexpr auto kIpv4Fragment = kAt<50, 14>;  // "more fragments" and the offset
constexpr auto kIpv4Checksum = kAt<80, 16>;
constexpr auto kIpv6PayloadLength = kAt<32, 16>;
constexpr auto kRoutingType = kAt<16, 8>;
constexpr auto kSegmentsLeft = kAt<24, 8>;
constexpr auto kSrhTag = kAt<48, 16>;
constexpr std::uint64_t kSegmentRouting = 4;
constexpr std::size_t kFirstSegment = 8;

void lay_out(auto& io, auto& layer) {
  auto& ip = layer.ip;
  io.header(ip_size(ip.version));
  if (ip.version == IpVersion::kV4) {
    io.field(kAt<8, 6>, "dscp", ip.dscp);
    io.field(kAt<14, 2>, "ecn", ip.ecn);
    io.field(kAt<32, 16>, "identification", ip.identification);
    io.field(kAt<49, 1>, "dont_fragment", ip.dont_fragment);
    io.field(kAt<64, 8>, "ttl", ip.hop_limit);
    io.field(kAt<72, 8>, "protocol", layer.next);
  } else {
    io.field(kAt<4, 6>, "dscp", ip.dscp);
    io.field(kAt<10, 2>, "ecn", ip.ecn);
    io.field(kAt<12, 20>, "flow_label", ip.flow_label);
    io.field(kAt<48, 8>, "next_header", layer.next);
    io.field(kAt<56, 8>, "hop_limit", ip.hop_limit);
  }
}

// In both versions the header ends with the source and the destination.
constexpr std::size_t address_size(IpVersion version) { return version == IpVersion::kV4 ? 4 : 16; }
constexpr std::size_t source_offset(IpVersion version) {
  return ip_size(version) - 2 * address_size(version);
}

std::uint64_t ipv4_checksum(ByteView header) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < kIpv4Size; at += 2) sum += kAt<0, 16>.load(&header[at]);
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return ~sum;
}

}  // namespace

void write_ip(const IpLayer& layer, ByteBuffer out) {
  const IpVersion version = layer.ip.version;
  FieldWriter writer(out);
  lay_out(writer, layer);
  kIpVersion.store(out.data(), to_bits(version));
  std::uint8_t* const source = &out[source_offset(version)];
  std::copy_n(layer.ip.source.begin(), address_size(version), source);
  std::copy_n(layer.ip.destination.begin(), address_size(version), source + address_size(version));

  const std::size_t length = version == IpVersion::kV4 ? layer.total_size : layer.total_size - kIpv6Size;
  ensure(length <= kLongestLength, "a packet fits IP's length field");
  if (version == IpVersion::kV6) {
    kIpv6PayloadLength.store(out.data(), length);
    return;
  }
  kIpv4Words.store(out.data(), kIpv4Size / 4);
  kIpv4Length.store(out.data(), length);
  kIpv4Checksum.store(out.data(), ipv4_checksum(out));
}

IpLayer read_ip(IpVersion version, ByteView bytes) {
  IpLayer layer{.ip = {.version = version}};
  FieldReader reader(bytes);
  lay_out(reader, layer);
  const std::uint8_t* const source = &bytes[source_offset(version)];
  std::copy_n(source, address_size(version), layer.ip.source.begin());
  std::copy_n(source + address_size(version), address_size(version), layer.ip.destination.begin());

  if (version == IpVersion::kV6) {
    layer.header_size = kIpv6Size;
    layer.total_size = kIpv6Size + kIpv6PayloadLength.load(bytes.data());
    return layer;
  }
  layer.header_size = 4 * kIpv4Words.load(bytes.data());
  layer.total_size = kIpv4Length.load(bytes.data());
  if (kIpv4Fragment.load(bytes.data()) != 0) layer.next = Protocol::kFragment;
  return layer;
}

void write_srh(const Srh& srh, Protocol next, ByteBuffer out) {
  std::fill_n(out.begin(), kFirstSegment, 0);
  out[0] = static_cast<std::uint8_t>(next);
  out[1] = kSrhSize / 8 - 1;
  kRoutingType.store(out.data(), kSegmentRouting);
  kSegmentsLeft.store(out.data(), srh.segments_left);
  kSrhTag.store(out.data(), srh.tag);
  std::ranges::copy(srh.segment, &out[kFirstSegment]);
}

std::optional<Srh> read_srh(ByteView bytes) {
  if (kRoutingType.load(bytes.data()) != kSegmentRouting) return std::nullopt;
  Srh srh{.segments_left = static_cast<std::uint8_t>(kSegmentsLeft.load(bytes.data())),
          .tag = static_cast<std::uint16_t>(kSrhTag.load(bytes.data()))};
  std::copy_n(&bytes[kFirstSegment], srh.segment.size(), srh.segment.begin());
  return srh;
}

std::size_t write_ip_and_udp(const Envelope& envelope, std::size_t datagram_size, std::size_t udp_length,
                             ByteBuffer out) {
  const std::size_t size = ip_size(envelope.ip.version) + kUdpSize;
  write_ip({.ip = envelope.ip, .total_size = size + datagram_size}, out);
  FieldWriter udp(out.subspan(size - kUdpSize));
  udp.header(kUdpSize);  // the checksum stays zero
  udp.field(kUdpSourcePort, "source_port", envelope.source_port);
  udp.field(kUdpDestinationPort, "destination_port", envelope.destination_port);
  udp.field(kUdpLength, "length", udp_length);
  return size;
}

}  // namespace weft::wire
