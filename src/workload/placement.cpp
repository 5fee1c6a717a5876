#include "workload/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "topology/settings.h"

namespace weft::workload {
namespace {

bool reserves_gpus(const JobSpec& job) { return !std::holds_alternative<ListedFlows>(job.work); }

std::string key_of(std::size_t job, std::string_view key) { return fmt::format("job.{}.{}", job, key); }

std::vector<GpuId> take_named(std::span<const JobSpec> jobs, std::size_t index, std::vector<bool>& taken) {
  for (const GpuId gpu : jobs[index].on) {
    if (index_of(gpu) >= taken.size()) {
      throw SettingError({key_of(index, "on")},
                         fmt::format("GPU {} is out of range: the cluster has GPUs 0 to {}", index_of(gpu),
                                     taken.size() - 1));
    }
    if (taken[index_of(gpu)]) {
      throw SettingError({key_of(index, "on")}, fmt::format("GPU {} is taken twice", index_of(gpu)));
    }
    taken[index_of(gpu)] = true;
  }
  return jobs[index].on;
}

std::vector<GpuId> take_free(std::span<const JobSpec> jobs, std::size_t index, std::vector<bool>& taken) {
  const auto free = static_cast<std::uint32_t>(std::count(taken.begin(), taken.end(), false));
  const std::uint32_t wanted = jobs[index].gpus.value_or(free);
  if (wanted > free) {
    throw SettingError({key_of(index, "gpus"), "cluster.gpus"},
                       fmt::format("job \"{}\" needs {} GPUs, but only {} of the cluster's {} are free",
                                   jobs[index].name, wanted, free, taken.size()));
  }
  std::vector<GpuId> gpus;
  for (std::uint32_t gpu = 0; gpus.size() < wanted; ++gpu) {
    if (taken[gpu]) continue;
    taken[gpu] = true;
    gpus.push_back(GpuId{gpu});
  }
  return gpus;
}

std::uint32_t gpus_named(const FlowSet& set) {
  std::uint32_t count = set.gpus.value_or(0);
  for (const Flow& flow : set.flows) {
    count = std::max({count, index_of(flow.source) + 1, index_of(flow.destination) + 1});
  }
  return count;
}

}  // namespace

std::vector<std::vector<GpuId>> place_jobs(std::span<const JobSpec> jobs, std::uint32_t gpus) {
  std::vector<std::vector<GpuId>> placed(jobs.size());
  std::vector<bool> taken(gpus);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (reserves_gpus(jobs[index]) && !jobs[index].on.empty()) placed[index] = take_named(jobs, index, taken);
  }
  for (const bool counted : {true, false}) {
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const JobSpec& job = jobs[index];
      if (reserves_gpus(job) && job.on.empty() && job.gpus.has_value() == counted) {
        placed[index] = take_free(jobs, index, taken);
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
