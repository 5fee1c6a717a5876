#include "device/messaging/protocol.h"

#include <algorithm>
#include <bit>

#include "device/net/options.h"

namespace weft::messaging {
namespace {

using wire::kAt;

// "MRC" and the version of this protocol.
constexpr std::uint32_t kMagic = 0x4D524301;
constexpr std::size_t kNameFieldsSize = kNameSize - sizeof(wire::IpAddress);
constexpr std::size_t kGreetingFieldsSize = 28;

void lay_out_name(auto& io, auto& magic, auto& name) {
  io.header(kNameFieldsSize);
  io.field(kAt<0, 32>, "magic", magic);
  io.field(kAt<32, 8>, "planes", name.planes);
  io.field(kAt<40, 8>, "slot", name.slot);
  io.field(kAt<64, 64>, "token", name.token);
}

void lay_out_greeting(auto& io, auto& greeting) {
  io.header(kGreetingFieldsSize);
  io.field(kAt<0, 64>, "to", greeting.to);
  io.field(kAt<64, 8>, "kind", greeting.kind);
  io.field(kAt<72, 24>, "qp", greeting.qp);
  io.field(kAt<104, 24>, "first_psn", greeting.first_psn);
  io.field(kAt<128, 32>, "mtu", greeting.mtu);
  io.field(kAt<160, 32>, "ring", greeting.ring);
  io.field(kAt<192, 32>, "immediates", greeting.immediates);
}

void lay_out_header(auto& io, auto& label, auto& is_offer, auto& offer) {
  io.header(kHeaderSize);
  io.field(kAt<0, 1>, "offer", is_offer);
  io.field(kAt<1, 1>, "tagged", label.tagged);
  io.field(kAt<2, 1>, "has_data", label.has_data);
  io.field(kAt<32, 64>, "tag", label.tag);
  io.field(kAt<96, 64>, "data", label.data);
  io.field(kAt<160, 64>, "length", label.length);
  io.field(kAt<226, Notice::kValueBits>, "id", offer.id);
  io.field(kAt<256, 32>, "mailbox", offer.mailbox);
}

void lay_out_grant(auto& io, auto& grant) {
  io.header(kGrantSize);
  io.field(kAt<2, Notice::kValueBits>, "id", grant.id);
  io.field(kAt<32, 32>, "buffer", grant.buffer);
  io.field(kAt<64, 64>, "length", grant.length);
}

}  // namespace

std::array<std::uint8_t, kNameSize> encode(const Name& name) {
  std::array<std::uint8_t, kNameSize> bytes{};
  wire::FieldWriter writer(bytes);
  lay_out_name(writer, kMagic, name);
  std::ranges::copy(name.address.gid(), &bytes[kNameFieldsSize]);
  return bytes;
}

std::vector<std::uint8_t> encode(const Greeting& greeting) {
  std::vector<std::uint8_t> bytes(kGreetingFieldsSize + kNameSize);
  wire::FieldWriter writer(bytes);
  lay_out_greeting(writer, greeting);
  std::ranges::copy(encode(greeting.from), &bytes[kGreetingFieldsSize]);
  return bytes;
}

std::vector<std::uint8_t> encode(const Message& message) {
  std::vector<std::uint8_t> bytes(kHeaderSize + message.payload.size());
  wire::FieldWriter writer(bytes);
  const bool is_offer = message.offer.has_value();
  const Offer offer = message.offer.value_or(Offer());
  lay_out_header(writer, message.label, is_offer, offer);
  std::ranges::copy(message.payload, bytes.begin() + kHeaderSize);
  return bytes;
}

std::vector<std::uint8_t> encode(const Grant& grant) {
  std::vector<std::uint8_t> bytes(kGrantSize);
  wire::FieldWriter writer(bytes);
  lay_out_grant(writer, grant);
  return bytes;
}

std::optional<Name> parse_name(wire::ByteView bytes) {
  if (bytes.size() != kNameSize) return std::nullopt;
  wire::FieldReader reader(bytes);
  std::uint32_t magic = 0;
  Name name;
  lay_out_name(reader, magic, name);
  wire::IpAddress gid{};
  std::ranges::copy(bytes.subspan(kNameFieldsSize), gid.begin());
  name.address = net::Address::from_gid(gid);
  return magic == kMagic ? std::optional(name) : std::nullopt;
}

std::optional<Greeting> parse_greeting(wire::ByteView bytes) {
  if (bytes.size() != kGreetingFieldsSize + kNameSize) return std::nullopt;
  wire::FieldReader reader(bytes);
  Greeting greeting;
  lay_out_greeting(reader, greeting);
  const std::optional<Name> from = parse_name(bytes.subspan(kGreetingFieldsSize));
  const bool has_mtu = std::has_single_bit(greeting.mtu) && greeting.mtu >= net::kSmallestMtu &&
                       greeting.mtu <= net::kLargestMtu;
  if (!from || !has_mtu || greeting.kind > Greeting::Kind::kGoodbye) return std::nullopt;
  greeting.from = *from;
  return greeting;
}

std::optional<Message> parse_message(wire::ByteView bytes) {
  if (bytes.size() < kHeaderSize || bytes.size() > kSlotSize) return std::nullopt;
  wire::FieldReader reader(bytes);
  Message message{.payload = bytes.subspan(kHeaderSize)};
  bool is_offer = false;
  Offer offer;
  lay_out_header(reader, message.label, is_offer, offer);
  if (is_offer) message.offer = offer;
  const bool fits = message.label.length <= kLargestMessage &&
                    message.payload.size() == (is_offer ? 0 : message.label.length);
  return fits ? std::optional(message) : std::nullopt;
}

std::optional<Grant> parse_grant(wire::ByteView bytes) {
  if (bytes.size() != kGrantSize) return std::nullopt;
  wire::FieldReader reader(bytes);
  Grant grant;
  lay_out_grant(reader, grant);
  return grant;
}

}  // namespace weft::messaging
