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
  // For each link, switch, NIC, GPU or server.
  double link_flaps_per_year = 0.2;
  double link_failures_per_year = 0.007;
  double switch_failures_per_year = 0.006;
  double nic_failures_per_year = 0.0029;
  double gpu_failures_per_year = 0.11;
  std::optional<double> server_failures_per_year;
  Time flap_time = Time::seconds(6);
  double flap_spread = 0.8;
  Time link_repair_time = Time::seconds(14'400);
  Time switch_repair_time = Time::seconds(14'400);
  Period server_repair_time = Period::days(3);
  std::optional<std::uint32_t> spare_servers;
  Time checkpoint_every = Time::seconds(1800);
  Time checkpoint_time = Time::seconds(10);
  Time detection_time = Time::seconds(60);
  Time restart_time = Time::seconds(600);
  double gpu_hour_usd = 2.95;
  std::uint32_t samples = 3;  // elements of each class

  double failures_of_server(std::uint32_t its_gpus) const {
    return server_failures_per_year.value_or(0.045 * its_gpus);
  }
};

}  // namespace weft::sim
