// The requestor's record of each packet from its first transmission until it is known to have arrived.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/containers/ring.h"
#include "core/containers/sequence_set.h"
#include "core/ev.h"
#include "core/prefetch.h"
#include "core/units.h"

namespace weft::mrc {

// In place of an empty std::optional, which the compiler copies in a way that stalls every SACK.
inline constexpr Sequence kNoPacket = -1;

class Scoreboard {
  using Halves = std::array<std::uint32_t, 2>;

 public:
  // A large run has tens of millions of these, so the time is kept as halves, which need no padding.
  struct Record {
    Time sent() const { return std::bit_cast<Time>(sent_halves); }  // most recently
    void set_sent(Time time) { sent_halves = std::bit_cast<Halves>(time); }

    Halves sent_halves{};
    Ev ev;
    std::uint8_t resends = 0;          // stops at 255
    bool awaiting_resend : 1 = false;  // waits to be sent again
    bool inferred_lost : 1 = false;    // fast detection has had its one turn
    bool lost_whole : 1 = false;       // the last transmission was lost, and not trimmed or refused
    std::uint8_t unused : 5 = 0;       // so that a new record is written, and not read first
  };

  explicit Scoreboard(Sequence first) : arrived_(first), next_(first), scan_(first) {}

  Sequence next() const { return next_; }
  const SequenceSet& arrived() const { return arrived_; }
  bool all_arrived() const { return arrived_.first_missing() == next_; }
  std::uint32_t awaiting_resend() const { return awaiting_resend_; }
  // Packets that are neither known to have arrived nor waiting to be sent again.
  std::uint32_t in_network() const { return records_.size() - arrived_.held() - awaiting_resend_; }
  // Nominal bytes ever sent, less those of transmissions that were lost or trimmed.
  std::int64_t committed_bytes() const { return committed_bytes_; }

  // Null for a packet that was never sent or lies below the first gap.
  Record* find(Sequence sequence) {
    const auto index = static_cast<std::uint64_t>(sequence - (next_ - records_.size()));
    return index < records_.size() ? &records_[static_cast<std::uint32_t>(index)] : nullptr;
  }

  // Of a packet that find() knows.
  Time first_sent(Sequence sequence) const {
    const std::uint32_t index = index_of(sequence);
    return records_[index].resends == 0 ? records_[index].sent() : resends_->losses[index].first_sent;
  }

  void reserve(std::uint32_t packets) { records_.reserve(packets); }
  // The records that the next packet and the next SACKs are likely to need.
  void prefetch_records() const {
    if (records_.empty()) return;
    constexpr std::uint32_t kInLine = kCacheLine / sizeof(Record);
    const std::uint32_t lines = 1 + records_.size() / kInLine;
    for (std::uint32_t line = 0; line < std::min(12U, lines); ++line) prefetch(&records_[line * kInLine]);
    for (std::uint32_t line = 0; line < std::min(6U, lines); ++line)
      prefetch(&records_[records_.size() + line * kInLine]);
  }

  void add(Time now, std::uint32_t nominal_bytes, Ev ev) {
    records_.append() = {std::bit_cast<Halves>(now), ev};
    committed_bytes_ += nominal_bytes;
    ++next_;
  }

  // Everything below `end`, and base + i for each set bit i. All of them must have been sent.
  void mark_arrived(Sequence end, Sequence base = 0, std::uint64_t bits = 0);

  void queue_resend(Sequence sequence, std::uint32_t nominal_bytes);
  // The packet to send again next, if awaiting_resend() is not zero.
  Sequence next_resend();
  const Record& next_resend_record() const;
  void resend(Time now, Ev ev);

  // The packet that has been in the network longest; or of those, the one that fast detection may still
  // judge. kNoPacket if there is none.
  Sequence oldest() { return resends_ ? oldest_with_resends(true) : oldest_of_first_tries(); }
  Sequence oldest_unjudged() { return resends_ ? oldest_with_resends(false) : oldest_of_first_tries(); }

  // Frees all memory, once all has arrived.
  void shrink();

 private:
  struct Resend {
    Sequence sequence = 0;
    Time sent;
  };

  struct Loss {
    Time first_sent;
    std::uint32_t nominal_bytes = 0;
  };
  // Entries that events have overtaken stay in the first three until they reach the front.
  struct Resends {
    Ring<Sequence> due;
    Ring<Resend> unjudged;
    Ring<Resend> judged;
    Ring<Loss> losses;  // beside records_, as far as the last that was lost
  };

  // Until a packet is lost, every missing one is on its first try.
  Sequence oldest_of_first_tries() const { return all_arrived() ? kNoPacket : arrived_.first_missing(); }
  [[gnu::noinline]] Sequence oldest_with_resends(bool judged_too);
  void cancel_queue_resend(Sequence sequence);
  std::uint32_t index_of(Sequence sequence) const {
    return static_cast<std::uint32_t>(sequence - arrived_.first_missing());
  }
  std::optional<Sequence> oldest_of(Ring<Resend>& resends);
  std::optional<Sequence> earlier(std::optional<Sequence> a, std::optional<Sequence> b);

  SequenceSet arrived_;
  Ring<Record, 2> records_;  // from the first gap on
  Sequence next_;
  Sequence scan_;  // no first transmission below it is still in the network
  std::int64_t committed_bytes_ = 0;
  std::uint32_t awaiting_resend_ = 0;
  std::unique_ptr<Resends> resends_;  // made at the first loss
};

}  // namespace weft::mrc
