// The part of the MrcNic that grants credits to its senders, where the congestion control has them.
#include <bit>

#include "sim/host/mrc/mrc_headers.h"
#include "sim/host/mrc/mrc_nic.h"

namespace weft::sim {
namespace {

congestion::CreditPacer::Arrival arrival_of(const Packet& write) {
  using Arrival = congestion::CreditPacer::Arrival;
  if (write.code_point == CodePoint::kTrimmed) return Arrival::kTrimmedInFabric;
  if (write.code_point == CodePoint::kTrimmedLastHop) return Arrival::kTrimmedAtLastHop;
  return write.congestion_experienced ? Arrival::kMarked : Arrival::kWhole;
}

}  // namespace

[[gnu::noinline]] void MrcNic::note_demand(Receiver& receiver, const Packet& packet, NicOutput& output) {
  if (packet.kind != PacketKind::kWrite && packet.kind != PacketKind::kCreditRequest) return;
  congestion::CreditPacer& pacer = crediting_->pacer;
  const Time now = packet.arrival;
  const Ev ev = Ev::from_bits(packet.entropy);
  const ClassId id = shared_->workload->connection(packet.connection).class_id;
  crediting_->senders[receiver.slot] = {packet.connection, ev};
  if (packet.kind == PacketKind::kWrite) {
    pacer.handle_data(now, receiver.slot, id, credit_target_of(packet), arrival_of(packet));
  } else if (const auto missed =
                 pacer.handle_request(receiver.slot, id, packet.body_as<congestion::CreditRequest>())) {
    send_control(receiver, true, *missed, receiver.peer.reply_ev(ev), now, output);
  }
  timers_.arm(crediting_->timer, std::max(now, pacer.next_grant()));
}

[[gnu::noinline]] void MrcNic::grant_credit(Time now, NicOutput& output) {
  const double share_of_ports = static_cast<double>(std::max(std::popcount(ports_.up()), 1)) / ports_.count();
  if (const auto grant = crediting_->pacer.poll_grant(now, share_of_ports)) {
    const auto [connection, ev] = crediting_->senders[grant->sender];
    const Receiver& receiver = find_or_add_receiver(connection);
    send_control(receiver, true, grant->credit, receiver.peer.reply_ev(ev), now, output);
  }
  timers_.arm(crediting_->timer, crediting_->pacer.next_grant());
}

}  // namespace weft::sim
