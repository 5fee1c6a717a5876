// What endpoints tell each other to send messages with Write and Write with Immediate alone. docs/mpi.md
// describes the exchange. The parsers take any bytes, and give nothing for what no endpoint would send.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/psn.h"
#include "device/net/memory.h"
#include "device/net/sockets/address.h"
#include "network/wire/bit_fields.h"

namespace weft::messaging {

inline constexpr std::size_t kNameSize = 32;
inline constexpr std::size_t kHeaderSize = 36;
inline constexpr std::size_t kGrantSize = 16;
inline constexpr std::size_t kLargestEager = 16 << 10;
inline constexpr std::uint64_t kLargestMessage = std::uint64_t{1} << 40;
// Each end keeps a ring of slots for the other's messages, and a credit stands for a free one.
inline constexpr std::uint32_t kRingSlots = 32;
inline constexpr std::size_t kSlotSize = kHeaderSize + kLargestEager;

// The address of an endpoint.
struct Name {
  net::Address address;  // of its first plane
  std::uint8_t planes = 0;
  std::uint8_t slot = 0;
  std::uint64_t token = 0;  // usually random, so that only those who were given the name can connect

  auto operator<=>(const Name&) const = default;
};

inline std::uint64_t random_token() { return std::uint64_t{net::secret_bits()} << 32 | net::secret_bits(); }

// A datagram that opens or ends a connection.
struct Greeting {
  enum class Kind : std::uint8_t { kCall, kAnswer, kGoodbye };

  Kind kind = Kind::kCall;
  Name from;
  std::uint64_t to = 0;  // a token
  std::uint32_t qp = 0;
  Psn first_psn;
  std::uint32_t mtu = 0;
  net::Key ring{};
  std::uint32_t immediates = 0;  // that have arrived, in a goodbye
};

// What a write's immediate says.
struct Notice {
  enum class Kind : std::uint8_t {
    kMessage,  // in the next slot. The value is credits
    kCredits,
    kGrant,  // in the mailbox of the offer that the value numbers
    kData,   // of the grant that the value numbers, all in place
  };
  static constexpr unsigned kValueBits = 30;
  static constexpr std::uint32_t kValueMask = (1U << kValueBits) - 1;

  static Notice in(std::uint32_t immediate) {
    return {static_cast<Kind>(immediate >> kValueBits), immediate & kValueMask};
  }
  std::uint32_t immediate() const { return static_cast<std::uint32_t>(kind) << kValueBits | value; }

  Kind kind{};
  std::uint32_t value = 0;
};

// What a receive is matched against, and learns of its message.
struct Label {
  bool tagged = false;
  bool has_data = false;
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
  std::uint64_t length = 0;
};

// A message whose bytes stay with the sender until a receive has matched it.
struct Offer {
  std::uint32_t id = 0;
  net::Key mailbox{};  // for the grant
};

struct Message {
  Label label;
  std::optional<Offer> offer;
  wire::ByteView payload;  // if there is no offer
};

// Where the first `length` bytes of an offered message are to go.
struct Grant {
  std::uint32_t id = 0;
  net::Key buffer{};
  std::uint64_t length = 0;
};

std::array<std::uint8_t, kNameSize> encode(const Name& name);
std::vector<std::uint8_t> encode(const Greeting& greeting);
std::vector<std::uint8_t> encode(const Message& message);
std::vector<std::uint8_t> encode(const Grant& grant);

std::optional<Name> parse_name(wire::ByteView bytes);
std::optional<Greeting> parse_greeting(wire::ByteView bytes);
// The payload points into `bytes`.
std::optional<Message> parse_message(wire::ByteView bytes);
std::optional<Grant> parse_grant(wire::ByteView bytes);

}  // namespace weft::messaging
