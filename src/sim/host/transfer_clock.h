// Times the transfers of one connection at their sender: from the post, over the moment when the last packet
// first leaves, to the acknowledgement. It only watches, and knows no protocol.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/containers/ring.h"
#include "core/psn.h"
#include "core/units.h"

namespace weft::sim {

// Sums over the finished transfers that had a payload. Transfers overlap, so their sums can outgrow a Time.
struct TransferTally {
  std::uint64_t transfers = 0;
  double leaving_seconds = 0;    // until the last packet first left, repairs aside
  double under_way_seconds = 0;  // from then on, repairs aside
  double repair_seconds = 0;
  // First transmissions, with their headers.
  std::int64_t packets = 0;
  Bytes wire_bytes;
};

// Transfers are numbered from 0 in the order of posting, and the numbers wrap as PSNs do.
class TransferClock {
 public:
  Psn post(Time now, Bytes size) {
    open_.push_back({.posted = now, .repairs = repairing_, .counts = size > Bytes()});
    return psn_of(finished_ + open_.size() - 1);
  }

  void on_new_packet(Time now, std::uint32_t wire_bytes) {
    last_packet_ = now;
    ++tally_.packets;
    tally_.wire_bytes += Bytes(wire_bytes);
  }

  // A transfer that is divided among QPs has several last packets, and the latest holds.
  void on_last_packet(Time now, Psn transfer) {
    Open* open = find(transfer);
    if (open == nullptr) return;
    open->left = now;
    open->repairs_on_leaving = repairing_;
  }

  // The silence before a resend, such as a timeout, is part of the repair.
  void on_resend(Time now, std::optional<Psn> transfer) {
    repairing_ += now - last_packet_;
    last_packet_ = now;
    if (Open* open = transfer ? find(*transfer) : nullptr) open->last_resend = now;
  }

  // Transfers end in order, so each also waits for the repairs of those before it.
  void finish_oldest(Time now) {
    const Open open = open_.front();
    open_.pop_front();
    ++finished_;
    last_resend_ = std::max(last_resend_, open.last_resend);
    if (!open.counts) return;
    const Time early_repair = std::min(open.repairs_on_leaving - open.repairs, open.left - open.posted);
    const Time repaired = std::max(open.left, last_resend_);
    ++tally_.transfers;
    tally_.leaving_seconds += (open.left - open.posted - early_repair).in_seconds();
    tally_.under_way_seconds += (now - repaired).in_seconds();
    tally_.repair_seconds += (early_repair + repaired - open.left).in_seconds();
  }

  void shrink() {
    if (open_.empty()) open_.release();
  }

  Sequence finished() const { return finished_; }
  const TransferTally& tally() const { return tally_; }

 private:
  struct Open {
    Time posted;
    Time left;
    Time last_resend;
    Time repairs;  // the connection's, at the post
    Time repairs_on_leaving;
    bool counts = false;
  };

  Open* find(Psn transfer) {
    const std::int32_t index = transfer - psn_of(finished_);
    const auto position = static_cast<std::uint32_t>(index);
    return position < open_.size() ? &open_[position] : nullptr;
  }

  Time last_packet_;
  TransferTally tally_;
  Ring<Open, 2> open_;
  Sequence finished_ = 0;
  Time repairing_;
  Time last_resend_;  // of a finished transfer
};

}  // namespace weft::sim
