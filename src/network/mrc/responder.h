// The receiving half of a QP (MRC sections 6.3 and 7.5). It says what to place, and never touches payload.
// It has no timer: everything that it sends answers a packet.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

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
  Sack handle_probe(const Probe& probe, Ev ev, bool ecn_marked);

  Sack make_sack(const Write& trigger, Ev ev, bool ecn_marked);
  Ack make_ack() const;

  // The immediates of messages that have been placed with all before them, in the order of posting.
  std::optional<std::uint32_t> poll_immediate() {
    if (ready_ == 0) return std::nullopt;
    return take_immediate();
  }

  bool failed() const { return refusal_ && arrived_.first_missing() >= refusal_->sequence; }

 private:
  static constexpr Sequence kNone = std::numeric_limits<Sequence>::max();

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
  void note_end(const Write& write, Sequence sequence);
  void note_request(Sequence sequence);
  void complete_in_order(Verdict& verdict);
  std::uint32_t take_immediate();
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
  std::vector<MessageEnd> ends_;           // above the first gap, highest first
  std::vector<std::uint32_t> immediates_;  // complete; the last ready_ of them are not yet polled
  std::uint32_t ready_ = 0;
  std::uint32_t stored_immediates_ = 0;
  std::uint32_t receives_ = std::numeric_limits<std::uint32_t>::max();
  std::optional<Refusal> refusal_;
};

}  // namespace weft::mrc
