#include "network/wire/decode.h"

#include <algorithm>

#include "network/wire/icrc.h"
#include "network/wire/ip_layout.h"
#include "network/wire/transport_layout.h"
#include "network/wire/unwrap.h"

namespace weft::wire {
namespace {

// The top three bits of an opcode name the transport service.
constexpr auto kService = kAt<0, 3>;
constexpr std::uint64_t kMrcService = 0b110;
constexpr std::size_t kLongestDatagram = 0xFFFF - kIpv4Size - kUdpSize;

bool was_trimmed(const Decoded& decoded, const Datagram& datagram, const std::optional<Dscps>& dscps) {
  const std::uint8_t dscp = decoded.envelope.outermost().dscp;
  if (dscps) return dscps->marks_trimmed(dscp);
  // Answers travel in the control class, which is never trimmed.
  const Body& body = decoded.transport.body;
  if (!std::holds_alternative<Write>(body) && !std::holds_alternative<Probe>(body) &&
      !std::holds_alternative<EndpointRequest>(body)) {
    return false;
  }
  if (datagram.size_on_wire < datagram.size_by_outer) return Dscps().marks_trimmed(dscp);
  // An inner header keeps its length, as the UDP header does.
  if (decoded.envelope.outer && kUdpSize + datagram.size_by_inner != decoded.udp_length) return false;
  return kUdpSize + datagram.size_by_outer < decoded.udp_length;
}

// For a packet that was not trimmed.
Verdict check_lengths(const Datagram& datagram, Decoded& decoded) {
  if (datagram.size_on_wire < datagram.size_by_outer) return Verdict::kShorterThanIpLength;
  if (datagram.size_by_inner != datagram.size_by_outer) return Verdict::kBadInnerLength;
  if (decoded.udp_length == kUdpSize + datagram.size_by_inner) return Verdict::kMrc;
  // Where the capture cut off the reason, the default is a trim, so the odd length is accepted.
  auto* const nack = std::get_if<Nack>(&decoded.transport.body);
  if (nack == nullptr || !is_trim(nack->nack_reason)) return Verdict::kBadUdpLength;
  nack->trimmed_udp_length = decoded.udp_length;
  return Verdict::kMrc;
}

// `size` is the datagram's as it was sent, and `present` what there is of it.
Verdict find_payload(ByteView present, std::size_t size, std::size_t headers_size, Decoded& decoded) {
  if (size < headers_size + kIcrcSize) return Verdict::kBadSizeForOpcode;
  const std::size_t padded_size = size - headers_size - kIcrcSize;
  if (padded_size != 0 && !std::holds_alternative<Write>(decoded.transport.body)) {
    return Verdict::kBadSizeForOpcode;
  }
  const std::size_t pad = kBthPad.load(present.data());
  if (padded_size % 4 != 0 || pad > padded_size) return Verdict::kBadPadding;
  decoded.payload_size = padded_size - pad;
  const ByteView rest = present.subspan(decoded.header_bytes);
  decoded.payload = rest.first(std::min(rest.size(), decoded.payload_size));
  return Verdict::kMrc;
}

bool has_right_icrc(const Datagram& datagram, ByteView whole) {
  return std::ranges::equal(compute_icrc(datagram.ip_and_udp, whole.first(whole.size() - kIcrcSize)),
                            whole.last(kIcrcSize));
}

Verdict decode_reserved(const Datagram& datagram, ByteView present, Decoded& decoded) {
  FieldReader reader(present);
  lay_out(reader, decoded.transport.bth);
  if (present.size() == datagram.size_by_inner && present.size() >= kBthSize + kIcrcSize)
    decoded.icrc_ok = has_right_icrc(datagram, present);
  return Verdict::kReservedOpcode;
}

Verdict decode_transport(const Datagram& datagram, const std::optional<Dscps>& dscps, Decoded& decoded) {
  const ByteView present = datagram.bytes.first(std::min(datagram.bytes.size(), datagram.size_by_outer));
  if (!present.empty() && kService.load(present.data()) != kMrcService) return Verdict::kOtherTransport;
  if (present.size() < kBthSize) {
    const bool was_longer = std::min(datagram.size_on_wire, datagram.size_by_outer) >= kBthSize;
    return was_longer ? Verdict::kCutByCapture : Verdict::kEndsInHeaders;
  }
  const std::optional<Body> body = body_for(static_cast<Opcode>(present[0]));
  if (!body) return decode_reserved(datagram, present, decoded);
  if (kBthVersion.load(present.data()) != 0) return Verdict::kBadVersion;

  decoded.transport.body = *body;
  FieldReader reader(present);
  lay_out(reader, decoded.transport);
  decoded.header_bytes = std::min(reader.end(), present.size());
  decoded.trimmed = was_trimmed(decoded, datagram, dscps);
  if (decoded.trimmed) {
    // Behind a UDP socket the length as sent is lost, so one that does not add up is no fault of the packet.
    const std::size_t size_as_sent = std::max<std::size_t>(decoded.udp_length, kUdpSize) - kUdpSize;
    find_payload(present, size_as_sent, reader.end(), decoded);
    return Verdict::kMrc;
  }

  if (const Verdict lengths = check_lengths(datagram, decoded); lengths != Verdict::kMrc) return lengths;
  const Verdict verdict = find_payload(present, datagram.size_by_inner, reader.end(), decoded);
  if (verdict == Verdict::kMrc && present.size() == datagram.size_by_inner)
    decoded.icrc_ok = has_right_icrc(datagram, present);
  return verdict;
}

}  // namespace

std::string_view explain(Verdict verdict) {
  switch (verdict) {
    case Verdict::kMrc:
      break;
    case Verdict::kNotIp:
      return "not IP";
    case Verdict::kNotUdp:
      return "not UDP";
    case Verdict::kFragment:
      return "an IP fragment";
    case Verdict::kOtherPort:
      return "UDP to another port";
    case Verdict::kOtherTransport:
      return "an opcode outside MRC's range, such as RoCE's";
    case Verdict::kCutByCapture:
      return "truncated: the capture's snap length cut the frame before the end of the BTH";
    case Verdict::kEndsInHeaders:
      return "truncated: the packet ends before the end of the BTH";
    case Verdict::kBadIpHeader:
      return "malformed: the IP header's version or length is impossible";
    case Verdict::kShorterThanIpLength:
      return "truncated: the frame is shorter than its IP length";
    case Verdict::kBadInnerLength:
      return "malformed: the inner and outer IP lengths disagree";
    case Verdict::kBadUdpLength:
      return "malformed: the UDP and IP lengths disagree";
    case Verdict::kReservedOpcode:
      return "malformed: the opcode is reserved";
    case Verdict::kBadVersion:
      return "malformed: the BTH's version is not 0";
    case Verdict::kBadSizeForOpcode:
      return "malformed: the size does not fit the opcode";
    case Verdict::kBadPadding:
      return "malformed: the payload and its padding are not whole words";
  }
  return "MRC";
}

Decoded decode_frame(ByteView frame, const DecodeOptions& options, LinkLayer link, std::size_t wire_size) {
  Decoded decoded;
  Datagram datagram;
  decoded.verdict = unwrap_frame(frame, link, wire_size, decoded.envelope, datagram);
  if (decoded.verdict != Verdict::kMrc) return decoded;
  decoded.has_addresses = true;
  decoded.udp_length = static_cast<std::uint16_t>(kUdpLength.load(datagram.ip_and_udp.last(kUdpSize).data()));
  const bool on_port = std::ranges::count(options.ports, decoded.envelope.destination_port) != 0;
  decoded.verdict = on_port ? decode_transport(datagram, options.dscps, decoded) : Verdict::kOtherPort;
  return decoded;
}

Decoded decode_datagram(const Envelope& envelope, ByteView datagram, const Dscps& dscps) {
  Decoded decoded{.envelope = envelope, .has_addresses = true};
  const std::size_t size = datagram.size();
  if (size > kLongestDatagram) {
    decoded.verdict = Verdict::kBadUdpLength;
    return decoded;
  }
  decoded.udp_length = static_cast<std::uint16_t>(kUdpSize + size);
  std::array<std::uint8_t, kIpv6Size + kUdpSize> headers{};
  const std::size_t headers_size = write_ip_and_udp(envelope, size, decoded.udp_length, headers);
  decoded.verdict =
      decode_transport({ByteView(headers).first(headers_size), datagram, size, size, size}, dscps, decoded);
  return decoded;
}

}  // namespace weft::wire
