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

}  // namespace weft::sim
