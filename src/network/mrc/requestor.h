// The sending half of a QP (MRC section 7.4). It does no I/O and never touches payload.
//
// Tell it the time in every call, and never an earlier one. After any handle_* call or post(), poll for
// completions, probes and, while ready(), packets. Call handle_timeout() at next_deadline().
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "core/counters.h"
#include "network/congestion/controller_box.h"
#include "network/congestion/pacer.h"
#include "network/congestion/rccc.h"
#include "network/mrc/config.h"
#include "network/mrc/ev_set.h"
#include "network/mrc/scoreboard.h"
#include "network/mrc/send_queue.h"
#include "network/mrc/timers.h"
#include "network/mrc/trim_backoff.h"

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

// What a SACK's timestamp field says, for the congestion controller.
struct Timing {
  Time service;  // for which the responder held the packet
  // The round trip less that, by a timestamp that the packet carried. It wraps round at `span`.
  Time reflected;
  Time span;
};

class Requestor {
 public:
  // `paths` is how many different paths each plane has to the peer.
  Requestor(const Config& config, Psn first_psn, std::uint64_t paths, std::uint64_t random_key, Time now);

  void post(const WorkRequest& request);
  // Makes room at once for the records of what is posted, up to a window. That suits a QP that has its NIC to
  // itself.
  void reserve_window();

  // It has a packet to send, and its windows and its pacer allow it.
  bool ready() const { return (ack_retry_due_ || (window_open_ && has_packet())) && holds_ == 0; }
  // The planes that its next packet may take.
  PlaneMask planes() const {
    return board_.awaiting_resend() == 0 ? evs_.planes() : planes_while_resending();
  }
  // Needs ready(), and a plane of planes() among the `free_ports`.
  Transmission poll_transmit(Time now, PlaneMask free_ports);
  // The usual case of poll_transmit(), inline for the simulator: a new packet in the middle of a message,
  // from a QP that only its window holds back.
  bool next_is_plain() const {
    return board_.next() < plain_until_ && board_.awaiting_resend() == 0 && !ack_retry_due_ &&
           wary_packets_ == 0 && !backoff_.active() && !board_.all_arrived();
  }
  Transmission poll_plain(Time now, PlaneMask free_ports) {
    return poll_plain_on(now, evs_.pick(free_ports & evs_.planes()));
  }
  Transmission poll_plain_on(Time now, Ev ev);
  // Probes take no PSN and no window.
  std::optional<PathProbe> poll_probe(Time now, Counters& counters);
  std::optional<Completion> poll_completion();

  // These are for a QP whose Config needs credits, and which shares its NIC with `senders`, itself among
  // them. The first is for the header of the packet that was polled last.
  Psn credit_target(std::uint32_t senders) { return credit_->announce(demand(senders)); }
  std::optional<Routed<congestion::CreditRequest>> poll_credit_request(Time now, std::uint32_t senders);
  void handle_credit(Time now, congestion::Credit credit);

  void handle_sack(Time now, const Sack& sack, Counters& counters, const Timing* timing = nullptr);
  void handle_nack(Time now, const Nack& nack);
  void handle_ack(Time now, const Ack& ack);
  void handle_local_ports(Time now, PlaneMask ports);
  void handle_port_status(const EndpointRequest& update);
  // What another QP has heard of the peer's ports. Any update overrules it.
  void assume_peer_ports(PlaneMask ports) { evs_.set_ports(evs_.local_ports(), ports); }
  void handle_timeout(Time now, Counters& counters);
  // Starts again from the denials that the Config holds now. Of the rest, `assumed_bad` stay out of use.
  void replace_evs(Time now, std::uint64_t paths, std::uint64_t random_key, std::span<const Ev> assumed_bad);
  // The oldest request that is not acknowledged completes with `status`, and the later ones are flushed.
  void fail(CompletionStatus status);

  // Possibly early, but never late. Probes are due no sooner than this either. A request for credit may be
  // overdue.
  Time next_deadline() const { return holds_ != 0 ? std::min(deadline_, end_of_hold()) : deadline_; }

  // What lies outside the object, and the next calls are likely to need.
  void prefetch_state() const { board_.prefetch_records(); }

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
  // What can hold the next packet back besides the windows: the pacer or the backoff, and a lack of credit.
  static constexpr std::uint8_t kPaced = 1;
  static constexpr std::uint8_t kOutOfCredit = 2;

  // The latest packet or probe known to have arrived.
  struct Delivery {
    Time sent;
    Time rtt;
    std::optional<Ev> ev;

    void set(Time sent_at, Time took, Ev on) {
      sent = sent_at;
      rtt = took;
      ev = on;
    }
  };

  bool has_packet() const { return board_.awaiting_resend() != 0 || board_.next() < send_limit_; }
  Transmission make_packet(Sequence sequence, Ev ev);
  std::uint32_t nominal_bytes_of(Sequence sequence) {
    return make_packet(sequence, Ev()).write.nominal_bytes();
  }
  void set_hold(std::uint8_t hold, bool applies) {
    holds_ = static_cast<std::uint8_t>(applies ? holds_ | hold : holds_ & ~hold);
  }
  [[gnu::noinline]] Time end_of_hold() const;
  congestion::CreditAccount::Demand demand(std::uint32_t senders) const;
  void check_credit() { set_hold(kOutOfCredit, !credit_->has_credit() && has_packet() && !failed()); }
  Ev pick_ev(Time now, PlaneMask among) {
    const Ev ev = evs_.pick(among);
    return selector_ ? selector_->pick(now, ev.plane()) : ev;
  }
  void resume(Time now);
  void note_transmit(Time now, Sequence sequence, Write& write);
  PlaneMask planes_for_resend() const;
  PlaneMask planes_while_resending() const;
  std::optional<Transmission> poll_resend(Time now, PlaneMask among);
  std::optional<Ev> proven_ev(PlaneMask among) const;
  [[gnu::noinline]] Ev ev_after_loss(PlaneMask among);
  Ev ev_for_resend(Time now, const Scoreboard::Record& record, PlaneMask among);
  Transmission poll_ack_retry(Time now, PlaneMask among);
  void finish_transmit(Time now, Sequence sequence, Write& write);
  Time resume_at() const { return std::max(pacer_.ready_at(), backoff_.ready_at()); }

  void count_as_cnp(Time now);
  bool plausible(const Sack& sack, Sequence cack) const;
  std::int64_t take_received(std::uint32_t reported);
  void handle_trim(Time now, Sequence sequence);
  bool awaits_ack() const;
  void update_window();
  void update(Time now);

  // In recovery.cpp.
  const RoundTrip& round_trip() const { return timers_.round_trip(); }
  bool overtaken(Time sent) const { return latest_.sent >= sent + round_trip().base(); }
  Time retransmit_deadline(Sequence oldest) {
    const Time sent = board_.find(oldest)->sent();
    return std::max(timers_.retransmit_deadline(sent, overtaken(sent)), end_of_tail_wait(oldest, sent));
  }
  Time ack_deadline() {
    if (ack_retry_due_ || !timers_.awaits_ack()) return Time::never();
    return std::max(timers_.ack_deadline(), end_of_tail_wait(acknowledged_, timers_.ack_awaited_since()));
  }
  Time end_of_tail_wait(Sequence sequence, Time since);
  Time sent_at(Sequence sequence, bool retransmission, Ev echoed);
  Time sample_trigger(Time now, const Sack& sack, Sequence trigger);
  [[gnu::noinline]] void handle_probe_reply(Time now, const Sack& sack, Sequence cack, Counters& counters);
  bool shows_missing(const Sack& sack, Sequence cack, Sequence sequence) const;
  void detect_losses(Time now, const Sack& sack, Sequence cack);
  [[gnu::noinline]] void suspect_overtaken(Time now, Sequence first);
  void suspect_path(Time now, Sequence sequence);
  [[gnu::noinline]] void declare_lost(Time now, Sequence sequence);
  void grow_wary();
  void expire(Time now, Sequence oldest);
  bool sack_is_owed();
  Time tail_probe_deadline(Sequence oldest);
  std::optional<PathProbe> poll_tail_probe(Time now, std::uint16_t id);

  const Config* config_;
  Scoreboard board_;
  SendQueue queue_;
  Sequence send_limit_;       // past the last new packet that the queue and the responder's window allow
  Sequence plain_until_ = 0;  // the last packet of the message that is being sent, if its packets are plain
  Sequence unsuspected_ = 0;  // suspect_overtaken() has dealt with all before it
  Sequence acknowledged_;     // past the last packet that a transport ACK covered
  Sequence last_sack_trigger_ = kNoTrigger;  // the latest transmission, if it draws a SACK
  std::int64_t received_bytes_ = 0;
  std::int64_t window_bytes_;  // that may be in flight before one more packet is sent
  bool window_open_ = true;
  std::uint8_t holds_ = 0;
  bool ack_retry_due_ =
      false;  // the transport ACK is overdue, and a packet is to be sent again to draw another
  std::optional<CompletionStatus> error_;
  std::uint16_t wary_packets_ = 0;  // new packets that are still to take a proven EV
  std::uint16_t probe_id_ = 0;
  std::uint16_t tail_probe_id_ = 0;
  std::optional<std::uint16_t> port_status_id_;
  Time deadline_ = Time::never();
  Time tail_probe_sent_;
  Time last_hop_trimmed_at_;
  Delivery latest_;
  Timers timers_;
  EvSet evs_;
  std::unique_ptr<PathSelector> selector_;             // with one, the set only chooses the plane
  std::unique_ptr<congestion::CreditAccount> credit_;  // null without receiver credits
  congestion::ControllerBox controller_;
  congestion::Pacer pacer_;
  TrimBackoff backoff_;
  Time next_cnp_at_;
};

inline Transmission Requestor::poll_plain_on(Time now, Ev ev) {
  const Sequence sequence = board_.next();
  const SendQueue::Message& message = queue_.message_of(sequence);
  Transmission packet{queue_.middle_packet(message, sequence), ev, message.request.id};
  board_.add(now, packet.write.nominal_bytes(), ev);
  note_transmit(now, sequence, packet.write);
  return packet;
}

inline void Requestor::note_transmit(Time now, Sequence sequence, Write& write) {
  timers_.on_send(now);
  window_open_ = in_flight() <= window_bytes_;
  // A sender that stops, or whose whole window is below the SACK threshold, must ask or hear nothing.
  write.ack_request = !ready() || window_bytes_ < config_->sack_threshold;
  last_sack_trigger_ = write.ack_request || write.retransmission ? sequence : kNoTrigger;
  deadline_ = std::min(deadline_, now + round_trip().base() * 2);
}

}  // namespace weft::mrc
