// The part of the MrcNic that takes packets in, and answers as a responder.
#include "sim/host/mrc/mrc_headers.h"
#include "sim/host/mrc/mrc_nic.h"

namespace weft::sim {

MrcNic::Receiver& MrcNic::receiver_for(ConnectionId id) {
  if (last_receiver_ == nullptr || last_receiver_->connection != id)
    last_receiver_ = &find_or_add_receiver(id);
  return *last_receiver_;
}

[[gnu::flatten]] void MrcNic::receive(const Packet& packet, NicOutput& output) {
  Receiver* const receiver = last_receiver_;
  const bool is_usual = is_whole_write(packet) && !packet.corrupt && is_plain_write(packet) &&
                        packet.arrival < ports_.next_change() && receiver != nullptr &&
                        receiver->connection == packet.connection;
  if (!is_usual) return receive_any(packet, output);
  ++output.context.counters.packets_delivered;
  follow_up(*receiver, packet, receive_write(*receiver, packet, unpack_plain_write(packet), output), output);
}

[[gnu::noinline, gnu::flatten]] void MrcNic::receive_any(const Packet& packet, NicOutput& output) {
  if (packet.arrival >= ports_.next_change()) refresh_ports(packet.arrival);
  if (packet.corrupt) {
    ++output.context.counters.corrupt_drops;
    return;
  }
  ++output.context.counters.packets_delivered;
  if (packet.to_requestor) return receive_as_requestor(packet, output);
  if (packet.kind == PacketKind::kLinkFrame) {
    ports_.handle_frame(packet);
    if (!ready_.empty()) transmit_at_ = packet.arrival;
    return;
  }
  Receiver& receiver = receiver_for(packet.connection);
  if (crediting_) note_demand(receiver, packet, output);
  if (packet.kind == PacketKind::kCreditRequest) return follow_up(receiver, packet, false, output);
  if (is_whole_write(packet))
    return follow_up(receiver, packet, receive_write(receiver, packet, unpack_write(packet), output), output);
  receive_other(receiver, packet, output);
  if (packet.kind != PacketKind::kEndpointResponse) follow_up(receiver, packet, false, output);
}

// True if an ACK is due.
bool MrcNic::receive_write(Receiver& receiver, const Packet& packet, const mrc::Write& write,
                           NicOutput& output) {
  const mrc::Responder::Verdict verdict = receiver.qp.handle_write(write, packet.congestion_experienced);
  if (verdict.place) output.goodput.add(receiver.job, packet);
  output.context.counters.out_of_order += verdict.out_of_order ? 1 : 0;
  if (verdict.duplicate) ++output.context.counters.duplicates;
  if (verdict.sack) send_sack(receiver, packet, output);
  return verdict.ack;
}

[[gnu::noinline, gnu::flatten]] void MrcNic::send_sack(Receiver& receiver, const Packet& trigger,
                                                       NicOutput& output) {
  const Ev ev = Ev::from_bits(trigger.entropy);
  send_control(receiver, true,
               receiver.qp.make_sack(unpack_write(trigger), ev, trigger.congestion_experienced),
               receiver.peer.reply_ev(ev), trigger.arrival, output);
}

// What follows the answer to any packet of the peer's. It may park the receiver.
void MrcNic::follow_up(Receiver& receiver, const Packet& packet, bool ack_is_due, NicOutput& output) {
  if (ack_is_due) acknowledge(receiver, Ev::from_bits(packet.entropy), packet.arrival, output);
  if (!receiver.peer.is_quiet(ports_.up() | receiver.unreported)) [[unlikely]] {
    send_requests(receiver, Ev::from_bits(packet.entropy), packet.arrival, output);
  }
  // An ACK mostly marks the end of a message.
  if (ack_is_due && receivers_.parks() && receiver.qp.has_no_gap()) {
    receiver.qp.shrink();
    receivers_.park(std::exchange(last_receiver_, nullptr)->slot,
                    packet.payload_bytes > 0 ? QpUse::kPayload : QpUse::kSignals);
  }
}

[[gnu::noinline]] void MrcNic::acknowledge(Receiver& receiver, Ev ev, Time now, NicOutput& output) {
  while (const auto tag = receiver.qp.poll_immediate())
    output.events.push_back({NicEvent::Kind::kReceived, receiver.connection, *tag});
  send_control(receiver, true, receiver.qp.make_ack(), receiver.peer.reply_ev(ev), now, output);
}

// A trimmed packet, a probe, or the answer to a request of the responder's own.
[[gnu::noinline]] void MrcNic::receive_other(Receiver& receiver, const Packet& packet, NicOutput& output) {
  const Ev ev = Ev::from_bits(packet.entropy);
  const auto reply = [&](const auto& message) {
    send_control(receiver, true, message, receiver.peer.reply_ev(ev), packet.arrival, output);
  };
  if (packet.kind == PacketKind::kEndpointResponse) {
    receiver.peer.handle_response(packet.body_as<mrc::EndpointResponse>());
  } else if (packet.kind == PacketKind::kWrite) {
    const bool last_hop = packet.code_point == CodePoint::kTrimmedLastHop;
    if (const auto nack = receiver.qp.handle_trimmed(unpack_write(packet), ev, last_hop)) reply(*nack);
  } else {
    // Trimming leaves the probe's id, and says as much about the path as a mark does.
    const bool congested = packet.congestion_experienced || is_trimmed(packet.code_point);
    reply(receiver.qp.handle_probe(packet.body_as<mrc::Probe>(), ev, congested));
  }
}

[[gnu::noinline]] void MrcNic::send_requests(Receiver& receiver, Ev ev, Time now, NicOutput& output) {
  while (const auto request = receiver.peer.poll_request(now, ev, ports_.up() | receiver.unreported)) {
    Counters& counters = output.context.counters;
    ++(request->message.op == mrc::EndpointOp::kPortStatus ? counters.port_status_updates : counters.probes);
    send_control(receiver, true, request->message, request->ev, now, output);
  }
}

}  // namespace weft::sim
