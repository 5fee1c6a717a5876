// What one endpoint sends another, given to each of the parsers.
#include <algorithm>

#include "core/error.h"
#include "device/messaging/protocol.h"
#include "fuzz/targets.h"

namespace weft::fuzz {
namespace {

// Bits that no field names are dropped, so the bytes settle only after one round.
bool survives(wire::ByteView bytes, const auto& parse) {
  const auto parsed = parse(bytes);
  if (!parsed) return false;
  const auto encoded = messaging::encode(*parsed);
  const auto again = parse(encoded);
  ensure(encoded.size() == bytes.size() && again && messaging::encode(*again) == encoded,
         "what is parsed can be encoded, and is parsed alike");
  return true;
}

}  // namespace

bool try_messages(std::string_view bytes) {
  const std::vector<std::uint8_t> own(bytes.begin(), bytes.end());
  if (const auto message = messaging::parse_message(own)) {
    ensure(message->payload.size() <= messaging::kLargestEager &&
               (message->offer || message->payload.size() == message->label.length),
           "a message that is no offer has all its bytes");
  }
  return std::ranges::max({survives(own, messaging::parse_name), survives(own, messaging::parse_greeting),
                           survives(own, messaging::parse_message), survives(own, messaging::parse_grant)});
}

}  // namespace weft::fuzz
