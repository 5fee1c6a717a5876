#include "sim/host/mrc/mrc_nic.h"

#include "sim/host/mrc/mrc_headers.h"

namespace weft::sim {
namespace {

std::uint64_t key_of(const MrcNic::Shared& shared, ConnectionId id) {
  return stream_key(shared.seed, Stream::kConnection, index_of(id));
}

}  // namespace

MrcNic::MrcNic(const Shared& shared, GpuId gpu, std::vector<fabric::PortSpec> ports)
    : shared_(&shared),
      ports_(std::move(ports)),
      senders_(shared.workload->outgoing(gpu)),
      receivers_(shared.workload->incoming(gpu)) {
  if (!shared.configs.common().congestion.needs_credits) return;
  // The pacer's timer has the number after those of the senders.
  crediting_ =
      std::make_unique<Crediting>(Crediting{{shared.configs.of_pacer(gpu), shared.classes, receivers_.size(),
                                             stream_key(shared.seed, Stream::kNic, index_of(gpu))},
                                            std::vector<Crediting::WayBack>(receivers_.size()),
                                            {senders_.size()}});
}

std::vector<PortAndHeader> MrcNic::headers(const Shared& shared, ConnectionId id) {
  const workload::Connection& connection = shared.workload->connection(id);
  const Route route = shared.addressing->route(connection.source, connection.destination);
  mrc::EvSet evs(shared.configs.of_sender(connection), route.paths.paths(), key_of(shared, id));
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
  const mrc::Config& config = shared_->configs.of_sender(connection);
  Sender& sender = senders_.add(connection.source_slot, [&] {
    return Sender{
        {id, route},
        {connection.source_slot},
        false,
        connection.class_id,
        (shared_->trimmable & class_bit(connection.class_id)) != 0 ? CodePoint::kTrimmable : CodePoint::kData,
        static_cast<std::uint8_t>(shared_->header_sizes[PacketKind::kWrite] - mrc::kWriteHeaderBytes),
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
  const Sender* const sender = senders_.size() == 1          ? senders_.if_whole(0)
                               : ready_.of_default().empty() ? nullptr
                                                             : ready_.of_default().front();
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
