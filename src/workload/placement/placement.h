// Gives jobs their GPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "network/topology/settings.h"
#include "network/topology/topology.h"

namespace weft::workload {

struct GpuRequest {
  std::string name;                   // of the job, for messages
  std::optional<std::uint32_t> gpus;  // default: all that are free
  std::vector<GpuId> on;              // or exactly these
  bool reserves = true;               // false for listed flows, which may share GPUs with any job
  // Lengths of the runs of consecutive ranks that should each lie in one scale-up domain, longest first.
  std::vector<std::uint32_t> group_spans;
};

// The GPUs of each job, by rank; none for a job that reserves none. Jobs that name their GPUs come first,
// then the occupied servers, then jobs that give a number, then the one that takes the rest. Throws a
// SettingError if they do not fit.
std::vector<std::vector<GpuId>> place_jobs(std::span<const GpuRequest> jobs,
                                           const topology::Topology& topology,
                                           const topology::ClusterSettings& cluster, std::uint64_t seed);

}  // namespace weft::workload
