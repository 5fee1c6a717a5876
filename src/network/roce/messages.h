// The packets of a reliable RoCE connection, and their sizes on the wire.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/packet.h"
#include "core/psn.h"
#include "core/send_stamp.h"

namespace weft::roce {

// One packet of an RDMA Write. The length of its payload travels beside it.
struct Write {
  Psn psn;
  std::uint32_t immediate = 0;
  bool first = false;
  bool last = false;
  bool has_immediate = false;  // only on the last packet of a message
  bool ack_request = false;
  bool retransmitted = false;  // for counting: a real header has no such bit, and the responder ignores it
};

enum class AckKind : std::uint8_t {
  kAck,
  kGoBack,  // a NAK: send everything from `expected` again
  kGap,     // a NAK: send the packets of the gap again
};

// Every kind acknowledges all packets before `expected`.
struct Ack {
  Psn expected;
  Psn gap_start;
  std::uint32_t gap_length = 0;
  AckKind kind = AckKind::kAck;
  bool marked = false;  // ECN marked a packet since the last ACK; only for controllers that need ACKs

  bool operator==(const Ack&) const = default;
};

// A congestion notification names its QP and says nothing more.
struct Cnp {};

template <class Header>
inline constexpr bool kFitsInPacket = std::is_trivially_copyable_v<Header> && sizeof(Header) <= 20;
static_assert(kFitsInPacket<Write> && kFitsInPacket<Ack> && kFitsInPacket<Cnp>);

// The body of a simulated ACK or CNP.
template <class Header>
struct Body {
  Header header;
  std::uint16_t qp = 0;  // among those of its connection
};

// That of a Write.
class WriteBody {
 public:
  WriteBody() = default;
  // `tag` is that of the Write's transfer, and stands for what the payload would say.
  WriteBody(const Write& write, std::uint16_t qp, std::uint32_t tag, Time sent)
      : stamp_and_qp_(send_stamp(sent) | qp),
        psn_(write.psn),
        immediate_(write.immediate),
        tag_(tag),
        first_(write.first),
        last_(write.last),
        has_immediate_(write.has_immediate),
        ack_request_(write.ack_request) {}

  Write header() const { return {psn_, immediate_, first_, last_, has_immediate_, ack_request_}; }
  std::uint16_t qp() const { return static_cast<std::uint16_t>(stamp_and_qp_); }
  std::uint32_t tag() const { return tag_; }

 private:
  std::uint64_t stamp_and_qp_ = 0;
  Psn psn_;
  std::uint32_t immediate_ = 0;
  std::uint32_t tag_ = 0;
  bool first_ = false;
  bool last_ = false;
  bool has_immediate_ = false;
  bool ack_request_ = false;
};

enum class Framing : std::uint8_t { kIpv4, kIpv6, kInfiniBand };

// What the responder does with a packet that overtook another.
enum class Ordering : std::uint8_t {
  kInOrder,     // discards it, and the requestor goes back
  kOutOfOrder,  // places it, and the requestor resends only what is lost
};

// The link time that every packet takes beyond its extension headers and payload. Like all the sizes
// below it includes Ethernet's preamble and gap.
constexpr std::uint32_t overhead_bytes(Framing framing) {
  constexpr std::uint32_t kBthAndIcrc = 12 + 4;
  constexpr std::uint32_t kLrhAndVcrc = 8 + 2;
  constexpr std::uint32_t kEthernetAndUdp = kFramingBytes + kEthernetSize + kUdpSize;
  if (framing == Framing::kInfiniBand) return kLrhAndVcrc + kBthAndIcrc;
  return kEthernetAndUdp + (framing == Framing::kIpv4 ? kIpv4Size : kIpv6Size) + kBthAndIcrc;
}

// A packet that may be placed out of order needs its own target address, and so its own RETH.
constexpr std::uint32_t wire_bytes(Framing framing, Ordering ordering, const Write& write,
                                   std::uint32_t payload_bytes) {
  const std::uint32_t reth = write.first || ordering == Ordering::kOutOfOrder ? 16 : 0;
  const std::uint32_t immediate = write.has_immediate ? 4 : 0;
  return overhead_bytes(framing) + reth + immediate + divide_up(payload_bytes, 4U) * 4;
}

// Selective NAKs are each vendor's own. Ours adds two words to the AETH.
constexpr std::uint32_t wire_bytes(Framing framing, const Ack& ack) {
  return overhead_bytes(framing) + 4 + (ack.kind == AckKind::kGap ? 8 : 0);
}

constexpr std::uint32_t wire_bytes(Framing framing, Cnp /*unused*/) { return overhead_bytes(framing) + 16; }

}  // namespace weft::roce
