#include "network/mrc/scoreboard.h"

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
  records_.pop_front(static_cast<std::uint32_t>(arrived_.first_missing() - before));
}

// The responder counts the packet's bytes after all, so they must be committed again to cancel out.
void Scoreboard::cancel_queue_resend(Sequence sequence) {
  Record& record = *find(sequence);
  if (!std::exchange(record.awaiting_resend, false)) return;
  committed_bytes_ += record.nominal_bytes;
  --awaiting_resend_;
}

void Scoreboard::queue_resend(Sequence sequence) {
  Record& record = *find(sequence);
  record.awaiting_resend = true;
  committed_bytes_ -= record.nominal_bytes;
  ++awaiting_resend_;
  to_resend_.push_back(sequence);
}

Sequence Scoreboard::next_resend() {
  while (arrived_.contains(to_resend_.front())) to_resend_.pop_front();
  return to_resend_.front();
}

const Scoreboard::Record& Scoreboard::next_resend_record() const {
  std::uint32_t index = 0;
  while (arrived_.contains(to_resend_[index])) ++index;
  return records_[static_cast<std::uint32_t>(to_resend_[index] - arrived_.first_missing())];
}

void Scoreboard::resend(Time now, Ev ev) {
  const Sequence sequence = next_resend();
  to_resend_.pop_front();
  cancel_queue_resend(sequence);
  Record& record = *find(sequence);
  record.sent = now;
  record.ev = ev;
  if (record.resends != 255) ++record.resends;
  (record.inferred_lost ? judged_resends_ : unjudged_resends_).push_back({sequence, now});
}

std::optional<Sequence> Scoreboard::oldest_of(Ring<Resend>& resends) {
  for (; !resends.empty(); resends.pop_front()) {
    const auto [sequence, sent] = resends.front();
    if (arrived_.contains(sequence)) continue;
    if (const Record& record = *find(sequence); !record.awaiting_resend && record.sent == sent)
      return sequence;
  }
  return std::nullopt;
}

std::optional<Sequence> Scoreboard::earlier(std::optional<Sequence> a, std::optional<Sequence> b) {
  if (!a || !b) return a ? a : b;
  return find(*b)->sent < find(*a)->sent ? b : a;
}

// First transmissions leave in the order of their numbers, so a cursor finds the oldest.
std::optional<Sequence> Scoreboard::oldest_unjudged() {
  std::optional<Sequence> first_transmission;
  for (scan_ = arrived_.next_missing(scan_); scan_ < next_; scan_ = arrived_.next_missing(scan_ + 1)) {
    if (const Record& record = *find(scan_); record.resends == 0 && !record.awaiting_resend) {
      first_transmission = scan_;
      break;
    }
  }
  return unjudged_resends_.empty() ? first_transmission
                                   : earlier(first_transmission, oldest_of(unjudged_resends_));
}

std::optional<Sequence> Scoreboard::oldest() {
  return judged_resends_.empty() ? oldest_unjudged() : earlier(oldest_unjudged(), oldest_of(judged_resends_));
}

void Scoreboard::shrink() {
  arrived_.shrink();
  records_.release();
  to_resend_.release();
  unjudged_resends_.release();
  judged_resends_.release();
}

}  // namespace weft::mrc
