// The receiving half of a QP (MRC sections 6.3 and 7.5). It says what to place, and never touches payload.
// It has no timer: everything that it sends answers a packet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "core/containers/ring.h"
#include "core/containers/sequence_set.h"
#include "network/mrc/config.h"
#include "network/mrc/messages.h"

namespace weft::mrc {

class Responder {
 public:
  struct Verdict {
    bool place = false;  // the payload is new: put it at the packet's address
    bool duplicate = false;
    bool out_of_order = false;  // a later packet came first
    bool sack = false;          // send make_sack()
    bool ack = false;           // send make_ack(), after polling the immediates
  };

  Responder(const Config& config, Psn first_psn);

  // Call it ahead of handle_write() for a packet that may not be placed. It does nothing for a duplicate.
  void refuse(Psn psn, Syndrome syndrome);
  // How many immediates may be waiting to be polled; the next one is refused. At first there is no limit.
  void set_posted_receives(std::uint32_t count) { receives_ = count; }

  Verdict handle_write(const Write& write, bool ecn_marked);
  // Nothing if the packet is outside the window.
  std::optional<Nack> handle_trimmed(const Write& write, Ev ev, bool last_hop) const;
  // handle_write() drops such a packet, for which section 7.5.3 wants a NACK.
  bool is_beyond_window(Psn psn) const {
    return psn - psn_of(arrived_.first_missing()) >= std::int64_t{config_->window_packets};
  }
  Sack handle_probe(const Probe& probe, Ev ev, bool ecn_marked);

  Sack make_sack(const Write& trigger, Ev ev, bool ecn_marked) {
    return make_sack(trigger.psn, trigger.retransmission, ev, ecn_marked);
  }
  Ack make_ack() const;

  // The immediates of messages that have been placed with all before them, in the order of posting.
  std::optional<std::uint32_t> poll_immediate() {
    if (immediates_.empty()) return std::nullopt;
    return take_immediate();
  }

  bool has_no_gap() const { return arrived_.held() == 0; }
  // Frees the memory that it does not need between messages.
  void shrink();

  bool failed() const { return refusal_ && arrived_.first_missing() >= refusal_->sequence; }

 private:
  static constexpr Sequence kNone = std::numeric_limits<Sequence>::max();
  // A small packet counts as this much towards the SACK threshold.
  static constexpr std::uint32_t kMinAckPacketSize = 1024;

  struct MessageEnd {
    Sequence sequence = 0;
    std::optional<std::uint32_t> immediate;
  };
  struct Refusal {
    Sequence sequence = 0;
    Syndrome syndrome{};
  };

  bool valid(const Write& write) const;
  void note_refusal(Sequence sequence, Syndrome syndrome);
  void note_end(Sequence sequence, std::optional<std::uint32_t> immediate);
  void note_request(Sequence sequence);
  bool complete_in_order();
  std::uint32_t take_immediate();
  Sack make_sack(Psn trigger, bool retransmission, Ev ev, bool ecn_marked);
  Sack report(Ev ev, bool ecn_marked);

  const Config* config_;
  SequenceSet arrived_;
  Sequence highest_;
  Sequence lowest_unsacked_;
  Sequence next_due_ = kNone;  // when the first gap passes this, a message or an acknowledgement is due
  std::int64_t received_bytes_ = 0;
  std::uint32_t unsacked_bytes_ = 0;
  std::uint32_t messages_ = 0;
  // The lowest and highest packets that asked for an acknowledgement and still have a gap below them.
  Sequence first_request_ = kNone;
  Sequence last_request_ = 0;
  Ring<MessageEnd, 2> ends_;           // above the first gap, lowest first
  Ring<std::uint32_t, 2> immediates_;  // complete, and not yet polled
  std::uint32_t stored_immediates_ = 0;
  std::uint32_t receives_ = std::numeric_limits<std::uint32_t>::max();
  std::optional<Refusal> refusal_;
};

inline bool Responder::valid(const Write& write) const {
  if (write.has_immediate && stored_immediates_ >= config_->max_immediates) return false;
  if (!write.last) return write.payload == config_->mtu;
  return write.payload <= config_->mtu &&
         (write.first ? write.payload == write.message_length : write.payload > 0);
}

inline Responder::Verdict Responder::handle_write(const Write& write, bool ecn_marked) {
  const Sequence expected = arrived_.first_missing();
  const Sequence sequence = unwrap(write.psn, expected);
  Verdict verdict;
  if (sequence - expected >= config_->window_packets) return verdict;
  if (arrived_.contains(sequence)) [[unlikely]] {
    verdict.duplicate = verdict.ack = true;
    verdict.sack = !failed();
    return verdict;
  }

  if (!valid(write)) [[unlikely]] {
    note_refusal(sequence, Syndrome::kInvalidRequest);
  }
  // A NAK acknowledges all before it, so it waits until the gap below has closed.
  if (refusal_ && sequence >= refusal_->sequence) [[unlikely]] {
    verdict.ack = failed();
    return verdict;
  }

  verdict.place = true;
  verdict.out_of_order = sequence < highest_;
  arrived_.insert_new(sequence);
  highest_ = std::max(highest_, sequence);
  received_bytes_ += write.nominal_bytes();
  unsacked_bytes_ += std::max<std::uint32_t>(write.payload, kMinAckPacketSize);
  if (write.last) note_end(sequence, write.has_immediate ? std::optional(write.immediate) : std::nullopt);
  if (write.ack_request) note_request(sequence);
  verdict.sack =
      unsacked_bytes_ > config_->sack_threshold || write.ack_request || ecn_marked || write.retransmission;
  if (arrived_.first_missing() > next_due_) {
    verdict.ack = true;
    if (complete_in_order()) verdict.sack = true;
  }
  verdict.ack = verdict.ack || failed();

  // The next bitmap starts at the lowest arrival that no SACK has reported.
  if (!verdict.sack && sequence != expected) lowest_unsacked_ = std::min(lowest_unsacked_, sequence);
  return verdict;
}

}  // namespace weft::mrc
