// The settings of answers that are composed from fair rates and packet-level samples.
#pragma once

#include <cstdint>
#include <optional>

#include "core/period.h"
#include "core/units.h"

namespace weft::sim {

enum class Fidelity : std::uint8_t { kPacket, kSampled, kFlow };

struct SamplingSettings {
  double tolerance = 0.02;
  std::optional<Bytes> budget;  // for each GPU
  std::uint32_t shortest = 4;   // round trips
  bool whole_if_cheaper = true;
};

inline constexpr Period kYear = Period::days(365);

struct OperationsSettings {
  std::optional<Period> duration;
  // For each link or switch.
  double link_flaps_per_year = 0.2;
  double link_failures_per_year = 0.007;
  double switch_failures_per_year = 0.006;
  Time flap_time = Time::seconds(5);
  Time link_repair_time = Time::seconds(14'400);
  Time switch_repair_time = Time::seconds(14'400);
  Time checkpoint_every = Time::seconds(1800);
  Time restart_time = Time::seconds(600);
  std::uint32_t samples = 3;  // elements of each class
};

}  // namespace weft::sim
