// The receiving half of a QP: it checks each write against its region, and places what an mrc::Responder
// accepts.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "device/net/qp_context.h"
#include "network/mrc/responder.h"
#include "network/wire/messages.h"

namespace weft::net {

struct ReceiveSetup {
  Remote peer;
  std::uint32_t peer_qp = 0;
  Psn first_psn;
  std::uint32_t mtu = kLargestMtu;  // of both halves
  std::uint32_t mpr = kUsualMpr;
  std::uint32_t max_immediates = kMostImmediates;
};

class Receiver {
 public:
  // `receives` are the ids of those that are posted, of which it takes one for each immediate.
  Receiver(QpContext& qp, const ReceiveSetup& setup, std::deque<std::uint64_t>& receives);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;

  // A write or a probe, whole or trimmed.
  void handle_request(const Arrival& arrival, bool may_write);
  // A request that MRC does not have, such as a Read.
  void handle_unsupported(const Arrival& arrival);
  // A write to a QP that has failed for a cause of its own.
  void turn_away(const Arrival& arrival);
  // Tells the listener of the immediates that have arrived.
  void report();

  // The NAK that this receiver has sent, if any. The receiver keeps repeating it, since it may have been
  // lost.
  std::optional<mrc::Syndrome> refusal() const;

 private:
  void handle_write(const Arrival& arrival, const wire::Write& header, bool may_write);
  std::uint8_t* target_of(const mrc::Write& write, Key key) const;
  std::uint16_t timestamp_field(const Arrival& arrival, const wire::Timestamp& stamp) const;
  void send_sack(const Arrival& arrival, mrc::Sack sack, const wire::Timestamp& stamp);
  void send_nack(const Arrival& arrival, mrc::NackReason reason);
  void reply(const Arrival& arrival, const wire::Transport& answer);
  wire::QpPair qps() const { return {qp_->peer_number, qp_->number}; }

  QpContext* qp_;
  std::deque<std::uint64_t>* receives_;
  mrc::Config config_;
  mrc::Responder responder_;
  // Completions that wait for earlier packets, by PSN. The responder stores only a 32-bit immediate, so it is
  // given the PSN in its place. Its limit on stored immediates also bounds this map.
  std::unordered_map<std::uint32_t, Completion> early_;
  std::vector<Completion> complete_;
  ReceiveLoad::Mark load_mark_ = 0;
  bool has_heard_ = false;
};

}  // namespace weft::net
