// How an MRC NIC writes the headers of its packets, and sends those that are control.
#pragma once

#include <bit>

#include "sim/host/mrc/mrc_nic.h"
#include "sim/host/mrc/mrc_packet.h"

namespace weft::sim {

struct Format {
  PacketKind kind;
  std::uint32_t bytes;
};

constexpr PacketKind kind_of(const mrc::Sack& /*unused*/) { return PacketKind::kSack; }
constexpr PacketKind kind_of(const mrc::Nack& /*unused*/) { return PacketKind::kNack; }
constexpr PacketKind kind_of(const mrc::Ack& /*unused*/) { return PacketKind::kAck; }
constexpr PacketKind kind_of(const mrc::Probe& /*unused*/) { return PacketKind::kProbe; }
constexpr PacketKind kind_of(const mrc::EndpointRequest& /*unused*/) { return PacketKind::kEndpointRequest; }
constexpr PacketKind kind_of(const mrc::EndpointResponse& /*unused*/) {
  return PacketKind::kEndpointResponse;
}
constexpr PacketKind kind_of(const congestion::Credit& /*unused*/) { return PacketKind::kCredit; }
constexpr PacketKind kind_of(const congestion::CreditRequest& /*unused*/) {
  return PacketKind::kCreditRequest;
}

// All but the body.
inline void write_header(Packet& packet, ConnectionId connection, const Route& route, Ev ev, Format format,
                         CodePoint code_point, ClassId id = kDefaultClass, bool adaptive = false,
                         bool to_requestor = false) {
  packet.connection = connection;
  packet.usids = route.paths.address(ev);
  packet.wire_bytes = static_cast<std::uint16_t>(route.encapsulation + format.bytes);
  packet.payload_bytes = 0;
  packet.entropy = ev.bits();
  packet.kind = format.kind;
  packet.class_id = id;
  packet.code_point = code_point;
  packet.congestion_experienced = false;
  packet.corrupt = false;
  packet.to_requestor = to_requestor;
  packet.adaptive = adaptive;
}

// An EV's plane is a port of the NIC that chose it. In a graph, this NIC may lack that port, or reach the
// peer only through others.
inline PortIndex MrcNic::control_port(const Route& route, Ev ev) const {
  if (shared_->addressing->mirrored()) return ev.plane();
  const PlaneMask working = route.ports & ports_.up();
  const PlaneMask usable = working != 0 ? working : route.ports;
  return (usable & plane_bit(ev.plane())) != 0 ? ev.plane()
                                               : static_cast<PortIndex>(std::countr_zero(usable));
}

template <class Message>
void MrcNic::send_control(const End& from, bool to_requestor, const Message& message, Ev ev, Time now,
                          NicOutput& output) {
  const Format format{kind_of(message), shared_->header_sizes[kind_of(message)]};
  ports_.send_control(control_port(from.route, ev), from.route.encapsulation + format.bytes, now,
                      output.context, [&](Packet& packet) {
                        write_header(packet, from.connection, from.route, ev, format, CodePoint::kControl,
                                     kDefaultClass, false, to_requestor);
                        pack(packet, message);
                      });
}

}  // namespace weft::sim
