// Background traffic: flows that arrive at random, with sizes from a measured distribution.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/random.h"
#include "network/topology/topology.h"
#include "workload/flows/flow_set.h"
#include "workload/flows/size_cdf.h"

namespace weft::workload {

// Every GPU of the job starts flows at random times, each to another one drawn evenly.
struct Poisson {
  std::string cdf;  // only reported; its content is `sizes`
  std::shared_ptr<const SizeCdf> sizes;
  Bytes cdf_unit{1};
  double load = 0;  // the payload that a GPU offers, as a share of its NIC's rate
  Time duration;    // in which flows start
};

// Each flow has a connection of its own, which takes memory until the end of the run.
inline constexpr std::uint64_t kMaxPoissonFlows = 2'000'000;

double expected_flows(const Poisson& pattern, std::span<const GpuId> gpus,
                      const topology::Topology& topology);

// In order of their starts. Needs two GPUs or more, and about kMaxPoissonFlows expected at the most.
FlowSet poisson_flows(const Poisson& pattern, std::span<const GpuId> gpus, const topology::Topology& topology,
                      Random random);

}  // namespace weft::workload
