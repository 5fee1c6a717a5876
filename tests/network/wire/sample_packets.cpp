#include "network/wire/sample_packets.h"

#include <algorithm>
#include <string>

#include "network/wire/transport_layout.h"

namespace weft::wire {
namespace {

void fill(Random& random, ByteBuffer bytes) {
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.bits());
}

Ip random_ip(Random& random, IpVersion version) {
  Ip ip{.version = version,
        .dscp = static_cast<std::uint8_t>(random.below(48)),
        .ecn = static_cast<Ecn>(random.below(4)),
        .hop_limit = static_cast<std::uint8_t>(32 + random.below(200))};
  const std::size_t size = version == IpVersion::kV4 ? 4 : 16;
  fill(random, ByteBuffer(ip.source).first(size));
  fill(random, ByteBuffer(ip.destination).first(size));
  ip.source[0] = ip.destination[0] = version == IpVersion::kV4 ? 10 : 0xfd;
  if (version == IpVersion::kV4) ip.identification = static_cast<std::uint16_t>(random.bits());
  return ip;
}

Envelope random_envelope(Random& random, Wrapping wrapping) {
  const bool is_v4 = wrapping == Wrapping::kIpv4 || wrapping == Wrapping::kSrv6AroundIpv4;
  Envelope envelope{.source_mac = {2, 0, 0, 0, 0, 1},
                    .destination_mac = {2, 0, 0, 0, 0, 2},
                    .ip = random_ip(random, is_v4 ? IpVersion::kV4 : IpVersion::kV6),
                    .destination_port = random.chance(0.5) ? kRocePort : kPrintedPort};
  envelope.set_entropy(static_cast<std::uint32_t>(random.bits()) | 0xC000);
  if (wrapping >= Wrapping::kSrv6) envelope.outer = random_ip(random, IpVersion::kV6);
  if (wrapping == Wrapping::kSrv6WithSrh) {
    envelope.srh = {static_cast<std::uint8_t>(random.below(2)), static_cast<std::uint16_t>(random.bits()),
                    random_ip(random, IpVersion::kV6).destination};
  }
  return envelope;
}

}  // namespace

Octets Sample::frame() const {
  Octets bytes(frame_size(envelope, transport, payload.size()), 0xAA);
  encode_frame(envelope, transport, payload, bytes);
  return bytes;
}

Octets Sample::trimmed_frame(std::uint8_t dscp, std::size_t extra) const {
  Octets bytes = frame();
  const std::size_t bth_offset = bytes.size() - datagram_size(transport, payload.size());
  bytes.resize(trim_frame(bytes, bth_offset + 20 + extra, dscp).size());
  return bytes;
}

Sample random_sample(Random& random, Opcode opcode, Wrapping wrapping) {
  Sample sample{random_envelope(random, wrapping), {.body = *body_for(opcode)}};
  // Reading noise fills every field over its whole width.
  Octets noise(64);
  fill(random, noise);
  noise[0] = static_cast<std::uint8_t>(opcode);
  FieldReader reader(noise);
  lay_out(reader, sample.transport);
  if (std::holds_alternative<Write>(sample.transport.body)) {
    sample.payload.resize(64 + random.below(200));
    fill(random, sample.payload);
  }
  if (auto* const nack = std::get_if<Nack>(&sample.transport.body); nack != nullptr && random.chance(0.5)) {
    nack->nack_reason = NackReason::kTrimmedLastHop;
    nack->trimmed_udp_length = 4144;
  }
  return sample;
}

std::vector<Sample> random_samples(Random& random) {
  std::vector<Sample> samples;
  for (const Wrapping wrapping : kWrappings) {
    for (unsigned value = 0; value < 256; ++value) {
      const auto opcode = static_cast<Opcode>(value);
      if (body_for(opcode)) samples.push_back(random_sample(random, opcode, wrapping));
    }
  }
  return samples;
}

Octets from_hex(std::string_view hex) {
  std::string digits(hex);
  std::erase(digits, ' ');
  Octets bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(digits.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

}  // namespace weft::wire
