// The first byte chooses the link layer and whether the code points are known, the second is how much a
// capture cut off, and the rest is the frame.
#include <algorithm>
#include <vector>

#include "core/error.h"
#include "fuzz/targets.h"
#include "network/wire/describe.h"
#include "network/wire/encode.h"

namespace weft::fuzz {
namespace {

constexpr unsigned kLinkLayers = static_cast<unsigned>(wire::LinkLayer::kBsdLoopback) + 1;

void check_round_trip(const wire::Decoded& decoded) {
  std::vector<std::uint8_t> bytes(wire::datagram_size(decoded.transport, decoded.payload.size()));
  wire::Envelope envelope{.ip = decoded.envelope.ip};
  envelope.ip.dscp = 0;
  wire::Transport sent = decoded.transport;
  // A socket cannot send it.
  if (auto* const nack = std::get_if<wire::Nack>(&sent.body)) nack->trimmed_udp_length.reset();
  wire::encode_datagram(envelope, sent, decoded.payload, bytes);
  const wire::Decoded again = wire::decode_datagram(envelope, bytes);
  ensure(again.intact() && again.transport == sent && std::ranges::equal(again.payload, decoded.payload),
         "a decoded packet can be encoded and decoded again");
}

}  // namespace

bool try_packet_decoder(std::string_view bytes) {
  if (bytes.size() < 2) return false;
  const auto choice = static_cast<std::uint8_t>(bytes[0]);
  // A copy of its own, so that AddressSanitizer sees a read on either side of it.
  const std::vector<std::uint8_t> frame(bytes.begin() + 2, bytes.end());
  wire::DecodeOptions options;
  if (choice >= 0x80) options.dscps.emplace();
  const wire::Decoded decoded =
      wire::decode_frame(frame, options, static_cast<wire::LinkLayer>((choice & 0x7fU) % kLinkLayers),
                         frame.size() + static_cast<std::uint8_t>(bytes[1]));
  ensure(!wire::summarise(decoded).empty() && !wire::list_fields(decoded).empty(),
         "any frame can be described");
  if (decoded.verdict != wire::Verdict::kMrc) return false;
  ensure(decoded.payload.size() <= decoded.payload_size, "no more payload is present than was sent");
  if (decoded.icrc_ok) check_round_trip(decoded);
  return true;
}

}  // namespace weft::fuzz
