// What the devices of a scheduled fabric measure.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace weft::fabric {

struct SchedulingStats {
  std::int64_t peak_queued_bytes = 0;
  std::int64_t peak_hbm_bytes = 0;
  std::int64_t peak_live_queues = 0;
  std::int64_t peak_reorder_bytes = 0;
  std::int64_t requests = 0;
  std::int64_t repeated_requests = 0;
  std::int64_t grants = 0;
  std::int64_t congestion_signals = 0;
  std::int64_t gaps_given_up = 0;
  std::int64_t packets_without_queue = 0;
  std::int64_t ports_removed = 0;

  bool operator==(const SchedulingStats&) const = default;
};

struct SchedulingField {
  std::string_view key;
  std::int64_t SchedulingStats::* member;
};

inline constexpr auto kSchedulingFields = std::to_array<SchedulingField>({
    {"peak_queued_bytes", &SchedulingStats::peak_queued_bytes},
    {"peak_hbm_bytes", &SchedulingStats::peak_hbm_bytes},
    {"peak_live_queues", &SchedulingStats::peak_live_queues},
    {"peak_reorder_bytes", &SchedulingStats::peak_reorder_bytes},
    {"requests", &SchedulingStats::requests},
    {"repeated_requests", &SchedulingStats::repeated_requests},
    {"grants", &SchedulingStats::grants},
    {"congestion_signals", &SchedulingStats::congestion_signals},
    {"gaps_given_up", &SchedulingStats::gaps_given_up},
    {"packets_without_queue", &SchedulingStats::packets_without_queue},
    {"ports_removed", &SchedulingStats::ports_removed},
});

static_assert(sizeof(SchedulingStats) == kSchedulingFields.size() * sizeof(std::int64_t), "list every field");

// Counts add up, and a peak is that of the device with the highest.
constexpr void merge(SchedulingStats& whole, const SchedulingStats& part) {
  for (const auto& [key, member] : kSchedulingFields) {
    whole.*member =
        key.starts_with("peak_") ? std::max(whole.*member, part.*member) : whole.*member + part.*member;
  }
}

}  // namespace weft::fabric
