#include "network/mrc/scoreboard.h"

#include <algorithm>
#include <bit>

namespace weft::mrc {

void Scoreboard::mark_arrived(Sequence end, Sequence base, std::uint64_t bits) {
  if (awaiting_resend_ != 0) {
    for (Sequence sequence = arrived_.first_missing(); sequence < end; ++sequence)
      cancel_queue_resend(sequence);
    for (std::uint64_t fresh = bits & ~arrived_.bits_from(base); fresh != 0; fresh &= fresh - 1) {
      cancel_queue_resend(base + std::countr_zero(fresh));
    }
  }
  const Sequence before = arrived_.first_missing();
  arrived_.insert_below(end);
  arrived_.insert_bits(base, bits);
  const auto done = static_cast<std::uint32_t>(arrived_.first_missing() - before);
  records_.pop_front(done);
  if (resends_) resends_->losses.pop_front(std::min(done, resends_->losses.size()));
}

// The responder counts the packet's bytes after all, so they must be committed again to cancel out.
void Scoreboard::cancel_queue_resend(Sequence sequence) {
  Record& record = *find(sequence);
  if (!record.awaiting_resend) return;
  record.awaiting_resend = false;
  committed_bytes_ += resends_->losses[index_of(sequence)].nominal_bytes;
  --awaiting_resend_;
}

void Scoreboard::queue_resend(Sequence sequence, std::uint32_t nominal_bytes) {
  Record& record = *find(sequence);
  record.awaiting_resend = true;
  committed_bytes_ -= nominal_bytes;
  ++awaiting_resend_;
  if (!resends_) resends_ = std::make_unique<Resends>();
  resends_->due.push_back(sequence);
  while (resends_->losses.size() <= index_of(sequence)) resends_->losses.push_back({});
  if (record.resends == 0) resends_->losses[index_of(sequence)] = {record.sent(), nominal_bytes};
}

Sequence Scoreboard::next_resend() {
  while (arrived_.contains(resends_->due.front())) resends_->due.pop_front();
  return resends_->due.front();
}

const Scoreboard::Record& Scoreboard::next_resend_record() const {
  std::uint32_t index = 0;
  while (arrived_.contains(resends_->due[index])) ++index;
  return records_[index_of(resends_->due[index])];
}

void Scoreboard::resend(Time now, Ev ev) {
  const Sequence sequence = next_resend();
  resends_->due.pop_front();
  cancel_queue_resend(sequence);
  Record& record = *find(sequence);
  record.set_sent(now);
  record.ev = ev;
  if (record.resends != 255) ++record.resends;
  (record.inferred_lost ? resends_->judged : resends_->unjudged).push_back({sequence, now});
}

std::optional<Sequence> Scoreboard::oldest_of(Ring<Resend>& resends) {
  for (; !resends.empty(); resends.pop_front()) {
    const auto [sequence, sent] = resends.front();
    if (arrived_.contains(sequence)) continue;
    if (const Record& record = *find(sequence); !record.awaiting_resend && record.sent() == sent)
      return sequence;
  }
  return std::nullopt;
}

std::optional<Sequence> Scoreboard::earlier(std::optional<Sequence> a, std::optional<Sequence> b) {
  if (!a || !b) return a ? a : b;
  return find(*b)->sent() < find(*a)->sent() ? b : a;
}

// First transmissions leave in the order of their numbers, so a cursor finds the oldest.
Sequence Scoreboard::oldest_with_resends(bool judged_too) {
  std::optional<Sequence> first_transmission;
  for (scan_ = arrived_.next_missing(scan_); scan_ < next_; scan_ = arrived_.next_missing(scan_ + 1)) {
    if (const Record& record = *find(scan_); record.resends == 0 && !record.awaiting_resend) {
      first_transmission = scan_;
      break;
    }
  }
  const std::optional<Sequence> unjudged = earlier(first_transmission, oldest_of(resends_->unjudged));
  return (judged_too ? earlier(unjudged, oldest_of(resends_->judged)) : unjudged).value_or(kNoPacket);
}

void Scoreboard::shrink() {
  arrived_.shrink();
  records_.release();
  resends_.reset();
}

}  // namespace weft::mrc
