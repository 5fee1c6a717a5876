// What a run measured on its links.
#pragma once

#include <cstdint>
#include <optional>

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

}  // namespace weft::sim
