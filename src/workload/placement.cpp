#include "workload/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "workload/servers.h"

namespace weft::workload {
namespace {

bool reserves_gpus(const JobSpec& job) { return !std::holds_alternative<ListedFlows>(job.work); }

std::string key_of(std::size_t job, std::string_view key) { return fmt::format("job.{}.{}", job, key); }

std::vector<GpuId> take_named(std::span<const JobSpec> jobs, std::size_t index, Servers& servers) {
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

std::vector<GpuId> take_free(std::span<const JobSpec> jobs, std::size_t index, Servers& servers,
                             std::uint64_t seed) {
  const std::uint32_t free = servers.free_gpus();
  const std::uint32_t wanted = jobs[index].gpus.value_or(free);
  if (wanted > free) {
    throw SettingError({key_of(index, "gpus"), "cluster.occupied", "cluster.gpus"},
                       fmt::format("job \"{}\" needs {} GPUs, but only {} of the cluster's {} are free",
                                   jobs[index].name, wanted, free, servers.gpus()));
  }
  return servers.allot(wanted, Random(seed, Stream::kPlacement, index + 1));
}

std::uint32_t gpus_named(const FlowSet& set) {
  std::uint32_t count = set.gpus.value_or(0);
  for (const Flow& flow : set.flows) {
    count = std::max({count, index_of(flow.source) + 1, index_of(flow.destination) + 1});
  }
  return count;
}

}  // namespace

std::vector<std::vector<GpuId>> place_jobs(std::span<const JobSpec> jobs, const topology::Topology& topology,
                                           const topology::ClusterSettings& cluster, std::uint64_t seed) {
  std::vector<std::vector<GpuId>> placed(jobs.size());
  Servers servers(topology, cluster);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (reserves_gpus(jobs[index]) && !jobs[index].on.empty())
      placed[index] = take_named(jobs, index, servers);
  }
  servers.occupy(Random(seed, Stream::kPlacement, 0));
  for (const bool counted : {true, false}) {
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const JobSpec& job = jobs[index];
      if (reserves_gpus(job) && job.on.empty() && job.gpus.has_value() == counted) {
        placed[index] = take_free(jobs, index, servers, seed);
      }
    }
  }
  return placed;
}

std::optional<std::uint32_t> gpus_needed(std::span<const JobSpec> jobs) {
  std::uint64_t reserved = 0;
  std::uint32_t named = 0;
  for (const JobSpec& job : jobs) {
    if (const auto* listed = std::get_if<ListedFlows>(&job.work)) {
      named = std::max(named, gpus_named(*listed->set));
    } else if (!job.on.empty()) {
      reserved += job.on.size();
      named = std::max(named, index_of(std::ranges::max(job.on)) + 1);
    } else if (job.gpus) {
      reserved += *job.gpus;
    } else {
      return std::nullopt;
    }
  }
  const std::uint64_t needed = std::max<std::uint64_t>(reserved, named);
  if (needed == 0 || needed > topology::kMaxGpus) return std::nullopt;
  return static_cast<std::uint32_t>(needed);
}

}  // namespace weft::workload
