// What HPCC, TIMELY and DCTCP share: a rate with its limits, a window that follows it, and their rounds.
#pragma once

#include <algorithm>

#include "network/congestion/controller.h"

namespace weft::congestion {

// A controller whose state is a rate. It starts at the line rate.
class RateController : public Controller {
 public:
  explicit RateController(const Config& config) : config_(&config), rate_(config.line_rate) {}

  // The largest window, in proportion to the rate.
  double window() const override {
    if (!config_->gives_window) return Controller::window();
    return std::max(config_->nscc.max_window * ratio(rate_, config_->line_rate), config_->nscc.full_packet);
  }
  Time on_send(Time /*now*/, std::uint32_t wire_bytes) override {
    return rate_ < config_->line_rate ? rate_.time_for(Bytes(wire_bytes)) : Time();
  }
  Rate rate(Time /*now*/) const override { return rate_; }

 protected:
  const Config& config() const { return *config_; }
  Rate current() const { return rate_; }
  // The floor is 1 Gb/s, or a hundredth of a link below 100 Gb/s.
  void set_rate(Rate rate) {
    rate_ = std::clamp(rate, std::min(Rate::gbps(1), config_->line_rate / 100), config_->line_rate);
  }

 private:
  const Config* config_;
  Rate rate_;
};

// A round ends with the first acknowledgement of data that was sent after it began.
class Round {
 public:
  void begin(const Ack& ack) { left_ = ack.in_flight; }
  bool ends_with(const Ack& ack) {
    // What was trimmed or lost is no longer in flight, and will never be acknowledged as such.
    left_ = std::min(left_, ack.in_flight + ack.received) - ack.received;
    return left_ < 0;
  }

 private:
  std::int64_t left_ = 0;
};

}  // namespace weft::congestion
