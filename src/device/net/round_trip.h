// A QP's measured round trip, and the timeout that follows from it (RFC 6298).
#pragma once

#include <algorithm>

#include "core/units.h"

namespace weft::net {

class RoundTrip {
 public:
  // A busy machine keeps a thread waiting for some milliseconds. Most losses are found well before this.
  static constexpr Time kShortestTimeout = Time::ms(10);

  // `expected` holds until the first sample.
  explicit RoundTrip(Time expected) : smoothed_(expected), variation_(expected / 2) {}

  void add(Time sample) {
    if (least_ == Time()) {
      least_ = smoothed_ = sample;
      variation_ = sample / 2;
    }
    least_ = std::min(least_, sample);
    variation_ += (std::max(sample - smoothed_, smoothed_ - sample) - variation_) / 4;
    smoothed_ += (sample - smoothed_) / 8;
    backed_off_ = Time();
  }

  // Resent packets give no samples, so a timeout that is too short would otherwise stay so.
  void back_off() { backed_off_ = std::min(timeout() * 2, Time::seconds(1)); }

  Time least() const { return least_; }  // zero before the first sample

  Time timeout() const {
    return std::max({kShortestTimeout, smoothed_ + variation_ * 4, smoothed_ * 2, backed_off_});
  }

 private:
  Time least_;
  Time smoothed_;
  Time variation_;
  Time backed_off_;
};

}  // namespace weft::net
