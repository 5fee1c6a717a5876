// The attributes of a QP. One Config serves any number of QPs, and must outlive them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ev.h"
#include "core/units.h"
#include "network/congestion/config.h"
#include "network/mrc/path_selector.h"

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
  SelectorMaker* make_selector = nullptr;  // in place of the set
};

struct Config {
  std::uint32_t mtu = 4096;
  std::uint32_t window_packets = 32 * kPacketsPerMpr;
  std::uint32_t max_immediates = 32;
  std::uint32_t sack_threshold = 16384;
  std::int64_t least_window = 0;  // bytes that may be in flight whatever the controller says
  Time base_rtt;                  // the unloaded round trip of a full packet over the longest path
  Time timeout;                   // the least; it grows with the round trips that a QP measures
  // A lost packet waits `tail_wait` for its resend, unless its message or what follows it is longer than
  // this.
  std::uint32_t tail_packets = 0;
  Time tail_wait;
  Time host_delay;  // by which hosts in software may be later than the quickest answer that they have given
  std::uint32_t linear_retries = 7;
  std::uint32_t exponential_retries = kRetryForever;
  bool lossless = false;  // switches pause, so a healthy path can hold a packet up for as long as the timeout
  EvConfig evs;
  congestion::Config congestion;  // by default none, and only window_packets limits the sender

  bool retries_forever() const { return exponential_retries == kRetryForever; }
  bool out_of_retries(std::uint32_t retries) const {
    return !retries_forever() && retries >= linear_retries + exponential_retries;
  }
};

}  // namespace weft::mrc
