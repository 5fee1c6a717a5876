#include "workload/placement/placement.h"

#include <fmt/core.h>

#include "core/error.h"
#include "workload/placement/servers.h"

namespace weft::workload {
namespace {

std::string key_of(std::size_t job, std::string_view key) { return fmt::format("job.{}.{}", job, key); }

std::vector<GpuId> take_named(std::span<const GpuRequest> jobs, std::size_t index, Servers& servers) {
  for (const GpuId gpu : jobs[index].on) {
    if (index_of(gpu) >= servers.gpus()) {
      throw SettingError({key_of(index, "on")},
                         fmt::format("GPU {} is out of range: the cluster has GPUs 0 to {}", index_of(gpu),
                                     servers.gpus() - 1));
    }
    if (servers.is_taken(gpu)) {
      throw SettingError({key_of(index, "on")}, fmt::format("GPU {} is taken twice", index_of(gpu)));
    }
    servers.take(gpu);
  }
  return jobs[index].on;
}

std::vector<GpuId> take_free(std::span<const GpuRequest> jobs, std::size_t index, Servers& servers,
                             std::uint64_t seed) {
  const std::uint32_t free = servers.free_gpus();
  const std::uint32_t wanted = jobs[index].gpus.value_or(free);
  if (wanted > free) {
    throw SettingError({key_of(index, "gpus"), "cluster.occupied", "cluster.gpus"},
                       fmt::format("job \"{}\" needs {} GPUs, but only {} of the cluster's {} are free",
                                   jobs[index].name, wanted, free, servers.gpus()));
  }
  return servers.allot(wanted, jobs[index].group_spans, Random(seed, Stream::kPlacement, index + 1));
}

}  // namespace

std::vector<std::vector<GpuId>> place_jobs(std::span<const GpuRequest> jobs,
                                           const topology::Topology& topology,
                                           const topology::ClusterSettings& cluster, std::uint64_t seed) {
  std::vector<std::vector<GpuId>> placed(jobs.size());
  Servers servers(topology, cluster);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (jobs[index].reserves && !jobs[index].on.empty()) placed[index] = take_named(jobs, index, servers);
  }
  servers.occupy(Random(seed, Stream::kPlacement, 0));
  for (const bool counted : {true, false}) {
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const GpuRequest& job = jobs[index];
      if (job.reserves && job.on.empty() && job.gpus.has_value() == counted) {
        placed[index] = take_free(jobs, index, servers, seed);
      }
    }
  }
  return placed;
}

}  // namespace weft::workload
