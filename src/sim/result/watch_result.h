// The record of a watched link or flow over time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"

namespace weft::sim {

// What happened to a watched link or flow in one step. Levels are those at the step's end.
struct WatchSample {
  Time start;
  Time end;
  Bytes sent;  // on the wire
  double load = 0;
  Bytes queue;  // of a flow: what it has in flight
  Time paused;
  std::uint64_t marks = 0;
  std::optional<Rate> rate;
  std::optional<Bytes> window;
  bool operator==(const WatchSample&) const = default;
};

struct WatchResult {
  std::string name;  // as --watch takes it
  bool is_flow = false;
  std::vector<WatchSample> samples;  // from time zero to the result's time
  bool operator==(const WatchResult&) const = default;
};

}  // namespace weft::sim
