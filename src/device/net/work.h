// What an application gives a QP, and what it gets back.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/counters.h"
#include "device/net/memory.h"
#include "network/mrc/requestor.h"

namespace weft::net {

using Status = mrc::CompletionStatus;

struct WriteRequest {
  std::uint64_t id = 0;
  std::vector<Segment> segments;    // must stay as they are until the request completes
  std::vector<std::uint8_t> bytes;  // in place of segments
  std::uint64_t remote_address = 0;
  Key remote_key{};
  std::optional<std::uint32_t> immediate;
  bool signaled = true;  // a failure completes either way
  bool solicited = false;

  std::uint64_t length() const {
    std::uint64_t sum = bytes.size();
    for (const Segment& segment : segments) sum += segment.length;
    return sum;
  }
};

struct Completion {
  enum class Kind : std::uint8_t { kWrite, kReceive };

  std::uint64_t id = 0;
  Kind kind = Kind::kWrite;
  Status status = Status::kSuccess;
  std::uint32_t length = 0;
  std::uint32_t immediate = 0;  // of a receive
  bool solicited = false;
  int send_error = 0;  // if retries were exceeded while the kernel refused packets, the latest errno
};

// These are called with the device locked, and must not call into it. Only `completed` is required.
struct Listener {
  std::function<void(const Completion&)> completed;
  // The responder has sent a NAK, and the QP has failed.
  std::function<void(mrc::Syndrome)> refused;
  std::function<void(Ev, bool assumed_bad)> ev_changed;
};

struct PlaneStatistics {
  std::uint64_t data_packets = 0;  // first transmissions
  std::uint64_t retransmits = 0;   // sent in this plane, wherever they were lost
  std::uint64_t trims = 0;
  std::uint64_t ecn_marks = 0;
};

struct QpStatistics {
  Counters counters;  // trims and marks are those that the peer reported
  std::array<PlaneStatistics, kMaxPlanes> planes{};
  // The longest time with work outstanding in which the peer's cumulative acknowledgement did not move.
  Time longest_stall;
};

}  // namespace weft::net
