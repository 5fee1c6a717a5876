// Turns RoCE's cumulative ACKs into the round trips and byte counts that a controller takes. Only a QP whose
// controller needs ACKs has one.
#pragma once

#include <cstdint>

#include "core/containers/ring.h"
#include "core/psn.h"
#include "network/congestion/controller.h"

namespace weft::roce {

class AckFeedback {
 public:
  // For the first transmission of each packet, in order.
  void on_new_packet(Time now, std::uint32_t payload_bytes) {
    packets_.push_back({now, payload_bytes + congestion::kNominalOverhead});
    in_flight_ += packets_.back().nominal_bytes;
  }

  // An ACK that follows may answer either transmission, so what is in flight gives no round trip (Karn's
  // rule).
  void on_resend() { ambiguous_ = packets_.size(); }

  std::int64_t in_flight() const { return in_flight_; }

  // For an ACK of the `count` oldest packets. The last of them is the one that drew it.
  congestion::Ack on_ack(Time now, Sequence count, bool marked) {
    congestion::Ack ack{.marked = marked};
    for (; count > 0; --count, packets_.pop_front()) {
      ack.received += packets_.front().nominal_bytes;
      ack.rtt = ambiguous_ > 0 ? Time() : now - packets_.front().sent;
      if (ambiguous_ > 0) --ambiguous_;
    }
    ack.in_flight = in_flight_ -= ack.received;
    return ack;
  }

 private:
  struct Sent {
    Time sent;
    std::uint32_t nominal_bytes = 0;
  };

  Ring<Sent> packets_;  // that are not acknowledged
  std::int64_t in_flight_ = 0;
  std::uint32_t ambiguous_ = 0;  // of the oldest
};

}  // namespace weft::roce
