#include "network/roce/responder.h"

#include <algorithm>

namespace weft::roce {

[[gnu::flatten]] Arrival Responder::handle_write(Time now, const Write& write, bool congestion_experienced) {
  handle_timeout(now);
  const Sequence sequence = unwrap(write.psn, expected_);
  const Sequence was_expected = expected_;
  if (between_messages_) ack_due_at_ = now + config_->ack_delay();

  Arrival arrival{.placement = place(now, sequence, write)};
  arrival.out_of_order = arrival.placement != Placement::kDuplicate && sequence + 1 < unseen_;
  unseen_ = std::max(unseen_, sequence + 1);

  // A QP that congestion has slowed to a trickle may take longer than the requestor's timeout to get from
  // one ack request to the next, though it loses nothing.
  const bool overdue = expected_ > was_expected && now >= ack_due_at_;
  if (ack_requested_ || overdue || arrival.placement == Placement::kDuplicate) reply(now, AckKind::kAck);

  if (congestion_experienced) {
    const congestion::Config& congestion = config_->congestion;
    marked_ = congestion.needs_acks;
    arrival.send_cnp = congestion.needs_cnps && now >= next_cnp_at_;
    if (arrival.send_cnp) next_cnp_at_ = now + congestion.cnp_interval;
  }
  return arrival;
}

Placement Responder::place(Time now, Sequence sequence, const Write& write) {
  if (sequence < expected_) return Placement::kDuplicate;
  if (sequence == expected_ && !reorder_) {
    ++expected_;
    nak_sent_ = false;
    between_messages_ = write.last;
    deliver(write);
    return Placement::kNew;
  }
  if (config_->ordering == Ordering::kOutOfOrder) return place_out_of_order(now, sequence, write);
  if (!nak_sent_) reply(now, AckKind::kGoBack);
  nak_sent_ = true;
  return Placement::kDiscarded;
}

[[gnu::noinline]] Placement Responder::place_out_of_order(Time now, Sequence sequence, const Write& write) {
  if (sequence >= expected_ + config_->reorder_window) return Placement::kDiscarded;
  if (!reorder_) reorder_ = std::make_unique<Reorder>(expected_);
  if (!reorder_->insert(sequence, write, now + config_->gap_timeout)) return Placement::kDuplicate;

  expected_ = reorder_->first_missing();
  between_messages_ = false;
  while (const std::optional<Reorder::Held> held = reorder_->poll_in_order()) {
    deliver(held->write);
    between_messages_ = held->write.last && held->sequence + 1 == expected_;
  }
  if (between_messages_ && !reorder_->has_gap()) reorder_.reset();
  return Placement::kNew;
}

// What a packet asks for once everything before it has arrived.
void Responder::deliver(const Write& write) {
  if (write.has_immediate) immediates_.push_back(write.immediate);
  if (write.ack_request) ack_requested_ = true;
}

void Responder::reply(Time now, AckKind kind) {
  reply_ = kind;
  ack_requested_ = false;
  ack_due_at_ = now + config_->ack_delay();
}

Ack Responder::take_gap_nak() {
  const Reorder::Gap gap = reorder_->take_loss();
  return {.expected = psn_of(expected_),
          .gap_start = psn_of(gap.first),
          .gap_length = static_cast<std::uint32_t>(gap.end - gap.first),
          .kind = AckKind::kGap};
}

}  // namespace weft::roce
