#include "device/net/receiver.h"

#include <algorithm>

#include "device/net/timestamps.h"

namespace weft::net {

Receiver::Receiver(QpContext& qp, const ReceiveSetup& setup, std::deque<std::uint64_t>& receives)
    : qp_(&qp),
      receives_(&receives),
      config_{.mtu = setup.mtu,
              .window_packets = setup.mpr * mrc::kPacketsPerMpr,
              .max_immediates = setup.max_immediates,
              .sack_threshold = sack_threshold(qp.ports.attachment(), setup.mtu)},
      responder_(config_, setup.first_psn) {}

void Receiver::reply(const Arrival& arrival, const wire::Transport& answer) {
  ++qp_->statistics.counters.control_packets;
  qp_->peer->reply(arrival, answer);
}

std::uint16_t Receiver::timestamp_field(const Arrival& arrival, const wire::Timestamp& stamp) const {
  return answer_to(stamp, qp_->features.service_time ? qp_->clock.elapsed() - arrival.now : Time());
}

void Receiver::send_sack(const Arrival& arrival, mrc::Sack sack, const wire::Timestamp& stamp) {
  if (qp_->features.penalties) sack.window_penalty = qp_->load.penalty(arrival.ev.plane());
  wire::Transport answer = wire::to_wire(sack, qps(), arrival.packet.envelope.entropy());
  auto& header = std::get<wire::Sack>(answer.body);
  header.tx_timestamp = timestamp_field(arrival, stamp);
  if (qp_->features.dynamic_mpr)
    header.mpr =
        static_cast<std::uint8_t>(qp_->load.mpr(config_.mtu, config_.window_packets / mrc::kPacketsPerMpr));
  reply(arrival, answer);
}

void Receiver::send_nack(const Arrival& arrival, mrc::NackReason reason) {
  const wire::Decoded& packet = arrival.packet;
  const mrc::Nack nack{packet.transport.bth.psn, arrival.ev, reason, packet.transport.bth.rtx,
                       packet.udp_length};
  wire::Transport answer = wire::to_wire(nack, qps(), packet.envelope.entropy());
  std::get<wire::Nack>(answer.body).tx_timestamp =
      timestamp_field(arrival, std::get<wire::Write>(packet.transport.body).timestamp);
  reply(arrival, answer);
}

void Receiver::turn_away(const Arrival& arrival) { send_nack(arrival, mrc::NackReason::kUnexpectedEvent); }

void Receiver::handle_unsupported(const Arrival& arrival) {
  responder_.refuse(arrival.packet.transport.bth.psn, mrc::Syndrome::kInvalidRequest);
  if (responder_.failed()) reply(arrival, wire::to_wire(responder_.make_ack(), qps()));
}

void Receiver::handle_request(const Arrival& arrival, bool may_write) {
  const wire::Decoded& packet = arrival.packet;
  const auto& [bth, body] = packet.transport;
  if (const auto* const probe = std::get_if<wire::Probe>(&body)) {
    // Trimming leaves the probe's id, and says as much about the path as a mark does.
    send_sack(arrival,
              responder_.handle_probe({probe->probe_id}, arrival.ev, arrival.marked() || packet.trimmed),
              probe->timestamp);
  } else if (responder_.is_beyond_window(bth.psn)) {
    send_nack(arrival, mrc::NackReason::kOutOfWindow);
  } else if (!packet.trimmed) {
    qp_->load.note_write(arrival.now, load_mark_);
    handle_write(arrival, std::get<wire::Write>(body), may_write);
  } else if (!responder_.failed()) {
    const bool last_hop = packet.envelope.outermost().dscp != qp_->options.dscps.trimmed;
    send_nack(arrival, last_hop ? mrc::NackReason::kTrimmedLastHop : mrc::NackReason::kTrimmed);
  }
  if (!std::exchange(has_heard_, true)) qp_->peer->announce_ports_again();
  qp_->peer->keep_in_touch(arrival, qp_->statistics.counters);
}

// Null if the key does not allow it. The first and last packets also show where the whole message lies.
std::uint8_t* Receiver::target_of(const mrc::Write& write, Key key) const {
  const auto find = [&](std::uint64_t address, std::uint32_t length) {
    return qp_->memory.find({address, length, key}, qp_->domain, Memory::Use::kRemoteWrite);
  };
  if (write.first != write.last) {
    const std::uint64_t start =
        write.first ? write.address : write.address + write.payload - write.message_length;
    if (find(start, write.message_length) == nullptr) return nullptr;
  }
  return find(write.address, write.payload);
}

void Receiver::handle_write(const Arrival& arrival, const wire::Write& header, bool may_write) {
  const wire::Decoded& packet = arrival.packet;
  mrc::Write write = wire::from_wire(packet.transport.bth, header, packet.payload_size);
  write.immediate = write.psn.value();
  std::uint8_t* const target = target_of(write, Key{header.r_key});
  // As in RC, a write of nothing needs no key.
  if (!may_write || (target == nullptr && write.payload != 0)) {
    responder_.refuse(write.psn, mrc::Syndrome::kRemoteAccessError);
  }
  responder_.set_posted_receives(static_cast<std::uint32_t>(receives_->size()));
  const mrc::Responder::Verdict verdict = responder_.handle_write(write, arrival.marked());
  if (verdict.place) std::ranges::copy(packet.payload, target);
  if (verdict.place && write.has_immediate) {
    early_[write.immediate] = {.kind = Completion::Kind::kReceive,
                               .length = header.dmalen,
                               .immediate = header.immediate,
                               .solicited = packet.transport.bth.se};
  }
  if (verdict.out_of_order) ++qp_->statistics.counters.out_of_order;
  if (verdict.duplicate) ++qp_->statistics.counters.duplicates;
  if (verdict.sack)
    send_sack(arrival, responder_.make_sack(write, arrival.ev, arrival.marked()), header.timestamp);
  if (!verdict.ack) return;
  while (const auto psn = responder_.poll_immediate()) {
    complete_.push_back(early_.extract(*psn).mapped());
    complete_.back().id = receives_->front();
    receives_->pop_front();
  }
  reply(arrival, wire::to_wire(responder_.make_ack(), qps()));
}

void Receiver::report() {
  for (const Completion& completion : complete_) qp_->listener.completed(completion);
  complete_.clear();
}

std::optional<mrc::Syndrome> Receiver::refusal() const {
  return responder_.failed() ? std::optional(responder_.make_ack().syndrome) : std::nullopt;
}

}  // namespace weft::net
