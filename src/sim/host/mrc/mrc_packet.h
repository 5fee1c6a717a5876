// How MRC's messages sit in the 24-byte body of a simulated packet, and what they weigh on a link.
#pragma once

#include <cstdint>

#include "core/packet.h"
#include "core/send_stamp.h"
#include "network/mrc/messages.h"
#include "sim/scenario/transport_settings.h"

namespace weft::sim {

// Link time in bytes, besides what follows the UDP header.
constexpr std::uint32_t encapsulation_bytes(IpVersion inner, bool srv6, bool srh) {
  return kFramingBytes + kEthernetSize + (srv6 ? kIpv6Size : 0) + (srh ? kSrhSize : 0) +
         (inner == IpVersion::kIpv6 ? kIpv6Size : kIpv4Size) + kUdpSize;
}

// Write and Sack are too large as they are, so their flags share 32 bits with a 24-bit field. They are put
// together in registers, since a word that is read just after its parts were stored has to wait for them. The
// other messages are stored whole, by Packet::set_body().
constexpr std::uint64_t halves(std::uint32_t low, std::uint32_t high) {
  return low | std::uint64_t{high} << 32;
}
constexpr std::uint32_t quarters(std::uint16_t low, std::uint16_t high) {
  return low | std::uint32_t{high} << 16;
}

template <class Part>
constexpr Part part_of(std::uint64_t word, unsigned position) {
  return static_cast<Part>(word >> position * sizeof(Part) * 8);
}

constexpr std::uint32_t flag(bool set, unsigned bit) { return static_cast<std::uint32_t>(set) << bit; }
constexpr bool has_flag(std::uint32_t word, unsigned bit) { return ((word >> bit) & 1) != 0; }

// A packet's address is a multiple of the least MTU. It serves only for captures, and is kept modulo 4 GiB.
inline constexpr std::uint64_t kAddressUnit = 256;

inline void pack(Packet& packet, const mrc::Write& write, Time now) {
  const std::uint32_t flags = flag(write.first, 24) | flag(write.last, 25) | flag(write.has_immediate, 26) |
                              flag(write.ack_request, 27) | flag(write.retransmission, 28);
  packet.payload_bytes = write.payload;
  packet.body = {send_stamp(now) | static_cast<std::uint32_t>(write.address) / kAddressUnit,
                 halves(write.psn.value() | flags, write.message_length),
                 halves(write.immediate, quarters(write.msn, write.rqmsn))};
}

inline mrc::Write unpack_write(const Packet& packet) {
  const auto psn_and_flags = part_of<std::uint32_t>(packet.body[1], 0);
  return {.psn = Psn(psn_and_flags),
          .address = (packet.body[0] & kMaskBelowStamp) * kAddressUnit,
          .message_length = part_of<std::uint32_t>(packet.body[1], 1),
          .immediate = part_of<std::uint32_t>(packet.body[2], 0),
          .msn = part_of<std::uint16_t>(packet.body[2], 2),
          .rqmsn = part_of<std::uint16_t>(packet.body[2], 3),
          .payload = packet.payload_bytes,
          .first = has_flag(psn_and_flags, 24),
          .last = has_flag(psn_and_flags, 25),
          .has_immediate = has_flag(psn_and_flags, 26),
          .ack_request = has_flag(psn_and_flags, 27),
          .retransmission = has_flag(psn_and_flags, 28)};
}

// With receiver credits the sender's target takes the place of the address.
inline constexpr unsigned kCreditTargetFlag = 29;

inline void set_credit_target(Packet& packet, Psn target) {
  packet.body[0] = (packet.body[0] & ~kMaskBelowStamp) | target.value();
  packet.body[1] |= flag(true, kCreditTargetFlag);
}

inline Psn credit_target_of(const Packet& packet) { return Psn(part_of<std::uint32_t>(packet.body[0], 0)); }

// A Write that is not its message's last and asks for nothing. Most are, and a responder needs only two of
// their fields, so code that is given this is compiled without the other cases.
inline bool is_plain_write(const Packet& packet) {
  return part_of<std::uint32_t>(packet.body[1], 0) >> 25 == 0;
}
inline mrc::Write unpack_plain_write(const Packet& packet) {
  return {.psn = Psn(part_of<std::uint32_t>(packet.body[1], 0)), .payload = packet.payload_bytes};
}

inline void pack(Packet& packet, const mrc::Sack& sack) {
  const std::uint32_t flags = flag(sack.answers_probe, 24) | flag(sack.retransmission, 25) |
                              flag(sack.restore_window, 26) | static_cast<std::uint32_t>(sack.advice) << 30;
  packet.body = {
      sack.bitmap,
      halves(sack.cack_psn.value() | flags, sack.received_bytes | std::uint32_t{sack.window_penalty} << 24),
      halves(quarters(static_cast<std::uint16_t>(sack.trigger_offset),
                      static_cast<std::uint16_t>(sack.bitmap_offset)),
             quarters(sack.entropy.bits(), sack.out_of_order))};
}

inline mrc::Sack unpack_sack(const Packet& packet) {
  const auto cack_and_flags = part_of<std::uint32_t>(packet.body[1], 0);
  const auto received_and_penalty = part_of<std::uint32_t>(packet.body[1], 1);
  return {.bitmap = packet.body[0],
          .cack_psn = Psn(cack_and_flags),
          .received_bytes = received_and_penalty & Psn::kMask,
          .trigger_offset = part_of<std::int16_t>(packet.body[2], 0),
          .bitmap_offset = part_of<std::int16_t>(packet.body[2], 1),
          .entropy = Ev::from_bits(part_of<std::uint16_t>(packet.body[2], 2)),
          .out_of_order = part_of<std::uint16_t>(packet.body[2], 3),
          .advice = static_cast<mrc::PathAdvice>(cack_and_flags >> 30),
          .answers_probe = has_flag(cack_and_flags, 24),
          .retransmission = has_flag(cack_and_flags, 25),
          .restore_window = has_flag(cack_and_flags, 26),
          .window_penalty = static_cast<std::uint8_t>(received_and_penalty >> 24)};
}

template <class Message>
void pack(Packet& packet, const Message& message) {
  packet.body = {};
  packet.set_body(message);
}

}  // namespace weft::sim
