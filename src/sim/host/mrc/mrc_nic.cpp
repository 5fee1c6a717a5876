#include "sim/host/mrc/mrc_nic.h"

#include "core/error.h"
#include "sim/host/mrc/mrc_packet.h"

namespace weft::sim {
namespace {

// A work request's id is its transfer's tag, with this bit set if more of the transfer follows, and
// the transfer's number at the top.
constexpr std::uint64_t kMoreFollows = std::uint64_t{1} << 32;
constexpr int kTransferShift = 40;

struct Format {
  PacketKind kind;
  std::uint32_t bytes;
};

constexpr Format format_of(const mrc::Sack& /*unused*/) { return {PacketKind::kSack, mrc::kSackBytes}; }
constexpr Format format_of(const mrc::Nack& /*unused*/) { return {PacketKind::kNack, mrc::kNackBytes}; }
constexpr Format format_of(const mrc::Ack& /*unused*/) { return {PacketKind::kAck, mrc::kAckBytes}; }
constexpr Format format_of(const mrc::Probe& /*unused*/) { return {PacketKind::kProbe, mrc::kProbeBytes}; }
constexpr Format format_of(const mrc::EndpointRequest& /*unused*/) {
  return {PacketKind::kEndpointRequest, mrc::kEndpointRequestBytes};
}
constexpr Format format_of(const mrc::EndpointResponse& /*unused*/) {
  return {PacketKind::kEndpointResponse, mrc::kEndpointResponseBytes};
}

// All but the body.
void write_header(Packet& packet, ConnectionId connection, const Route& route, Ev ev, Format format,
                  CodePoint code_point, bool adaptive = false, bool to_requestor = false) {
  packet.connection = connection;
  packet.usids = route.paths.address(ev);
  packet.wire_bytes = static_cast<std::uint16_t>(route.encapsulation + format.bytes);
  packet.payload_bytes = 0;
  packet.entropy = ev.bits();
  packet.kind = format.kind;
  packet.class_id = kDefaultClass;
  packet.code_point = code_point;
  packet.congestion_experienced = false;
  packet.corrupt = false;
  packet.to_requestor = to_requestor;
  packet.adaptive = adaptive;
}

std::uint64_t key_of(const MrcNic::Shared& shared, ConnectionId id) {
  return stream_key(shared.seed, Stream::kConnection, index_of(id));
}

}  // namespace

MrcNic::MrcNic(const Shared& shared, GpuId gpu, std::vector<fabric::PortSpec> ports)
    : shared_(&shared),
      ports_(std::move(ports)),
      senders_(shared.workload->outgoing(gpu)),
      receivers_(shared.workload->incoming(gpu)) {}

std::vector<PortAndHeader> MrcNic::headers(const Shared& shared, ConnectionId id) {
  const workload::Connection& connection = shared.workload->connection(id);
  const Route route = shared.addressing->route(connection.source, connection.destination);
  mrc::EvSet evs(shared.configs.between(connection.source, connection.destination), route.paths.paths(),
                 key_of(shared, id));
  std::vector<PortAndHeader> all;
  for (std::uint32_t left = evs.active_count(); left > 0; --left) {
    const Ev ev = evs.pick(evs.planes());
    all.push_back({ev.plane(), Packet()});
    write_header(all.back().header, id, route, ev, {PacketKind::kWrite, 0}, CodePoint::kData);
  }
  return all;
}

MrcNic::Sender& MrcNic::sender_for(Time now, ConnectionId id) {
  const workload::Connection& connection = shared_->workload->connection(id);
  if (Sender* const known = find_sender(connection.source_slot)) return *known;
  const Route route = shared_->addressing->route(connection.source, connection.destination);
  const mrc::Config& config = shared_->configs.between(connection.source, connection.destination);
  Sender& sender = senders_.add(connection.source_slot, [&] {
    return Sender{{id, route},
                  {connection.source_slot},
                  false,
                  {config, shared_->first_psn, route.paths.paths(), key_of(*shared_, id), now}};
  });
  sender.qp.handle_local_ports(now, ports_.up());
  return sender;
}

MrcNic::Sender* MrcNic::find_sender(std::uint32_t slot) {
  if (!senders_.is_parked(slot)) return senders_.if_whole(slot);
  Sender& sender = senders_.unpark(slot);
  // Its timer had nothing to do, and so was left to fire without it.
  if (sender.timer.armed <= timers_fired_) sender.timer.armed = Time::never();
  return &sender;
}

void MrcNic::park_if_idle(Sender& sender) {
  if (!senders_.parks() || !sender.qp.idle() || sender.listed || sender.failed_at ||
      sender.qp.next_deadline() != Time::never())
    return;
  sender.clock.shrink();
  senders_.park(sender.timer.owner, sender.clock.tally().transfers > 0 ? QpUse::kPayload : QpUse::kSignals);
}

MrcNic::Receiver& MrcNic::receiver_for(ConnectionId id) {
  if (last_receiver_ == nullptr || last_receiver_->connection != id)
    last_receiver_ = &find_or_add_receiver(id);
  return *last_receiver_;
}

[[gnu::noinline]] MrcNic::Receiver& MrcNic::find_or_add_receiver(ConnectionId id) {
  const workload::Connection& connection = shared_->workload->connection(id);
  const std::uint32_t slot = connection.destination_slot;
  if (Receiver* const known = receivers_.if_whole(slot)) return *known;
  if (receivers_.is_parked(slot)) return receivers_.unpark(slot);
  const std::uint64_t key = ~key_of(*shared_, id);
  const mrc::Config& config = shared_->configs.common();
  const Route route = shared_->addressing->route(connection.destination, connection.source);
  // The peer takes a port's number for that of its own, which holds only if both use the same ones.
  const bool same_ports =
      shared_->addressing->ports(connection.source, connection.destination) == route.ports;
  return receivers_.add(slot, [&] {
    return Receiver{{id, route},
                    connection.job,
                    slot,
                    {config, shared_->first_psn},
                    {config, shared_->addressing->mirrored(), key},
                    first_planes(config.evs.planes) & ~(same_ports ? route.ports : 0)};
  });
}

void MrcNic::prefetch_state() const {
  ports_.prefetch_state();
  if (last_receiver_ != nullptr) prefetch(last_receiver_);
  const Sender* const sender = senders_.size() == 1 ? senders_.if_whole(0)
                               : ready_.empty()     ? nullptr
                                                    : ready_.front();
  if (sender == nullptr) return;
  prefetch(sender);
  sender->qp.prefetch_state();
}

bool MrcNic::ends_transfer(const Packet& packet) {
  return packet.kind == PacketKind::kAck || (packet.kind == PacketKind::kWrite && unpack_write(packet).last);
}

void MrcNic::prefetch_qp(ConnectionId id, bool is_sender, PrefetchStage stage) const {
  const workload::Connection& connection = shared_->workload->connection(id);
  if (stage == PrefetchStage::kConnection) return prefetch(&connection);
  if (stage == PrefetchStage::kSlot) {
    return is_sender ? senders_.prefetch_slot(connection.source_slot)
                     : receivers_.prefetch_slot(connection.destination_slot);
  }
  is_sender ? senders_.prefetch_qp(connection.source_slot)
            : receivers_.prefetch_qp(connection.destination_slot);
}

[[gnu::noinline]] void MrcNic::refresh_ports(Time now) {
  const bool changed = ports_.refresh(now);
  bool busy = false;
  for (std::uint32_t slot = 0; slot < senders_.size(); ++slot) {
    Sender* const sender = changed ? find_sender(slot) : senders_.if_whole(slot);
    if (sender == nullptr) continue;
    busy = busy || !sender->qp.idle();
    if (!changed) continue;
    sender->qp.handle_local_ports(now, ports_.up());
    schedule(*sender, now);
    park_if_idle(*sender);
  }
  port_watch_ = busy && ports_.up() == 0 ? ports_.next_change() : Time::never();
}

void MrcNic::post(Time now, ConnectionId connection, Bytes size, workload::Tag tag) {
  if (now >= ports_.next_change()) refresh_ports(now);
  if (ports_.up() == 0) port_watch_ = ports_.next_change();
  Sender& sender = sender_for(now, connection);
  const std::uint64_t number = std::uint64_t{sender.clock.post(now, size).value()} << kTransferShift;
  Bytes offset;
  const auto post_part = [&](Bytes length, std::uint64_t id, std::optional<std::uint32_t> immediate) {
    sender.qp.post({number | id, static_cast<std::uint64_t>(offset.count()),
                    static_cast<std::uint32_t>(length.count()), immediate});
    offset += length;
  };
  while (size - offset > kLongestMessage) post_part(kLongestMessage, kMoreFollows | tag, std::nullopt);
  post_part(size - offset, tag, tag);
  if (senders_.size() == 1) sender.qp.reserve_window();
  schedule(sender, now);
}

// An EV's plane is a port of the NIC that chose it. In a graph, this NIC may lack that port, or reach the
// peer only through others.
PortIndex MrcNic::control_port(const Route& route, Ev ev) const {
  if (shared_->addressing->mirrored()) return ev.plane();
  const PlaneMask working = route.ports & ports_.up();
  const PlaneMask usable = working != 0 ? working : route.ports;
  return (usable & plane_bit(ev.plane())) != 0 ? ev.plane()
                                               : static_cast<PortIndex>(std::countr_zero(usable));
}

template <class Message>
void MrcNic::send_control(const End& from, bool to_requestor, const Message& message, Ev ev, Time now,
                          NicOutput& output) {
  const Format format = format_of(message);
  ports_.send_control(control_port(from.route, ev), from.route.encapsulation + format.bytes, now,
                      output.context, [&](Packet& packet) {
                        write_header(packet, from.connection, from.route, ev, format, CodePoint::kControl,
                                     false, to_requestor);
                        pack(packet, message);
                      });
}

// A probe that is not urgent is data, so that it queues behind the packets that it asks about. A port that is
// held cannot send it, and the QP probes again later, as after any probe without an answer.
void MrcNic::send_probe(Sender& sender, const mrc::PathProbe& probe, Time now, NicOutput& output) {
  if (probe.urgent) {
    ++output.context.counters.probes;
    return send_control(sender, false, probe.message, probe.ev, now, output);
  }
  const PortIndex port = control_port(sender.route, probe.ev);
  if (!ports_[port].is_open(kDefaultClass, now)) return;
  ++output.context.counters.probes;
  ++output.context.counters.control_packets;
  const Format format = format_of(probe.message);
  ports_.send_data(port, sender.route.encapsulation + format.bytes, std::max(now, ports_[port].free_at()),
                   output.context, [&](Packet& packet) {
                     write_header(packet, sender.connection, sender.route, probe.ev, format,
                                  shared_->data_class, shared_->adaptive);
                     pack(packet, probe.message);
                   });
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
  if (is_whole_write(packet))
    return follow_up(receiver, packet, receive_write(receiver, packet, unpack_write(packet), output), output);
  receive_other(receiver, packet, output);
  if (packet.kind != PacketKind::kEndpointResponse) follow_up(receiver, packet, false, output);
}

// True if an ACK is due.
bool MrcNic::receive_write(Receiver& receiver, const Packet& packet, const mrc::Write& write,
                           NicOutput& output) {
  const mrc::Responder::Verdict verdict = receiver.qp.handle_write(write, packet.congestion_experienced);
  if (verdict.place) output.goodput.add(receiver.job, packet.arrival, Bytes(write.payload));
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

[[gnu::noinline]] void MrcNic::receive_as_requestor(const Packet& packet, NicOutput& output) {
  Sender& sender = *find_sender(shared_->workload->connection(packet.connection).source_slot);
  const Time now = packet.arrival;
  if (packet.kind == PacketKind::kSack) {
    const mrc::Sack sack = unpack_sack(packet);
    if (sack.advice == mrc::PathAdvice::kSkipOnce) ++sender.marks;
    sender.qp.handle_sack(now, sack, output.context.counters);
  } else if (packet.kind == PacketKind::kAck) {
    sender.qp.handle_ack(now, packet.body_as<mrc::Ack>());
  } else if (packet.kind == PacketKind::kNack) {
    sender.qp.handle_nack(now, packet.body_as<mrc::Nack>());
  } else {
    const auto request = packet.body_as<mrc::EndpointRequest>();
    if (request.op == mrc::EndpointOp::kPortStatus) sender.qp.handle_port_status(request);
    send_control(sender, false, mrc::EndpointResponse{request.op, request.id}, Ev::from_bits(packet.entropy),
                 now, output);
  }
  if (packet.kind == PacketKind::kAck || sender.qp.failed()) take_completions(sender, now, output);
  schedule(sender, now);
  park_if_idle(sender);
}

void MrcNic::take_completions(Sender& sender, Time now, NicOutput& output) {
  if (sender.qp.failed() && !sender.failed_at) sender.failed_at = now;
  while (const auto completion = sender.qp.poll_completion()) {
    if (completion->status != mrc::CompletionStatus::kSuccess || (completion->id & kMoreFollows) != 0)
      continue;
    sender.clock.finish_oldest(now);
    output.events.push_back(
        {NicEvent::Kind::kSent, sender.connection, static_cast<workload::Tag>(completion->id)});
  }
}

void MrcNic::schedule(Sender& sender, Time now) {
  timers_.arm(sender.timer, sender.qp.next_deadline());
  if (sender.listed || !sender.qp.ready()) return;
  sender.listed = true;
  ready_.push_back(&sender);
  transmit_at_ = now;
}

[[gnu::flatten]] void MrcNic::run(Time now, NicOutput& output) {
  if (now >= ports_.next_change()) [[unlikely]] {
    refresh_ports(now);
  }
  while (timers_.earliest() <= now) fire_timer(now, output);
  if (transmit_at_ <= now) transmit(now, output);
}

[[gnu::noinline]] void MrcNic::fire_timer(Time now, NicOutput& output) {
  timers_fired_ = now;
  TimerQueue::Handle of_parked;
  const auto slot = timers_.pop([&](std::uint32_t owner) -> TimerQueue::Handle& {
    Sender* const sender = senders_.if_whole(owner);
    return sender != nullptr ? sender->timer : of_parked;
  });
  if (!slot) return;
  Sender& sender = *senders_.if_whole(*slot);
  if (sender.qp.next_deadline() <= now) {
    sender.qp.handle_timeout(now, output.context.counters);
    while (const auto probe = sender.qp.poll_probe(now, output.context.counters))
      send_probe(sender, *probe, now, output);
    take_completions(sender, now, output);
    ensure(sender.qp.next_deadline() > now, "a QP's deadline moves on once it is handled");
  }
  schedule(sender, now);
  park_if_idle(sender);
}

// The QPs take turns, one packet each. One that can use no free port waits for the next round.
void MrcNic::transmit(Time now, NicOutput& output) {
  NicPorts::Room room = ports_.room(now, output.context);
  for (std::uint32_t untried = ready_.size(); untried > 0 && room.free != 0; --untried) {
    Sender& sender = *ready_.front();
    bool is_ready = sender.qp.ready();
    if (is_ready && (sender.qp.planes() & room.free) != 0) {
      const PortIndex port = sender.qp.next_is_plain()
                                 ? send_data(sender, sender.qp.poll_plain(now, room.free), now, output)
                                 : send_any(sender, now, room.free, output);
      room.free &= ~plane_bit(port);
      room.next_free = std::min(room.next_free, ports_[port].free_at());
      is_ready = sender.qp.ready();
      untried = ready_.size() + (is_ready ? 1 : 0);
    }
    if (is_ready && ready_.size() == 1) continue;
    ready_.pop_front();
    sender.listed = is_ready;
    if (is_ready) ready_.push_back(&sender);
  }
  transmit_at_ = ready_.empty() ? Time::never() : room.next_free;
}

[[gnu::noinline, gnu::flatten]] PortIndex MrcNic::send_any(Sender& sender, Time now, PlaneMask free_ports,
                                                           NicOutput& output) {
  return send_data(sender, sender.qp.poll_transmit(now, free_ports), now, output);
}

PortIndex MrcNic::send_data(Sender& sender, const mrc::Transmission& data, Time now, NicOutput& output) {
  const Format format{PacketKind::kWrite, data.write.transport_bytes()};
  const std::uint32_t wire_bytes = sender.route.encapsulation + format.bytes;
  Counters& counters = output.context.counters;
  ++(data.write.retransmission ? counters.retransmits : counters.data_packets);
  ++counters.data_packet_hops;
  sender.sent += Bytes(wire_bytes);
  const Psn transfer(static_cast<std::uint32_t>(data.request_id >> kTransferShift));
  if (data.write.retransmission) {
    sender.clock.on_resend(now, transfer);
  } else {
    sender.clock.on_new_packet(now, wire_bytes);
    if (data.write.last) sender.clock.on_last_packet(now, transfer);
  }
  ports_.send_data(data.ev.plane(), wire_bytes, now, output.context, [&](Packet& packet) {
    write_header(packet, sender.connection, sender.route, data.ev, format, shared_->data_class,
                 shared_->adaptive);
    pack(packet, data.write);
  });
  timers_.arm(sender.timer, sender.qp.next_deadline());
  return data.ev.plane();
}

FlowState MrcNic::flow_state(ConnectionId connection, Time now) const {
  FlowState state;
  senders_.inspect(shared_->workload->connection(connection).source_slot, [&](const Sender& sender) {
    state = {sender.sent, Bytes(std::max<std::int64_t>(0, sender.qp.in_flight())), sender.marks};
    if (!sender.qp.idle()) {
      state.window = sender.qp.window();
      state.rate = sender.qp.rate(now);
    }
    state.transfers = sender.clock.tally();
  });
  return state;
}

void MrcNic::list_unfinished(std::vector<Unfinished>& into) const {
  for (std::uint32_t slot = 0; slot < senders_.size(); ++slot) {
    const Sender* const sender = senders_.if_whole(slot);
    if (sender == nullptr || (sender->qp.idle() && !sender->failed_at)) continue;
    const mrc::Requestor& qp = sender->qp;
    into.push_back({sender->connection, sender->failed_at, qp.unconfirmed_packets(), qp.planes() != 0,
                    !shared_->configs.common().retries_forever() && qp.next_deadline() != Time::never()});
  }
}

}  // namespace weft::sim
