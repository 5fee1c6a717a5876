// The part of the MrcNic that drives its requestors: posts, feedback, timers, and their turns at the ports.
#include "core/error.h"
#include "sim/host/mrc/mrc_headers.h"
#include "sim/host/mrc/mrc_nic.h"

namespace weft::sim {
namespace {

// A work request's id is its transfer's tag, with this bit set if more of the transfer follows, and
// the transfer's number at the top.
constexpr std::uint64_t kMoreFollows = std::uint64_t{1} << 32;
constexpr int kTransferShift = 40;

}  // namespace

void MrcNic::post(Time now, ConnectionId connection, Bytes size, workload::Tag tag) {
  if (now >= ports_.next_change()) refresh_ports(now);
  if (ports_.up() == 0) port_watch_ = ports_.next_change();
  Sender& sender = sender_for(now, connection);
  const std::uint64_t number = std::uint64_t{sender.clock.post(now, size).value()} << kTransferShift;
  if (sender.qp.idle()) ++busy_senders_;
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

// A probe that is not urgent is data, so that it queues behind the packets that it asks about. A port that is
// held cannot send it, and the QP probes again later, as after any probe without an answer.
void MrcNic::send_probe(Sender& sender, const mrc::PathProbe& probe, Time now, NicOutput& output) {
  if (probe.urgent) {
    ++output.context.counters.probes;
    return send_control(sender, false, probe.message, probe.ev, now, output);
  }
  const PortIndex port = control_port(sender.route, probe.ev);
  if (!ports_[port].is_open(sender.class_id, now)) return;
  ++output.context.counters.probes;
  ++output.context.counters.control_packets;
  const Format format{PacketKind::kProbe, shared_->header_sizes[PacketKind::kProbe]};
  ports_.send_data(port, sender.class_id, sender.route.encapsulation + format.bytes,
                   std::max(now, ports_[port].free_at()), output.context, [&](Packet& packet) {
                     write_header(packet, sender.connection, sender.route, probe.ev, format,
                                  sender.code_point, sender.class_id, shared_->adaptive);
                     pack(packet, probe.message);
                   });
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
  } else if (packet.kind == PacketKind::kCredit) {
    sender.qp.handle_credit(now, packet.body_as<congestion::Credit>());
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
    if (sender.qp.idle()) --busy_senders_;
    if (completion->status != mrc::CompletionStatus::kSuccess || (completion->id & kMoreFollows) != 0)
      continue;
    sender.clock.finish_oldest(now);
    output.events.push_back(
        {NicEvent::Kind::kSent, sender.connection, static_cast<workload::Tag>(completion->id)});
  }
}

void MrcNic::schedule(Sender& sender, Time now) {
  timers_.arm(sender.timer, std::max(sender.qp.next_deadline(), now));
  if (sender.listed || !sender.qp.ready()) return;
  sender.listed = true;
  ready_[sender.class_id].push_back(&sender);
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
    if (owner == senders_.size()) return crediting_->timer;
    Sender* const sender = senders_.if_whole(owner);
    return sender != nullptr ? sender->timer : of_parked;
  });
  if (!slot) return;
  if (*slot == senders_.size()) return grant_credit(now, output);
  Sender& sender = *senders_.if_whole(*slot);
  if (sender.qp.next_deadline() <= now) {
    sender.qp.handle_timeout(now, output.context.counters);
    while (const auto probe = sender.qp.poll_probe(now, output.context.counters))
      send_probe(sender, *probe, now, output);
    if (const auto request = sender.qp.poll_credit_request(now, busy_senders_))
      send_control(sender, false, request->message, request->ev, now, output);
    take_completions(sender, now, output);
    ensure(sender.qp.next_deadline() > now, "a QP's deadline moves on once it is handled");
  }
  schedule(sender, now);
  park_if_idle(sender);
}

void MrcNic::transmit(Time now, NicOutput& output) {
  if (ready_.has_others()) [[unlikely]] {
    return transmit_by_class(now, output);
  }
  Ring<Sender*>& ready = ready_[kDefaultClass];
  NicPorts::Room room = ports_.room(now, output.context);
  take_turns(ready, room, now, output);
  transmit_at_ = ready.empty() ? Time::never() : room.next_free;
}

// Each free port goes to the class whose turn it is there, or to the next if no QP of that class can use it.
[[gnu::noinline, gnu::flatten]] void MrcNic::transmit_by_class(Time now, NicOutput& output) {
  std::array<ClassMask, kMaxPlanes> untried{};
  untried.fill(ready_.backlogged());
  for (;;) {
    std::optional<ClassId> first;
    NicPorts::Room room;
    for (PortIndex port = 0; port < ports_.count(); ++port) {
      const auto id =
          ports_[port].free_at() <= now ? ports_[port].next_class(untried[port], now) : std::nullopt;
      if (!id || *id != first.value_or(*id)) continue;
      first = id;
      room.free |= plane_bit(port);
      untried[port] ^= class_bit(*id);
    }
    if (!first) break;
    take_turns(ready_[*first], room, now, output);
  }
  transmit_at_ = Time::never();
  const ClassMask backlogged = ready_.backlogged();
  for (PortIndex index = 0; backlogged != 0 && index < ports_.count(); ++index) {
    fabric::EgressPort& port = ports_[index];
    const Time reopens = port.wait(port.held_among(backlogged, now), now, output.context);
    transmit_at_ = std::min(transmit_at_, port.free_at() > now ? port.free_at() : reopens);
  }
}

// The QPs take turns, one packet each. One that can use no free port waits for the next round.
void MrcNic::take_turns(Ring<Sender*>& ready, NicPorts::Room& room, Time now, NicOutput& output) {
  for (std::uint32_t untried = ready.size(); untried > 0 && room.free != 0; --untried) {
    Sender& sender = *ready.front();
    bool is_ready = sender.qp.ready();
    if (is_ready && (sender.qp.planes() & room.free) != 0) {
      const PortIndex port = sender.qp.next_is_plain()
                                 ? send_data(sender, sender.qp.poll_plain(now, room.free), now, output)
                                 : send_any(sender, now, room.free, output);
      room.free &= ~plane_bit(port);
      room.next_free = std::min(room.next_free, ports_[port].free_at());
      is_ready = sender.qp.ready();
      untried = ready.size() + (is_ready ? 1 : 0);
    }
    if (is_ready && ready.size() == 1) continue;
    ready.pop_front();
    sender.listed = is_ready;
    if (is_ready) ready.push_back(&sender);
  }
}

[[gnu::noinline, gnu::flatten]] PortIndex MrcNic::send_any(Sender& sender, Time now, PlaneMask free_ports,
                                                           NicOutput& output) {
  const mrc::Transmission data = sender.qp.poll_transmit(now, free_ports);
  return send_data(sender, data, now, output,
                   crediting_ ? std::optional(sender.qp.credit_target(busy_senders_)) : std::nullopt);
}

PortIndex MrcNic::send_data(Sender& sender, const mrc::Transmission& data, Time now, NicOutput& output,
                            std::optional<Psn> credit_target) {
  const Format format{PacketKind::kWrite, data.write.transport_bytes() + sender.more_headers};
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
  ports_.send_data(data.ev.plane(), sender.class_id, wire_bytes, now, output.context, [&](Packet& packet) {
    write_header(packet, sender.connection, sender.route, data.ev, format, sender.code_point, sender.class_id,
                 shared_->adaptive);
    pack(packet, data.write, now);
    if (credit_target) set_credit_target(packet, *credit_target);
  });
  timers_.arm(sender.timer, sender.qp.next_deadline());
  return data.ev.plane();
}

}  // namespace weft::sim
