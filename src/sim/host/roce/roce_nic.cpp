#include "sim/host/roce/roce_nic.h"

#include <bit>

#include "core/random.h"

namespace weft::sim {
namespace {

// The immediate of a transfer's part: the transfer's number in 24 bits, and how many parts it has, less one.
std::uint32_t part_immediate(Psn transfer, std::uint32_t parts) {
  return transfer.value() << 8 | (parts - 1);
}

// A message's id is the transfer's tag under the part's immediate, or this if more of the part follows.
constexpr std::uint64_t kNotLast = ~std::uint64_t{0};

std::optional<Psn> transfer_of(std::uint64_t message_id) {
  if (message_id == kNotLast) return std::nullopt;
  return Psn(static_cast<std::uint32_t>(message_id >> 40));
}

PortIndex nth_port(PlaneMask ports, std::uint32_t n) {
  for (n %= static_cast<std::uint32_t>(std::popcount(ports)); n > 0; --n) ports &= ports - 1;
  return static_cast<PortIndex>(std::countr_zero(ports));
}

template <class Path>
void write_roce_header(Packet& packet, const Path& path, PacketKind kind, std::uint32_t wire_bytes) {
  packet = Packet();
  packet.connection = path.connection;
  packet.set_ip(path.ip);
  packet.wire_bytes = static_cast<std::uint16_t>(wire_bytes);
  packet.entropy = path.entropy;
  packet.kind = kind;
}

}  // namespace

RoceNic::Transfers::Entry& RoceNic::Transfers::named_by(std::uint32_t immediate) {
  const auto index = static_cast<std::uint32_t>(unwrap(Psn(immediate >> 8), first) - first);
  while (entries.size() <= index) entries.push_back({});
  entries[index].parts = (immediate & 0xFF) + 1;
  return entries[index];
}

void RoceNic::Transfers::complete_part(std::uint32_t immediate, NicEvent event,
                                       std::vector<NicEvent>& events) {
  ++named_by(immediate).parts_done;
  for (;
       !entries.empty() && entries.front().parts != 0 && entries.front().parts_done == entries.front().parts;
       ++first) {
    event.tag = entries.front().tag;
    events.push_back(event);
    entries.pop_front();
  }
}

RoceNic::RoceNic(const Shared& shared, GpuId gpu, std::vector<fabric::PortSpec> ports)
    : shared_(&shared),
      ports_(std::move(ports)),
      senders_(shared.workload->outgoing(gpu)),
      receivers_(shared.workload->incoming(gpu)) {
  for (PortIndex port = 0; port < ports_.count(); ++port) {
    arbiters_.push_back({.config = &shared.configs.at(shared.topology->cable(node_of(gpu), port).rate)});
    if (arbiters_.back().config->congestion.needs_telemetry) latest_telemetry_.emplace_back();
  }
}

RoceNic::Path RoceNic::path_of(const Shared& shared, ConnectionId id, std::uint32_t index) {
  const workload::Connection& connection = shared.workload->connection(id);
  const topology::Topology& topology = *shared.topology;
  // A NIC deals its QPs over its ports in turn, from a port of its own.
  const auto first_port =
      static_cast<std::uint32_t>(stream_key(shared.seed, Stream::kNic, index_of(connection.source)) >> 48);
  const PortIndex port = connection.sharp_plane
                             ? *connection.sharp_plane
                             : nth_port(topology.ports_towards(connection.source, connection.destination),
                                        first_port + connection.source_slot * shared.qps + index);
  // Source ports count up from a random one, so that no two QPs of a connection share it.
  const std::uint64_t key = stream_key(shared.seed, Stream::kConnection, index_of(id));
  return {id,
          {topology.address_of(connection.source), topology.address_of(connection.destination)},
          static_cast<std::uint16_t>(index),
          static_cast<std::uint16_t>(key + index),
          port,
          connection.class_id};
}

std::vector<PortAndHeader> RoceNic::headers(const Shared& shared, ConnectionId connection) {
  std::vector<PortAndHeader> all;
  for (std::uint32_t index = 0; index < shared.qps; ++index) {
    const Path path = path_of(shared, connection, index);
    all.push_back({path.port, Packet()});
    write_roce_header(all.back().header, path, PacketKind::kWrite, 0);
  }
  return all;
}

RoceNic::SendQp& RoceNic::send_qp(Time now, ConnectionId id, SendEnd& end, std::uint32_t index) {
  end.qps.resize(shared_->qps);
  if (!end.qps[index]) {
    const Path path = path_of(*shared_, id, index);
    const auto random_bits = static_cast<std::uint8_t>(mix(path.entropy));
    end.qps[index] =
        std::make_unique<SendQp>(SendQp{path,
                                        {static_cast<std::uint32_t>(timer_owners_.size())},
                                        false,
                                        roce::Requestor(*arbiters_[path.port].config, now, random_bits),
                                        end.clock.get()});
    timer_owners_.emplace_back(end.qps[index].get(), nullptr);
  }
  return *end.qps[index];
}

RoceNic::ReceiveQp& RoceNic::receive_qp(const Packet& packet, End<ReceiveQp>& end, std::uint16_t index) {
  if (end.qps.empty()) end.qps.resize(shared_->qps);
  if (!end.qps[index]) [[unlikely]] {
    const PortIndex port = packet.ingress % kMaxPlanes;
    const Path path{
        packet.connection, {packet.ip().destination, packet.ip().source}, index, packet.entropy, port};
    end.qps[index] = std::make_unique<ReceiveQp>(ReceiveQp{
        path, {static_cast<std::uint32_t>(timer_owners_.size())}, roce::Responder(*arbiters_[port].config)});
    timer_owners_.emplace_back(nullptr, end.qps[index].get());
  }
  return *end.qps[index];
}

void RoceNic::prefetch_state() const {
  ports_.prefetch_state();
  prefetch_all(arbiters_);
  if (timer_owners_.size() > 2) return;
  for (const auto& [sender, receiver] : timer_owners_)
    sender != nullptr ? prefetch(sender) : prefetch(receiver);
}

void RoceNic::post(Time now, ConnectionId connection, Bytes size, workload::Tag tag) {
  const workload::Connection& ends = shared_->workload->connection(connection);
  SendEnd& end = senders_[ends.source_slot];
  const std::int64_t mtu = arbiters_.front().config->mtu;
  const std::int64_t packets = divide_up(size.count(), mtu);
  const std::uint32_t qps = ends.sharp_plane ? 1 : shared_->qps;
  const auto parts = static_cast<std::uint32_t>(std::clamp<std::int64_t>(packets, 1, ends.split ? qps : 1));
  if (!end.clock) end.clock = std::make_unique<TransferClock>();
  const std::uint32_t immediate = part_immediate(end.clock->post(now, size), parts);
  end.transfers.entries.push_back({tag, parts});
  Bytes posted;
  for (std::uint32_t part = 1; part <= parts; ++part) {
    SendQp& qp = send_qp(now, connection, end, end.next_qp++ % qps);
    const Bytes part_end = std::min(size, Bytes(packets * part / parts * mtu));
    for (; part_end - posted > kLongestMessage; posted += kLongestMessage) {
      qp.requestor.post(kLongestMessage, std::nullopt, kNotLast);
    }
    qp.requestor.post(part_end - posted, immediate, std::uint64_t{immediate} << 32 | tag);
    posted = part_end;
    schedule(qp, now);
  }
}

[[gnu::flatten]] void RoceNic::receive(const Packet& packet, NicOutput& output) {
  if (packet.corrupt) [[unlikely]] {
    ++output.context.counters.corrupt_drops;
    return;
  }
  ++output.context.counters.packets_delivered;
  if (packet.kind == PacketKind::kWrite) {
    receive_write(packet, output);
  } else if (packet.kind == PacketKind::kLinkFrame) {
    plan_transmit(ports_.handle_frame(packet), packet.arrival);
  } else if (packet.kind == PacketKind::kTelemetry) {
    latest_telemetry_[packet.ingress % kMaxPlanes] = packet;
  } else {
    receive_reply(packet, output);
  }
}

// For the packet that arrives at this moment.
[[gnu::noinline]] PathTelemetry RoceNic::gathered_until(Time now, PortIndex port) const {
  return PathTelemetry::of_arrival(now, latest_telemetry_[port]);
}

void RoceNic::receive_write(const Packet& packet, NicOutput& output) {
  const auto body = packet.body_as<roce::WriteBody>();
  const roce::Write header = body.header();
  const workload::Connection& connection = shared_->workload->connection(packet.connection);
  End<ReceiveQp>& end = receivers_[connection.destination_slot];
  ReceiveQp& qp = receive_qp(packet, end, body.qp());
  // Where routes lead to either port of a NIC, the one that works is the one that the data comes by.
  qp.path.port = packet.ingress % kMaxPlanes;
  const Time now = packet.arrival;
  const roce::Arrival arrival = qp.responder.handle_write(now, header, packet.congestion_experienced);
  Counters& counters = output.context.counters;
  if (arrival.placement == roce::Placement::kNew) {
    output.goodput.add(connection.job, packet);
    if (header.has_immediate) end.transfers.named_by(header.immediate).tag = body.tag();
  } else {
    ++(arrival.placement == roce::Placement::kDuplicate ? counters.duplicates : counters.discarded);
  }
  if (arrival.out_of_order) ++counters.out_of_order;
  if (arrival.send_cnp) {
    ++counters.cnps;
    send_reply(qp, PacketKind::kCnp, roce::Cnp{}, now, output);
  }
  while (const auto immediate = qp.responder.poll_immediate()) {
    end.transfers.complete_part(*immediate, {NicEvent::Kind::kReceived, packet.connection}, output.events);
  }
  answer(qp, now, output);
}

void RoceNic::answer(ReceiveQp& qp, Time now, NicOutput& output) {
  while (const auto ack = qp.responder.poll_ack()) send_reply(qp, PacketKind::kAck, *ack, now, output);
  timers_.arm(qp.timer, qp.responder.next_deadline());
}

template <class Header>
void RoceNic::send_reply(const ReceiveQp& qp, PacketKind kind, const Header& header, Time now,
                         NicOutput& output) {
  const roce::Config& config = *arbiters_.front().config;
  const std::uint32_t wire_bytes = roce::wire_bytes(config.framing, header) + config.telemetry_bytes();
  ports_.send_control(qp.path.port, wire_bytes, now, output.context, [&](Packet& packet) {
    write_roce_header(packet, qp.path, kind, wire_bytes);
    packet.code_point = CodePoint::kControl;
    packet.to_requestor = true;
    packet.set_body(roce::Body<Header>{header, qp.path.qp});
  });
  if (config.congestion.needs_telemetry)
    ports_[qp.path.port].link().transmit_beside(gathered_until(now, qp.path.port), output.context);
}

[[gnu::noinline]] void RoceNic::receive_reply(const Packet& packet, NicOutput& output) {
  SendEnd& end = senders_[shared_->workload->connection(packet.connection).source_slot];
  const Time now = packet.arrival;
  if (packet.kind == PacketKind::kCnp) {
    SendQp& qp = *end.qps[packet.body_as<roce::Body<roce::Cnp>>().qp];
    ++qp.notifications;
    qp.requestor.handle_cnp(now);
    // A CNP changes a rate only from the next packet on, but a window at once.
    if (arbiters_[qp.path.port].config->congestion.gives_window) schedule(qp, now);
    return;
  }
  const auto body = packet.body_as<roce::Body<roce::Ack>>();
  SendQp& qp = *end.qps[body.qp];
  if (body.header.marked) ++qp.notifications;
  if (latest_telemetry_.empty()) {
    qp.requestor.handle_ack(now, body.header);
  } else {
    qp.requestor.handle_ack(now, body.header, gathered_until(now, packet.ingress % kMaxPlanes).hops());
  }
  while (const auto id = qp.requestor.poll_completion()) {
    if (*id == kNotLast) continue;
    end.transfers.complete_part(static_cast<std::uint32_t>(*id >> 32),
                                {NicEvent::Kind::kSent, packet.connection}, output.events);
    while (end.clock->finished() < end.transfers.first) end.clock->finish_oldest(now);
  }
  follow_up(qp, now, output.context.counters);
}

// After any call that can make the QP time out, fail or become ready.
void RoceNic::follow_up(SendQp& qp, Time now, Counters& counters) {
  counters.timeouts += qp.requestor.timeouts() - std::exchange(qp.timeouts_counted, qp.requestor.timeouts());
  if (qp.requestor.failed() && !qp.failed_at) qp.failed_at = now;
  schedule(qp, now);
}

// A QP that its pacer holds back waits on its timer, and one that may send waits for its turn at the port.
void RoceNic::schedule(SendQp& qp, Time now) {
  const Time ready_at = qp.requestor.ready_at();
  timers_.arm(qp.timer, std::min(qp.requestor.next_deadline(), ready_at > now ? ready_at : Time::never()));
  if (qp.listed || ready_at > now) return;
  qp.listed = true;
  arbiters_[qp.path.port].ready[qp.path.class_id].push_back(&qp);
  plan_transmit(qp.path.port, now);
}

void RoceNic::plan_transmit(PortIndex port, Time now) {
  QpArbiter& arbiter = arbiters_[port];
  if (arbiter.ready.empty()) return;
  arbiter.transmit_at = std::max({now, ports_[port].free_at(), arbiter.idle_until});
  transmit_at_ = std::min(transmit_at_, arbiter.transmit_at);
}

[[gnu::flatten]] void RoceNic::run(Time now, NicOutput& output) {
  while (timers_.earliest() <= now) fire_timer(now, output);
  if (transmit_at_ > now) return;
  Time next = Time::never();
  PortIndex port = 0;
  for (const QpArbiter& arbiter : arbiters_) {
    if (arbiter.transmit_at <= now) transmit(port, now, output);
    next = std::min(next, arbiter.transmit_at);
    ++port;
  }
  transmit_at_ = next;
}

[[gnu::noinline]] void RoceNic::fire_timer(Time now, NicOutput& output) {
  const auto owner = timers_.pop([&](std::uint32_t number) -> TimerQueue::Handle& {
    const auto [sender, receiver] = timer_owners_[number];
    return sender != nullptr ? sender->timer : receiver->timer;
  });
  if (!owner) return;
  if (const auto [sender, receiver] = timer_owners_[*owner]; sender != nullptr) {
    sender->requestor.handle_timeout(now);
    follow_up(*sender, now, output.context.counters);
  } else {
    receiver->responder.handle_timeout(now);
    answer(*receiver, now, output);
  }
}

// Empty if every class with a QP that is ready is held. The arbiter then knows when to try again.
[[gnu::noinline]] std::optional<ClassId> RoceNic::next_class(PortIndex port, Time now, NicOutput& output) {
  fabric::EgressPort& egress = ports_[port];
  const ClassMask backlogged = arbiters_[port].ready.backlogged();
  arbiters_[port].transmit_at = egress.wait(egress.held_among(backlogged, now), now, output.context);
  return egress.next_class(backlogged, now);
}

void RoceNic::transmit(PortIndex port, Time now, NicOutput& output) {
  QpArbiter& arbiter = arbiters_[port];
  arbiter.transmit_at = Time::never();
  while (!arbiter.ready.empty() && ports_[port].free_at() <= now && arbiter.idle_until <= now) {
    Ring<SendQp*>* ready = &arbiter.ready[kDefaultClass];
    if (arbiter.ready.has_others() || !ports_[port].is_open(kDefaultClass, now)) [[unlikely]] {
      const std::optional<ClassId> id = next_class(port, now, output);
      if (!id) return;
      arbiter.transmit_at = Time::never();
      // Asking for credit for another class may have taken the link.
      if (ports_[port].free_at() > now) break;
      ready = &arbiter.ready[*id];
    }
    SendQp& qp = *ready->front();
    if (std::exchange(arbiter.current, &qp) != &qp && shared_->qp_cost != Time()) {
      arbiter.idle_until = now + shared_->qp_cost;
      break;
    }
    ready->pop_front();
    qp.listed = false;
    if (const auto data = qp.requestor.poll_transmit(now)) send_data(qp, *data, now, output);
    follow_up(qp, now, output.context.counters);
  }
  plan_transmit(port, now);
}

void RoceNic::send_data(SendQp& qp, const roce::Transmit& data, Time now, NicOutput& output) {
  Counters& counters = output.context.counters;
  ++(data.header.retransmitted ? counters.retransmits : counters.data_packets);
  ++counters.data_packet_hops;
  qp.sent += Bytes(data.wire_bytes);
  if (data.header.retransmitted) {
    qp.clock->on_resend(now, transfer_of(data.tag));
  } else {
    qp.clock->on_new_packet(now, data.wire_bytes);
    if (data.header.has_immediate) qp.clock->on_last_packet(now, *transfer_of(data.tag));
  }
  ports_.send_data(qp.path.port, qp.path.class_id, data.wire_bytes, now, output.context, [&](Packet& packet) {
    write_roce_header(packet, qp.path, PacketKind::kWrite, data.wire_bytes);
    packet.payload_bytes = static_cast<std::uint16_t>(data.payload_bytes);
    packet.adaptive = shared_->adaptive;
    packet.class_id = qp.path.class_id;
    packet.set_body(roce::WriteBody(data.header, qp.path.qp, static_cast<workload::Tag>(data.tag), now));
  });
}

void RoceNic::list_unfinished(std::vector<Unfinished>& into) const {
  for (const SendEnd& end : senders_) {
    if (end.transfers.entries.empty()) continue;
    Unfinished unfinished;
    for (const auto& qp : end.qps) {
      if (!qp) continue;
      unfinished.connection = qp->path.connection;
      unfinished.unacknowledged_packets += qp->requestor.unacknowledged_packets();
      if (qp->failed_at)
        unfinished.failed_at = std::min(*qp->failed_at, unfinished.failed_at.value_or(Time::never()));
      if (qp->requestor.next_deadline() != Time::never()) unfinished.retry_limit_pending = true;
    }
    into.push_back(unfinished);
  }
}

FlowState RoceNic::flow_state(ConnectionId connection, Time now) const {
  FlowState state;
  const SendEnd& end = senders_[shared_->workload->connection(connection).source_slot];
  if (end.clock) state.transfers = end.clock->tally();
  for (const auto& qp : end.qps) {
    if (!qp) continue;
    state.sent += qp->sent;
    state.marks += qp->notifications;
    state.in_flight += Bytes(qp->requestor.unacknowledged_packets() * arbiters_.front().config->mtu);
    state.paused = std::max(state.paused, paused_time(qp->path.port, now));
    if (qp->requestor.idle()) continue;
    const std::optional<Bytes> window = qp->requestor.window();
    if (window) state.window = state.window.value_or(Bytes()) + *window;
    if (!window || arbiters_.front().config->congestion.gives_rate)
      state.rate = state.rate.value_or(Rate()) + qp->requestor.rate(now);
  }
  return state;
}

}  // namespace weft::sim
