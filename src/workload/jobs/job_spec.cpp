#include "workload/jobs/job_spec.h"

#include <algorithm>

namespace weft::workload {
namespace {

std::uint32_t gpus_named(const FlowSet& set) {
  std::uint32_t count = set.gpus.value_or(0);
  for (const Flow& flow : set.flows) {
    count = std::max({count, index_of(flow.source) + 1, index_of(flow.destination) + 1});
  }
  return count;
}

}  // namespace

std::vector<GpuRequest> gpu_requests(std::span<const JobSpec> jobs) {
  std::vector<GpuRequest> requests;
  requests.reserve(jobs.size());
  for (const JobSpec& job : jobs)
    requests.push_back({job.name, job.gpus, job.on, !std::holds_alternative<ListedFlows>(job.work)});
  return requests;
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
