#include "device/lab/frame.h"

#include "core/random.h"
#include "network/wire/ip_layout.h"

namespace weft::lab {
namespace {

using wire::kAt;

constexpr auto kTcp = static_cast<wire::Protocol>(6);

void add_usids(UsidList& usids, const wire::IpAddress& address) {
  const unsigned first = usids.size();
  for (unsigned index = 0; index < UsidList::kInAddress && first + index < UsidList::kCapacity; ++index) {
    usids.add(first + index,
              static_cast<std::uint32_t>(kAt<32, 16>.load(&address.at(std::size_t{2} * index))));
  }
}

UsidList read_usids(const wire::IpLayer& layer, wire::ByteView payload) {
  UsidList usids;
  add_usids(usids, layer.ip.destination);
  if (layer.next != wire::Protocol::kRouting || payload.size() < kSrhSize) return usids;
  const std::optional<wire::Srh> srh = wire::read_srh(payload);
  if (srh && srh->segments_left > 0) add_usids(usids, srh->segment);
  return usids;
}

std::uint64_t hash_flow(const wire::IpLayer& layer, wire::ByteView payload) {
  const bool has_ports = (layer.next == wire::Protocol::kUdp || layer.next == kTcp) && payload.size() >= 4;
  std::uint64_t hash =
      mix(mix(index_of(layer.next), layer.ip.flow_label), has_ports ? kAt<0, 32>.load(payload.data()) : 0);
  for (const wire::IpAddress* address : {&layer.ip.source, &layer.ip.destination}) {
    hash = mix(mix(hash, kAt<0, 64>.load(address->data())), kAt<64, 64>.load(address->data()));
  }
  return hash;
}

}  // namespace

std::optional<FrameHeader> read_frame_header(wire::ByteView frame) {
  if (frame.size() < kEthernetSize) return std::nullopt;
  const std::uint64_t type = wire::kEtherType.load(frame.data());
  if (type != wire::kEtherTypeIpv4 && type != wire::kEtherTypeIpv6) return std::nullopt;
  const wire::IpVersion version = type == wire::kEtherTypeIpv4 ? wire::IpVersion::kV4 : wire::IpVersion::kV6;
  const wire::ByteView packet = frame.subspan(kEthernetSize);
  if (packet.size() < wire::ip_size(version) || wire::kIpVersion.load(packet.data()) != index_of(version)) {
    return std::nullopt;
  }
  const wire::IpLayer layer = wire::read_ip(version, packet);
  if (layer.header_size > packet.size()) return std::nullopt;
  const wire::ByteView payload = packet.subspan(layer.header_size);
  FrameHeader header{layer.ip, hash_flow(layer, payload)};
  if (version == wire::IpVersion::kV6 && kAt<0, 32>.load(layer.ip.destination.data()) == kUsidBlock) {
    header.usids = read_usids(layer, payload);
  }
  return header;
}

// wire::write_ip would lose IPv4's options and fragment offset, so the two bits are set in place.
void mark_congestion(wire::ByteBuffer frame) {
  constexpr std::uint64_t kMark = index_of(wire::Ecn::kCongestion);
  std::uint8_t* const ip = &frame[kEthernetSize];
  if (wire::kIpVersion.load(ip) == index_of(wire::IpVersion::kV6)) {
    if (kAt<10, 2>.load(ip) != 0) kAt<10, 2>.store(ip, kMark);
    return;
  }
  const std::uint64_t before = kAt<14, 2>.load(ip);
  if (before == 0) return;
  kAt<14, 2>.store(ip, kMark);
  // RFC 1624: the checksum is the complement of a sum that has grown by as much as the field.
  const std::uint64_t sum = (~kAt<80, 16>.load(ip) & 0xFFFF) + (kMark - before);
  kAt<80, 16>.store(ip, ~((sum & 0xFFFF) + (sum >> 16)));
}

}  // namespace weft::lab
