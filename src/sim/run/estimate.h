// A rough forecast of a run, from the packets to be sent and the size of the fabric.
#pragma once

#include "sim/scenario/setup.h"

namespace weft::sim {

// What the program takes for the smallest run.
inline constexpr double kSecondsToStart = 0.008;
inline constexpr Bytes kMemoryToStart = Bytes::mib(13);

struct Estimate {
  std::uint64_t flows = 0;
  Bytes payload;
  std::uint64_t data_packets = 0;
  Time ideal;                     // a lower bound on the simulated time
  double cpu_seconds = 0;         // on one core
  double seconds_per_packet = 0;  // the part of that which each data packet adds
  Bytes memory;
  Bytes unshared_memory;  // the part of it that every process of a team needs
};

Estimate estimate(const Setup& setup);

// Only the memory of the connections that are known in advance. Making the Setup takes seconds and gigabytes
// where there are millions of them.
Estimate estimate_connections(const Scenario& scenario);

}  // namespace weft::sim
