// The sending end of one reliable QP. Time must not go back from one call to the next.
//
// The retransmission timer runs only while a packet that asked for an ACK is unanswered, so a QP that is
// paused or slowly paced does not time out on packets that it has yet to send. After a timeout it sends
// only its oldest packet, and goes on from there once that is acknowledged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/containers/message_ring.h"
#include "core/containers/ring.h"
#include "core/psn.h"
#include "core/units.h"
#include "network/congestion/controller_box.h"
#include "network/congestion/pacer.h"
#include "network/roce/ack_feedback.h"
#include "network/roce/config.h"
#include "network/roce/messages.h"
#include "network/roce/retry_timer.h"

namespace weft::roce {

inline constexpr Bytes kMaxMessage = Bytes::gib(2);

struct Transmit {
  Write header;
  std::uint32_t payload_bytes = 0;
  std::uint32_t wire_bytes = 0;
  std::uint32_t offset = 0;  // of the payload within its message
  std::uint64_t tag = 0;     // of the message
};

class Requestor {
 public:
  // `config` must outlive the requestor. `random_bits` set its timer apart from other QPs'.
  explicit Requestor(const Config& config, Time now = {}, std::uint8_t random_bits = 0);

  // Queues a Write of 0 to kMaxMessage bytes.
  void post(Bytes length, std::optional<std::uint32_t> immediate, std::uint64_t tag);

  // When the next packet may leave, which may be in the past. Time::never() if there is none to send.
  Time ready_at() const { return has_packet() ? pacer_.ready_at() : Time::never(); }
  // Call it at the moment when the packet would start on the wire.
  std::optional<Transmit> poll_transmit(Time now);
  // The tags of acknowledged messages, in the order of posting.
  std::optional<std::uint64_t> poll_completion();

  void handle_ack(Time now, const Ack& ack, std::span<const HopTelemetry> telemetry = {});
  void handle_cnp(Time now);

  Time next_deadline() const { return timer_.deadline(); }
  // Harmless before the deadline. handle_ack and poll_transmit begin with it, so a deadline always comes
  // before a packet of the same instant.
  void handle_timeout(Time now) {
    if (now >= next_deadline()) expire(now);
  }

  // It gave up, for good: it sends nothing and has no deadline.
  bool failed() const { return timer_.has_given_up(); }
  // Everything posted is acknowledged.
  bool idle() const { return acked_ == end_; }
  std::int64_t unacknowledged_packets() const { return unsent_ - acked_; }
  std::uint32_t timeouts() const { return timer_.timeouts(); }
  // The line rate, unless the controller gives a lower one.
  Rate rate(Time now) const;
  // In nominal bytes. Empty unless the controller gives one.
  std::optional<Bytes> window() const;

 private:
  struct Message {
    Sequence first = 0;
    Sequence end = 0;
    std::uint64_t tag = 0;
    std::uint32_t length = 0;
    std::optional<std::uint32_t> immediate;
  };
  struct Range {
    Sequence first = 0;
    Sequence end = 0;
  };

  Sequence window_end() const { return acked_ + (timer_.is_retrying() ? 1 : window_); }
  bool has_packet() const { return !failed() && (resends_ || next_ < std::min(end_, window_end())); }
  Sequence take_resend();
  void drop_finished_resends();
  void acknowledge(Time now, Sequence expected);
  void report_loss(Time now, Sequence packets);
  void update_window();
  void queue_resend(Time now, const Ack& nak);
  void go_back(Time now);
  void expire(Time now);

  const Config* config_;
  Sequence acked_;      // everything before it is acknowledged
  Sequence next_;       // the next to send, resends of gaps aside
  Sequence unsent_;     // the first that has never been sent
  Sequence end_;        // one past the last that was posted
  Sequence requested_;  // one past the highest that asked for an ACK since going back
  congestion::Pacer pacer_;
  RetryTimer timer_;
  MessageRing<Message> messages_;
  std::unique_ptr<Ring<Range>> resends_;  // null when there are none
  congestion::ControllerBox controller_;
  std::unique_ptr<AckFeedback> feedback_;  // null unless the controller needs ACKs
  std::uint32_t window_;                   // in packets: the controller's, or the responder's if that is less
};

}  // namespace weft::roce
