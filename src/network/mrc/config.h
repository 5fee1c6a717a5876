// The attributes of a QP. One Config serves any number of QPs, and must outlive them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/ev.h"
#include "core/units.h"
#include "network/congestion/config.h"

namespace weft::mrc {

inline constexpr std::uint32_t kPacketsPerMpr = 128;
inline constexpr Time kTimeoutUnit = Time::ns(1024);
inline constexpr Time kLongestTimeout = kTimeoutUnit * (1 << 24);
// As the number of exponential retries, it means no limit.
inline constexpr std::uint32_t kRetryForever = 25;

struct EvConfig {
  std::uint32_t planes = 1;
  std::uint32_t active = 256;    // over all planes
  std::uint32_t min_active = 8;  // losses retire none below this
  PlaneMask denied_planes = 0;
  std::vector<Ev> denied;
};

struct Config {
  std::uint32_t mtu = 4096;
  std::uint32_t window_packets = 32 * kPacketsPerMpr;
  std::uint32_t max_immediates = 32;
  std::uint32_t sack_threshold = 16384;
  Time base_rtt;  // the unloaded round trip of a full packet over the longest path
  Time timeout;
  bool timeout_is_measured = false;  // its owner keeps it above the round trips that packets take
  std::uint32_t linear_retries = 7;
  std::uint32_t exponential_retries = kRetryForever;
  EvConfig evs;
  congestion::Config congestion;  // by default none, and only window_packets limits the sender

  bool retries_forever() const { return exponential_retries == kRetryForever; }

  // How long to wait for a probe's answer when nothing has got through for `silence`. The wait grows with the
  // silence, so that a long outage costs few probes and its end is noticed within a quarter of its length.
  Time probe_interval(Time silence) const {
    const Time shortest = base_rtt * 2;
    return std::max(shortest, std::min(silence / 4, timeout * 256));
  }
};

}  // namespace weft::mrc
