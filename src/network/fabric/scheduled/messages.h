// What a scheduled fabric writes on the packets that it carries, and the messages of its own.
#pragma once

#include <bit>
#include <cstdint>

#include "core/packet.h"

namespace weft::fabric::scheduled {

// The fabric's header. It is all zero on a host's link, and on a packet that is forwarded as plain Ethernet.
struct Label {
  std::uint16_t frame_bytes = 0;  // the packet's wire_bytes on a host's link
  std::uint8_t container = 0;
  bool opens_container : 1 = false;
  bool later_cell : 1 = false;  // of a packet whose cells travel one by one
  bool congested : 1 = false;
  bool spared : 1 = false;  // not the one cell of its packet for which a fault's `probability` is drawn
  std::uint8_t unused : 4 = 0;
};

inline Label label_of(const Packet& packet) { return std::bit_cast<Label>(packet.ip().structured_ev); }
inline bool is_labelled(const Packet& packet) { return packet.ip().structured_ev != 0; }

inline void set_label(Packet& packet, Label label) {
  IpHeader ip = packet.ip();
  ip.structured_ev = std::bit_cast<std::uint32_t>(label);
  packet.set_ip(ip);
}

// A stream is what one edge sends to one port in one class. A packet carries the bytes that went before it,
// modulo 2^32, which gives both its place in the order and the running total.
inline std::uint32_t offset_of(const Packet& packet) { return packet.ip().fabric_tag; }

inline void set_offset(Packet& packet, std::int64_t offset) {
  IpHeader ip = packet.ip();
  ip.fabric_tag = static_cast<std::uint32_t>(offset);
  packet.set_ip(ip);
}

constexpr std::int32_t bytes_ahead(std::uint32_t offset, std::int64_t of) {
  return static_cast<std::int32_t>(offset - static_cast<std::uint32_t>(of));
}

inline bool is_control(const Packet& packet) { return packet.code_point == CodePoint::kControl; }

enum class MessageType : std::uint8_t {
  kRequest,       // Demand, to the port
  kRepeat,        // Demand, from a queue that has waited too long
  kGrant,         // the running total, from the port
  kCongested,     // nothing, from a port that gets too much without having granted it
  kHold,          // for how long, from a core device in the name of the port
  kReachability,  // Speeds, to a neighbour. The block's number is the packet's offset
};

// Running totals of a stream, so that any message makes up for those lost before it.
struct Demand {
  std::int64_t wanted = 0;
  std::int64_t sent = 0;
  std::int64_t unscheduled = 0;  // what was sent before the queue came into being
};

inline MessageType type_of(const Packet& message) { return static_cast<MessageType>(message.entropy); }

// The sender must still set wire_bytes.
template <class Body>
Packet make_message(MessageType type, NicAddress from, NicAddress to, const Body& body,
                    ClassId about = kDefaultClass) {
  Packet packet;
  packet.connection = kNoConnection;
  packet.set_ip({from, to});
  packet.entropy = index_of(type);
  packet.kind = PacketKind::kFabricMessage;
  packet.class_id = about;
  packet.code_point = CodePoint::kControl;
  packet.set_body(body);
  return packet;
}

}  // namespace weft::fabric::scheduled
