// What the client and the server of `weft perf` agree on.
//
// Each sends one line that introduces its QP, and the rest is MRC. The client writes a known stream, a
// message at a time, round a ring of slots. The server checks each message, and answers with an empty write
// whose immediate is the number of bytes that were right. That also frees the slot. An empty message ends it
// all.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/ids.h"
#include "core/random.h"
#include "device/net/channel.h"

namespace weft::perf {

inline constexpr std::uint32_t kMessageSize = 256 << 10;
inline constexpr std::uint32_t kSlots = 16;
inline constexpr std::size_t kRingSize = std::size_t{kMessageSize} * kSlots;

constexpr std::uint64_t slot_offset(std::uint64_t message) { return message % kSlots * kMessageSize; }

// No two words of the source are alike, and each message starts one word further into it. So bytes that are
// stale or in the wrong place show, and the client need not write its buffer again for each message.
class Stream {
 public:
  static constexpr std::size_t kWord = sizeof(std::uint64_t);
  static constexpr std::uint64_t kStarts = 4093;  // a prime, so that each slot gets every start in turn
  static constexpr std::size_t kSourceSize = kMessageSize + kStarts * kWord;

  explicit Stream(const net::Channel::QpInfo& server) : seed_(mix(index_of(server.key))) {}

  void fill(std::span<std::uint8_t> source) const;
  static std::uint64_t offset_of(std::uint64_t message) { return message % kStarts * kWord; }
  bool matches(std::uint64_t message, std::span<const std::uint8_t> bytes) const;

 private:
  std::uint64_t seed_;
};

std::string introduction(const net::Device& device, const net::Channel::QpInfo& qp_info);
std::string refusal(const std::string& cause);
// Throws an InputError if the line is a refusal or no introduction, or the two devices do not match.
net::Channel::QpInfo read_introduction(const std::string& line, net::Device& own);

// Where nothing names the UDP back end's addresses, it takes that of the TCP connection.
net::Options with_default_address(net::Options options, const net::Address& address);

}  // namespace weft::perf
