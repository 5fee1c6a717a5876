#include "workload/jobs/connection_forecast.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "workload/library/group.h"
#include "workload/library/schedule.h"

namespace weft::workload {
namespace {

// The first GPUs of the cluster stand for those that the job will get. Empty if it asks for too many.
std::vector<GpuId> likely_gpus(const JobSpec& job, std::span<const JobSpec> jobs,
                               const topology::ClusterSettings& cluster) {
  if (!job.on.empty()) return job.on;
  const std::uint32_t all = cluster.gpus.value_or(gpus_needed(jobs).value_or(0));
  std::int64_t free = all - std::lround(cluster.occupied * all);
  for (const JobSpec& other : jobs) {
    if (&other != &job) free -= other.on.empty() ? other.gpus.value_or(0) : std::ssize(other.on);
  }
  const std::int64_t count = job.gpus ? *job.gpus : free;
  std::vector<GpuId> gpus;
  for (std::uint32_t gpu = 0; count <= free && gpu < count; ++gpu) gpus.push_back(GpuId{gpu});
  return gpus;
}

}  // namespace

std::uint64_t forecast_connections(std::span<const JobSpec> jobs, const topology::ClusterSettings& cluster) {
  std::uint64_t connections = 0;
  for (const JobSpec& job : jobs) {
    const auto* work = std::get_if<CollectiveWork>(&job.work);
    if (work == nullptr || work->collective.kind != CollectiveKind::kAllToAll) continue;
    const std::vector<GpuId> gpus = likely_gpus(job, jobs, cluster);
    if (gpus.size() < 2) continue;
    const Group group(gpus, cluster);
    std::set<std::pair<Member, std::uint32_t>> peer_channels;
    for (const SendTotal& total : make_schedule(work->collective, group, work->tuning)->send_totals(0)) {
      if (total.bytes > Bytes()) peer_channels.emplace(total.to, total.channel);
    }
    // Every member has as many as the first, and each has a connection in either direction.
    connections += peer_channels.size() * gpus.size() * 2;
  }
  return connections;
}

}  // namespace weft::workload
