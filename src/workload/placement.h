// Gives jobs their GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topology/settings.h"
#include "topology/topology.h"
#include "workload/job_spec.h"

namespace weft::workload {

// The GPUs of each job, by rank; none for a job that reserves none. Jobs that name their GPUs come first,
// then the occupied servers, then jobs that give a number, then the one that takes the rest. Throws a
// SettingError if they do not fit.
std::vector<std::vector<GpuId>> place_jobs(std::span<const JobSpec> jobs, const topology::Topology& topology,
                                           const topology::ClusterSettings& cluster, std::uint64_t seed);

// The GPUs that the jobs need the cluster to have, if they all say.
std::optional<std::uint32_t> gpus_needed(std::span<const JobSpec> jobs);

}  // namespace weft::workload
