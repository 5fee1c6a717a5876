// What a run measured on its links, and what follows from that.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::sim {

// One direction of a link.
struct LinkResult {
  NodeId from{};
  NodeId to{};
  PortIndex port = 0;  // of `from`
  Rate rate;
  Bytes wire_bytes;
  double load = 0;  // the share of the run's time for which it was sending
  Bytes peak_queue;
  Time paused;  // or out of credit
  std::uint64_t ecn_marks = 0;
  std::uint64_t trims = 0;
  std::uint64_t drops = 0;
  bool operator==(const LinkResult&) const = default;
};

// The busiest uplink of a leaf over the mean of that leaf's uplinks.
struct Imbalance {
  double worst = 1;
  double mean = 1;  // over the leaves
  NodeId worst_leaf{};
  bool operator==(const Imbalance&) const = default;
};

// Each is empty if no link had any of it.
struct LinkSummary {
  std::optional<LinkResult> busiest;
  std::optional<LinkResult> longest_queue;
  std::optional<LinkResult> most_paused;
  std::optional<Imbalance> uplink_imbalance;
  bool operator==(const LinkSummary&) const = default;
};

enum class Cause : std::uint8_t {
  kUnclear,
  kCompute,
  kScaleUp,
  kNic,
  kIncast,
  kCollision,
  kUnevenBalance,
  kOversubscription,
  kPauses,
  kCongestionControl,
  kGoBackN,
  kFault,
  kTimeouts,
  kLatency,
  kExposedTraffic,
};

constexpr std::string_view name_of(Cause cause) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"unclear", "compute", "scale-up", "nic", "incast", "hash-collision",
                                       "uneven-balancing", "oversubscription", "pauses", "congestion-control",
                                       "go-back-n", "fault", "timeouts", "latency", "exposed-traffic"});
  return kNames.at(index_of(cause));
}

struct Bottleneck {
  Cause cause = Cause::kUnclear;
  std::string sentence;
  bool operator==(const Bottleneck&) const = default;
};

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
