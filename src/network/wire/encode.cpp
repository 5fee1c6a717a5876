#include "network/wire/encode.h"

#include <algorithm>

#include "core/error.h"
#include "network/wire/icrc.h"
#include "network/wire/ip_layout.h"
#include "network/wire/transport_layout.h"

namespace weft::wire {
namespace {

constexpr std::size_t padding(std::size_t payload_size) { return (4 - payload_size % 4) % 4; }

std::size_t outer_size(const Envelope& envelope) {
  if (!envelope.outer) return 0;
  return kIpv6Size + (envelope.srh ? kSrhSize : 0);
}

std::size_t udp_length(const Transport& transport, std::size_t datagram_size) {
  const auto* const nack = std::get_if<Nack>(&transport.body);
  if (nack != nullptr && nack->trimmed_udp_length) return *nack->trimmed_udp_length;
  return kUdpSize + datagram_size;
}

// `datagram` has exactly the size that is needed.
void write_datagram(ByteView ip_and_udp, const Transport& transport, ByteView payload, ByteBuffer datagram) {
  const std::optional<Body> expected = body_for(transport.bth.opcode);
  ensure(expected && expected->index() == transport.body.index(), "a packet's body matches its opcode");
  ensure(payload.empty() || std::holds_alternative<Write>(transport.body), "only writes have a payload");

  FieldWriter writer(datagram);
  lay_out(writer, transport);
  kBthPad.store(datagram.data(), padding(payload.size()));
  std::uint8_t* const pad = std::ranges::copy(payload, &datagram[writer.end()]).out;
  std::uint8_t* const icrc = std::fill_n(pad, padding(payload.size()), 0);
  std::ranges::copy(compute_icrc(ip_and_udp, datagram.first(datagram.size() - kIcrcSize)), icrc);
}

void write_ethernet(const Envelope& envelope, ByteBuffer out) {
  std::ranges::copy(envelope.source_mac, std::ranges::copy(envelope.destination_mac, out.begin()).out);
  const bool is_v4 = envelope.outermost().version == IpVersion::kV4;
  kEtherType.store(out.data(), is_v4 ? kEtherTypeIpv4 : kEtherTypeIpv6);
}

void write_outer(const Envelope& envelope, ByteBuffer packet) {
  ensure(envelope.outer->version == IpVersion::kV6, "the outer header of SRv6 is IPv6");
  const Protocol inner = envelope.ip.version == IpVersion::kV4 ? Protocol::kIpv4 : Protocol::kIpv6;
  const Protocol next = envelope.srh ? Protocol::kRouting : inner;
  write_ip({.ip = *envelope.outer, .next = next, .total_size = packet.size()}, packet);
  if (envelope.srh) write_srh(*envelope.srh, inner, packet.subspan(kIpv6Size));
}

}  // namespace

std::size_t datagram_size(const Transport& transport, std::size_t payload_size) {
  FieldCursor headers;
  lay_out(headers, transport);
  return headers.end() + payload_size + padding(payload_size) + kIcrcSize;
}

std::size_t frame_size(const Envelope& envelope, const Transport& transport, std::size_t payload_size) {
  return kEthernetSize + outer_size(envelope) + ip_size(envelope.ip.version) + kUdpSize +
         datagram_size(transport, payload_size);
}

ByteBuffer encode_datagram(const Envelope& envelope, const Transport& transport, ByteView payload,
                           ByteBuffer out) {
  const std::size_t size = datagram_size(transport, payload.size());
  ensure(size <= out.size(), "the buffer holds the datagram");
  std::array<std::uint8_t, kIpv6Size + kUdpSize> headers{};
  const std::size_t headers_size = write_ip_and_udp(envelope, size, udp_length(transport, size), headers);
  write_datagram(ByteView(headers).first(headers_size), transport, payload, out.first(size));
  return out.first(size);
}

ByteBuffer encode_around(const Envelope& envelope, const Transport& transport, ByteView payload,
                         ByteBuffer out) {
  const std::size_t own_size = datagram_size(transport, 0);
  ensure(own_size <= out.size() && padding(payload.size()) == 0, "the headers fit, and there is no padding");
  const std::size_t size = own_size + payload.size();
  std::array<std::uint8_t, kIpv6Size + kUdpSize> headers{};
  const std::size_t headers_size = write_ip_and_udp(envelope, size, kUdpSize + size, headers);
  FieldWriter writer(out);
  lay_out(writer, transport);
  std::ranges::copy(compute_icrc(ByteView(headers).first(headers_size), out.first(writer.end()), payload),
                    &out[writer.end()]);
  return out.first(own_size);
}

ByteBuffer encode_frame(const Envelope& envelope, const Transport& transport, ByteView payload,
                        ByteBuffer out) {
  const std::size_t total_size = frame_size(envelope, transport, payload.size());
  ensure(total_size <= out.size(), "the buffer holds the frame");
  ensure(envelope.outer || !envelope.srh, "an SRH follows an outer header");
  const ByteBuffer frame = out.first(total_size);
  write_ethernet(envelope, frame);
  if (envelope.outer) write_outer(envelope, frame.subspan(kEthernetSize));

  const ByteBuffer inner = frame.subspan(kEthernetSize + outer_size(envelope));
  const std::size_t size = datagram_size(transport, payload.size());
  const std::size_t headers_size = write_ip_and_udp(envelope, size, udp_length(transport, size), inner);
  write_datagram(inner.first(headers_size), transport, payload, inner.subspan(headers_size));
  return frame;
}

ByteBuffer trim_frame(ByteBuffer frame, std::size_t size, std::uint8_t dscp) {
  const ByteBuffer kept = frame.first(std::min(size, frame.size()));
  ensure(kept.size() >= kEthernetSize + kIpv6Size, "trimming keeps the outermost IP header");
  const ByteBuffer packet = kept.subspan(kEthernetSize);
  IpLayer layer = read_ip(static_cast<IpVersion>(kIpVersion.load(packet.data())), packet);
  layer.ip.dscp = dscp;
  layer.total_size = packet.size();
  write_ip(layer, packet);
  return kept;
}

}  // namespace weft::wire
