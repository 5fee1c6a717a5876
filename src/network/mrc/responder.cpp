#include "network/mrc/responder.h"

#include <algorithm>

namespace weft::mrc {
namespace {

constexpr std::uint32_t kMostOutOfOrder = 0x7FFF;

}  // namespace

Responder::Responder(const Config& config, Psn first_psn)
    : config_(&config),
      arrived_(first_psn.value()),
      highest_(Sequence{first_psn.value()} - 1),
      lowest_unsacked_(highest_) {}

void Responder::note_refusal(Sequence sequence, Syndrome syndrome) {
  if (!refusal_ || sequence < refusal_->sequence) refusal_ = {sequence, syndrome};
}

void Responder::refuse(Psn psn, Syndrome syndrome) {
  const Sequence sequence = unwrap(psn, arrived_.first_missing());
  if (sequence - arrived_.first_missing() >= config_->window_packets || arrived_.contains(sequence)) return;
  note_refusal(sequence, syndrome);
}

void Responder::note_end(Sequence sequence, std::optional<std::uint32_t> immediate) {
  ends_.push_back({sequence, immediate});
  for (std::uint32_t place = ends_.size() - 1; place > 0 && ends_[place - 1].sequence > sequence; --place)
    std::swap(ends_[place - 1], ends_[place]);
  if (immediate) ++stored_immediates_;
  next_due_ = std::min(next_due_, sequence);
}

void Responder::note_request(Sequence sequence) {
  first_request_ = std::min(first_request_, sequence);
  last_request_ = std::max(last_request_, sequence);
  next_due_ = std::min(next_due_, sequence);
}

// Completes the messages and answers the requests that the first gap has passed. True if there was a
// request.
bool Responder::complete_in_order() {
  const Sequence missing = arrived_.first_missing();
  for (; !ends_.empty() && ends_.front().sequence < missing; ends_.pop_front()) {
    if (ends_.front().immediate && immediates_.size() == receives_) [[unlikely]] {
      note_refusal(ends_.front().sequence, Syndrome::kRemoteOperationalError);
      break;
    }
    ++messages_;
    if (const auto immediate = ends_.front().immediate) {
      immediates_.push_back(*immediate);
      --stored_immediates_;
    }
  }
  const bool requested = first_request_ < missing;
  if (requested) first_request_ = last_request_ < missing ? kNone : last_request_;
  next_due_ = std::min(first_request_, ends_.empty() ? kNone : ends_.front().sequence);
  if (next_due_ == kNone && messages_ != 0 && highest_ < missing) arrived_.shrink();
  return requested;
}

void Responder::shrink() {
  if (immediates_.empty()) immediates_.release();
  if (ends_.empty()) ends_.release();
}

std::uint32_t Responder::take_immediate() {
  const std::uint32_t immediate = immediates_.front();
  immediates_.pop_front();
  return immediate;
}

std::optional<Nack> Responder::handle_trimmed(const Write& write, Ev ev, bool last_hop) const {
  if (failed() || is_beyond_window(write.psn)) return std::nullopt;
  return Nack{write.psn, ev, last_hop ? NackReason::kTrimmedLastHop : NackReason::kTrimmed,
              write.retransmission, write.udp_length()};
}

Sack Responder::report(Ev ev, bool ecn_marked) {
  const Sequence cack = arrived_.first_missing() - 1;
  Sequence base = std::max(lowest_unsacked_, cack);
  // The specification's sample ends the bitmap one short of the highest packet, which then goes unreported
  // for as long as only retransmissions arrive.
  if (base + 63 >= highest_) base = std::max(highest_ - 63, cack);
  lowest_unsacked_ = base + 64;
  unsacked_bytes_ = 0;
  return {.bitmap = arrived_.bits_from(base),
          .cack_psn = psn_of(cack),
          .received_bytes = psn_of(divide_up(received_bytes_, kReceivedBytesUnit)).value(),
          .bitmap_offset = static_cast<std::int16_t>(base - cack),
          .entropy = ev,
          .out_of_order = static_cast<std::uint16_t>(std::min(arrived_.held(), kMostOutOfOrder)),
          .advice = ecn_marked ? PathAdvice::kSkipOnce : PathAdvice::kNone};
}

Sack Responder::make_sack(Psn trigger, bool retransmission, Ev ev, bool ecn_marked) {
  Sack sack = report(ev, ecn_marked);
  // A duplicate can be older than the field can say, and must not wrap round to a packet that is missing.
  sack.trigger_offset = static_cast<std::int16_t>(std::max(trigger - sack.cack_psn, -0x8000));
  sack.retransmission = retransmission;
  return sack;
}

Sack Responder::handle_probe(const Probe& probe, Ev ev, bool ecn_marked) {
  Sack sack = report(ev, ecn_marked);
  sack.trigger_offset = static_cast<std::int16_t>(probe.id);
  sack.answers_probe = true;
  return sack;
}

Ack Responder::make_ack() const {
  const std::uint32_t msn = messages_ & Psn::kMask;
  if (failed()) return {psn_of(refusal_->sequence), msn, refusal_->syndrome};
  return {psn_of(arrived_.first_missing() - 1), msn, Syndrome::kAck};
}

}  // namespace weft::mrc
