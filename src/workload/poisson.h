// Background traffic: flows that arrive at random, with sizes from a measured distribution.
#pragma once

#include <cstdint>
#include <span>

#include "core/random.h"
#include "topology/topology.h"
#include "workload/job_spec.h"

namespace weft::workload {

// Each flow has a connection of its own, which takes memory until the end of the run.
inline constexpr std::uint64_t kMaxPoissonFlows = 2'000'000;

double expected_flows(const Poisson& pattern, std::span<const GpuId> gpus,
                      const topology::Topology& topology);

// In order of their starts. Needs two GPUs or more, and about kMaxPoissonFlows expected at the most.
FlowSet poisson_flows(const Poisson& pattern, std::span<const GpuId> gpus, const topology::Topology& topology,
                      Random random);

}  // namespace weft::workload
