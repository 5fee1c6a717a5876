// How hard a device is pressed as a responder, and what it therefore asks of its senders.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/ev.h"
#include "core/units.h"
#include "network/mrc/config.h"

namespace weft::net {

class ReceiveLoad {
 public:
  // Senders are counted in periods of this length.
  static constexpr Time kPeriod = Time::ms(200);
  // Kept by each QP: the period in which it last got a write.
  using Mark = std::int64_t;

  // `buffer` is that of one socket. The kernel charges a packet up to twice its size.
  explicit ReceiveLoad(Bytes buffer) : room_(buffer / 2) {}

  void note_write(Time now, Mark& mark) {
    if (const Mark period = now / kPeriod + 1; period != period_) {
      senders_before_ = period == period_ + 1 ? senders_ : 0;
      senders_ = 0;
      period_ = period;
    }
    if (mark != period_) ++senders_;
    mark = period_;
  }
  void note_fill(std::uint32_t plane, double fill) { fills_[plane] = fill; }

  // A sender's share of the buffer, in the units of an MPR. One sender alone is left to its congestion
  // window.
  std::uint32_t mpr(std::uint32_t mtu, std::uint32_t most) const {
    const std::int64_t senders = std::max(senders_, senders_before_);
    if (senders <= 1) return most;
    const std::int64_t share = room_.count() / senders / (std::int64_t{mtu} * mrc::kPacketsPerMpr);
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(share, 1, most));
  }

  // From 0 to 127. One sender's largest window cannot fill the buffer so far that this rises.
  std::uint8_t penalty(std::uint32_t plane) const {
    constexpr double kOnset = 0.5;
    return static_cast<std::uint8_t>(127 * std::clamp((fills_[plane] - kOnset) / (1 - kOnset), 0.0, 1.0));
  }

 private:
  Bytes room_;
  std::array<double, kMaxPlanes> fills_{};
  Mark period_ = 0;
  std::int64_t senders_ = 0;
  std::int64_t senders_before_ = 0;
};

}  // namespace weft::net
