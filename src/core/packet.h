// A simulated packet: one cache line, no payload. Switches read its header and leave its body alone.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/ids.h"
#include "core/units.h"
#include "core/usid.h"

namespace weft {

// The DSCP code points of MRC section 7.5.5.1: whether a packet is control or data, and whether data may be
// trimmed or has been. They are independent of its class.
enum class CodePoint : std::uint8_t { kData, kTrimmable, kTrimmed, kTrimmedLastHop, kControl };

constexpr bool is_whole_data(CodePoint code_point) { return code_point <= CodePoint::kTrimmable; }
constexpr bool is_trimmed(CodePoint code_point) {
  return code_point == CodePoint::kTrimmed || code_point == CodePoint::kTrimmedLastHop;
}

enum class PacketKind : std::uint8_t {
  kWrite,
  kAck,
  kSack,
  kNack,
  kProbe,
  kEndpointRequest,
  kEndpointResponse,
  kCnp,
  kCredit,  // from a receiver that paces its senders
  kCreditRequest,
  kTelemetry,      // a PathTelemetry
  kLinkFrame,      // between neighbours: a pause or credits
  kFabricMessage,  // between the devices of a scheduled fabric
};

// The addresses of a packet that is routed hop by hop.
struct IpHeader {
  NicAddress source{};
  NicAddress destination{};
  std::uint32_t structured_ev = 0;  // the uplink to take at each tier, where switches read it
  std::uint32_t fabric_tag = 0;     // for the switches' own use between ingress and egress
};

// Ethernet's preamble and inter-frame gap: link time that a frame takes beyond its own bytes.
inline constexpr std::uint32_t kPreambleAndGap = 20;
// The same with the check sequence: link time beyond the bytes that a host or a capture sees.
inline constexpr std::uint32_t kFramingBytes = 4 + kPreambleAndGap;
inline constexpr std::uint32_t kEthernetSize = 14;
inline constexpr std::uint32_t kIpv4Size = 20;
inline constexpr std::uint32_t kIpv6Size = 40;
inline constexpr std::uint32_t kSrhSize = 24;  // with one segment
inline constexpr std::uint32_t kUdpSize = 8;
// The link time of the shortest frame, in bytes: InfiniBand's headers alone.
inline constexpr std::uint32_t kSmallestWireSize = 26;

struct alignas(64) Packet {
  // Written by each link. No two packets reach one port at the same instant, so these two fields put
  // an inbox in order.
  Time arrival;
  std::uint32_t ingress = 0;  // the receiving unit's port

  ConnectionId connection{};
  UsidList usids;                   // or the IpHeader: a fabric forwards by one or the other
  std::uint16_t wire_bytes = 0;     // link time, with preamble and gap
  std::uint16_t payload_bytes = 0;  // kept when the packet is trimmed, as the UDP length is
  std::uint16_t entropy = 0;
  PacketKind kind : 5 = PacketKind::kWrite;
  ClassId class_id : 3 = kDefaultClass;
  CodePoint code_point : 4 = CodePoint::kData;
  bool congestion_experienced : 1 = false;
  bool corrupt : 1 = false;       // in a way that only the receiver's iCRC reveals
  bool to_requestor : 1 = false;  // travels against the direction of its connection
  bool adaptive : 1 = false;      // switches may send it by any path
  std::array<std::uint64_t, 3> body{};

  // Copies all but the two fields that a link writes. A whole copy would have to wait for any recent store to
  // them.
  void copy_from(const Packet& other) {
    connection = other.connection;
    constexpr std::size_t kCopied = 16;
    std::memcpy(reinterpret_cast<std::byte*>(this) + kCopied,
                reinterpret_cast<const std::byte*>(&other) + kCopied, sizeof other - kCopied);
  }

  IpHeader ip() const { return std::bit_cast<IpHeader>(usids); }
  void set_ip(const IpHeader& header) { usids = std::bit_cast<UsidList>(header); }

  template <class Body>
  Body body_as() const {
    static_assert(sizeof(Body) <= sizeof body && std::is_trivially_copyable_v<Body>);
    Body result;
    std::memcpy(static_cast<void*>(&result), body.data(), sizeof result);
    return result;
  }
  template <class Body>
  void set_body(const Body& content) {
    static_assert(sizeof(Body) <= sizeof body && std::is_trivially_copyable_v<Body>);
    std::memcpy(body.data(), &content, sizeof content);
  }
};

// Neither trimmed nor control.
inline bool is_whole_write(const Packet& packet) {
  static_assert(index_of(PacketKind::kWrite) == 0 && index_of(CodePoint::kTrimmable) == 1);
  return packet.kind == PacketKind::kWrite && (index_of(packet.code_point) & 0xE) == 0;
}

static_assert(offsetof(Packet, usids) == 16);
static_assert(sizeof(Packet) == 64 && std::is_trivially_copyable_v<Packet>);

}  // namespace weft
