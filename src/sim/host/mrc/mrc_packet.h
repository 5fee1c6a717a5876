// How MRC's messages sit in the 24-byte body of a simulated packet, and what they weigh on a link.
#pragma once

#include <cstdint>

#include "core/packet.h"
#include "network/mrc/messages.h"
#include "sim/scenario/transport_settings.h"

namespace weft::sim {

// Link time in bytes, besides what follows the UDP header.
constexpr std::uint32_t encapsulation_bytes(IpVersion inner, bool srv6, bool srh) {
  return kFramingBytes + kEthernetSize + (srv6 ? kIpv6Size : 0) + (srh ? kSrhSize : 0) +
         (inner == IpVersion::kIpv6 ? kIpv6Size : kIpv4Size) + kUdpSize;
}

// Write and Sack are too large as they are, so their flags share a word with a 24-bit field.
// The other messages are stored whole, by Packet::set_body().
struct WriteBody {
  std::uint64_t address;
  std::uint32_t psn_and_flags;
  std::uint32_t message_length;
  std::uint32_t immediate;
  std::uint16_t msn;
  std::uint16_t rqmsn;
};

struct SackBody {
  std::uint64_t bitmap;
  std::uint32_t cack_and_flags;
  std::uint32_t received_and_penalty;
  std::int16_t trigger_offset;
  std::int16_t bitmap_offset;
  Ev entropy;
  std::uint16_t out_of_order;
};

constexpr std::uint32_t flag(bool set, unsigned bit) { return static_cast<std::uint32_t>(set) << bit; }
constexpr bool has_flag(std::uint32_t word, unsigned bit) { return ((word >> bit) & 1) != 0; }

inline void pack(Packet& packet, const mrc::Write& write) {
  const std::uint32_t flags = flag(write.first, 24) | flag(write.last, 25) | flag(write.has_immediate, 26) |
                              flag(write.ack_request, 27) | flag(write.retransmission, 28);
  packet.payload_bytes = write.payload;
  packet.set_body(WriteBody{write.address, write.psn.value() | flags, write.message_length, write.immediate,
                            write.msn, write.rqmsn});
}

inline mrc::Write unpack_write(const Packet& packet) {
  const auto body = packet.body_as<WriteBody>();
  return {.psn = Psn(body.psn_and_flags),
          .address = body.address,
          .message_length = body.message_length,
          .immediate = body.immediate,
          .msn = body.msn,
          .rqmsn = body.rqmsn,
          .payload = packet.payload_bytes,
          .first = has_flag(body.psn_and_flags, 24),
          .last = has_flag(body.psn_and_flags, 25),
          .has_immediate = has_flag(body.psn_and_flags, 26),
          .ack_request = has_flag(body.psn_and_flags, 27),
          .retransmission = has_flag(body.psn_and_flags, 28)};
}

inline void pack(Packet& packet, const mrc::Sack& sack) {
  const std::uint32_t flags = flag(sack.answers_probe, 24) | flag(sack.retransmission, 25) |
                              flag(sack.restore_window, 26) | static_cast<std::uint32_t>(sack.advice) << 30;
  packet.set_body(SackBody{sack.bitmap, sack.cack_psn.value() | flags,
                           sack.received_bytes | std::uint32_t{sack.window_penalty} << 24,
                           sack.trigger_offset, sack.bitmap_offset, sack.entropy, sack.out_of_order});
}

inline mrc::Sack unpack_sack(const Packet& packet) {
  const auto body = packet.body_as<SackBody>();
  return {.bitmap = body.bitmap,
          .cack_psn = Psn(body.cack_and_flags),
          .received_bytes = body.received_and_penalty & Psn::kMask,
          .trigger_offset = body.trigger_offset,
          .bitmap_offset = body.bitmap_offset,
          .entropy = body.entropy,
          .out_of_order = body.out_of_order,
          .advice = static_cast<mrc::PathAdvice>(body.cack_and_flags >> 30),
          .answers_probe = has_flag(body.cack_and_flags, 24),
          .retransmission = has_flag(body.cack_and_flags, 25),
          .restore_window = has_flag(body.cack_and_flags, 26),
          .window_penalty = static_cast<std::uint8_t>(body.received_and_penalty >> 24)};
}

template <class Message>
void pack(Packet& packet, const Message& message) {
  packet.set_body(message);
}

}  // namespace weft::sim
