// What a lab saw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/counters.h"
#include "sim/result/result.h"

namespace weft::lab {

struct PortTraffic {
  std::string host;
  std::uint32_t plane = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  Bytes bytes_sent;
  Bytes bytes_received;
  std::uint64_t drops = 0;  // from its own queue
  Time paused;
};

// How well the lab kept up with the clock.
struct Punctuality {
  static constexpr Time kLate = Time::ms(5);

  std::uint64_t frames = 0;
  std::uint64_t late_frames = 0;    // handed to their host more than kLate after they were due
  std::uint64_t missed_frames = 0;  // lost by the lab itself, and not by the fabric
  Time worst_lag;

  // A fabric that falls ever further behind delivers no frames by which to judge it, so its lag counts too.
  bool kept_real_time() const {
    return missed_frames == 0 && late_frames * 100 <= frames && worst_lag < Time::seconds(1);
  }
};

struct Outcome {
  int exit_status = 0;  // of the last command, as a shell gives it
  Time time;            // since the last command started
  Counters counters;    // without those that only a transport knows
  std::optional<fabric::SchedulingStats> scheduling;
  std::vector<PortTraffic> ports;
  std::vector<sim::FaultResult> faults;
  Punctuality punctuality;
};

}  // namespace weft::lab
