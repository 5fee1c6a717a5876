// A configuration with round numbers, for scripted tests.
#pragma once

#include <gtest/gtest.h>

#include "network/mrc/requestor.h"
#include "network/mrc/responder.h"
#include "support/printers.h"

namespace weft::mrc {

inline constexpr Time kRtt = Time::us(10);
inline constexpr Time kTimeout = Time::us(100);
inline constexpr PlaneMask kAnyPort = 0xFF;

inline Config test_config() {
  return {.mtu = 4096,
          .window_packets = 128,
          .base_rtt = kRtt,
          .timeout = kTimeout,
          .evs = {.planes = 2, .active = 8, .min_active = 2}};
}

inline Write middle(std::uint32_t psn) {
  return {.psn = Psn(psn), .message_length = 1U << 30, .payload = 4096};
}

inline Write only(std::uint32_t psn, std::optional<std::uint32_t> immediate) {
  return {.psn = Psn(psn),
          .message_length = 8,
          .immediate = immediate.value_or(0),
          .payload = 8,
          .first = true,
          .last = true,
          .has_immediate = immediate.has_value()};
}

}  // namespace weft::mrc
