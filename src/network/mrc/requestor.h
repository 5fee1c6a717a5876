// The sending half of a QP (MRC section 7.4). It does no I/O and never touches payload.
//
// Tell it the time in every call, and never an earlier one. After any handle_* call or post(), poll for
// completions, probes and, while ready(), packets. Call handle_timeout() at next_deadline().
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/counters.h"
#include "network/congestion/controller.h"
#include "network/congestion/pacer.h"
#include "network/mrc/config.h"
#include "network/mrc/ev_set.h"
#include "network/mrc/reorder_window.h"
#include "network/mrc/scoreboard.h"
#include "network/mrc/send_queue.h"

namespace weft::mrc {

enum class CompletionStatus : std::uint8_t {
  kSuccess,
  kRetriesExceeded,
  kRemoteInvalidRequest,
  kRemoteAccessError,
  kRemoteOperationError,
  kFlushed,  // an earlier request failed
  kLocalProtectionError,
};

struct Completion {
  std::uint64_t id = 0;
  CompletionStatus status = CompletionStatus::kSuccess;
};

struct Transmission {
  Write write;
  Ev ev;
  std::uint64_t request_id = 0;  // whose payload it carries, from write.address on
};

class Requestor {
 public:
  // `paths` is how many different paths each plane has to the peer.
  Requestor(const Config& config, Psn first_psn, std::uint64_t paths, std::uint64_t random_key, Time now);

  void post(const WorkRequest& request);

  // It has a packet to send, and its windows and its pacer allow it.
  bool ready() const { return (ack_retry_due_ || (window_open_ && has_packet())) && !paced_; }
  // The planes that its next packet may take.
  PlaneMask planes() const {
    return board_.awaiting_resend() == 0 ? evs_.planes() : planes_while_resending();
  }
  // Needs ready(), and a plane of planes() among the `free_ports`.
  Transmission poll_transmit(Time now, PlaneMask free_ports);
  // Probes take no PSN and no window.
  std::optional<Routed<Probe>> poll_probe(Time now);
  std::optional<Completion> poll_completion();

  // Returns the round trip that it measured, or zero.
  Time handle_sack(Time now, const Sack& sack, Counters& counters);
  void handle_nack(Time now, const Nack& nack);
  void handle_ack(Time now, const Ack& ack);
  void handle_local_ports(Time now, PlaneMask ports);
  void handle_port_status(const EndpointRequest& update);
  void handle_timeout(Time now, Counters& counters);
  // Starts again from the denials that the Config holds now. Of the rest, `assumed_bad` stay out of use.
  void replace_evs(Time now, std::uint64_t paths, std::uint64_t random_key, std::span<const Ev> assumed_bad);
  // The oldest request that is not acknowledged completes with `status`, and the later ones are flushed.
  void fail(CompletionStatus status);

  // Possibly early, but never late. Probes are due no sooner than this either.
  Time next_deadline() const { return paced_ ? std::min(deadline_, pacer_.ready_at()) : deadline_; }

  bool idle() const { return queue_.empty(); }
  bool failed() const { return error_.has_value(); }
  const EvSet& evs() const { return evs_; }
  Sequence first_missing() const { return board_.arrived().first_missing(); }
  // In nominal bytes. Empty unless the controller gives one.
  std::optional<Bytes> window() const;
  std::optional<Rate> rate(Time now) const;
  std::int64_t in_flight() const { return board_.committed_bytes() - received_bytes_; }
  std::int64_t unconfirmed_packets() const { return board_.in_network() + board_.awaiting_resend(); }

 private:
  static constexpr Sequence kNoTrigger = -1;
  static constexpr Sequence kTailProbe = -2;

  bool has_packet() const { return board_.awaiting_resend() != 0 || board_.next() < send_limit_; }
  Transmission make_packet(Sequence sequence, Ev ev);
  PlaneMask planes_for_resend() const;
  PlaneMask planes_while_resending() const;
  std::optional<Transmission> poll_resend(Time now, PlaneMask among);
  Transmission poll_ack_retry(Time now, PlaneMask among);
  void finish_transmit(Time now, Sequence sequence, Write& write);
  [[gnu::noinline]] void pace(Time now, Sequence sequence, Write& write);

  void count_as_cnp(Time now);
  bool plausible(const Sack& sack, Sequence cack) const;
  Time sample_trigger(Time now, const Sack& sack, Sequence trigger);
  void handle_probe_reply(Time now, const Sack& sack, Counters& counters);
  std::int64_t take_received(std::uint32_t reported);
  void detect_losses(Time now, const Sack& sack, Sequence cack, Counters& counters);
  void declare_lost(Time now, Sequence sequence, Counters& counters);
  void on_feedback(Time now);
  bool out_of_retries(std::uint32_t retries) const;

  Time reorder_window() const { return reorder_.get(config_->base_rtt); }
  Time timeout_wait() const;
  Time retransmit_deadline(Time oldest_sent) const;
  Time tail_probe_deadline(Time oldest_sent);
  bool sack_is_owed();
  Time ack_retry_deadline() const;
  bool awaits_ack() const;
  void update_window();
  void update(Time now);

  const Config* config_;
  Scoreboard board_;
  SendQueue queue_;
  Sequence send_limit_;    // past the last new packet that the queue and the responder's window allow
  Sequence acknowledged_;  // past the last packet that a transport ACK covered
  Sequence last_sack_trigger_ = kNoTrigger;  // the latest transmission, if it draws a SACK
  std::int64_t received_bytes_ = 0;
  std::int64_t window_bytes_;  // that may be in flight before one more packet is sent
  bool window_open_ = true;
  bool paced_ = false;  // the pacer holds the next packet back
  bool ack_retry_due_ =
      false;  // the transport ACK is overdue, and a packet is to be sent again to draw another
  std::uint8_t silent_timeouts_ = 0;
  std::uint8_t unanswered_probes_ = 0;
  std::uint8_t ack_retries_ = 0;
  std::optional<CompletionStatus> error_;
  std::uint16_t probe_id_ = 0;
  std::uint16_t tail_probe_id_ = 0;
  std::optional<std::uint16_t> port_status_id_;
  Time deadline_ = Time::never();
  Time last_sent_;      // a packet or a tail probe
  Time last_feedback_;  // or when the first packet after a pause was sent
  Time last_timeout_;
  Time tail_probe_sent_;
  Time latest_delivered_;  // when the latest packet or probe known to have arrived was sent
  Time ack_awaited_since_ = Time::never();
  ReorderWindow reorder_;
  EvSet evs_;
  std::unique_ptr<congestion::Controller> controller_;
  congestion::Pacer pacer_;
  Time next_cnp_at_;
};

}  // namespace weft::mrc
