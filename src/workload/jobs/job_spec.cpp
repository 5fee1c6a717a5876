#include "workload/jobs/job_spec.h"

#include <algorithm>

namespace weft::workload {
namespace {

std::uint32_t gpus_named(const FlowSet& set) {
  std::uint32_t count = set.gpus.value_or(0);
  for (const Flow& flow : set.flows) {
    for (const GpuId end : {flow.source, flow.destination}) {
      if (!storage_number_of(end)) count = std::max(count, index_of(end) + 1);
    }
  }
  return count;
}

// A group whose axis is not the first of the rank order has the ranks of other groups between its own.
std::vector<std::uint32_t> group_spans_of(const JobSpec& job) {
  const auto* work = std::get_if<TrainingWork>(&job.work);
  if (work == nullptr) return {};
  // Without a number of GPUs the data axis has no known length, and no axis after it a known stride.
  const std::uint64_t replicas = job.gpus.value_or(topology::kMaxGpus) / work->tp / work->cp / work->pp;
  std::vector<std::uint32_t> spans;
  std::uint64_t stride = 1;
  const auto add_axis = [&](std::uint64_t group, std::uint64_t length) {
    if (group > 1 && stride * group <= topology::kMaxGpus)
      spans.insert(spans.begin(), static_cast<std::uint32_t>(stride * group));
    stride = std::min<std::uint64_t>(stride * std::max<std::uint64_t>(length, 1), topology::kMaxGpus);
  };
  for (const Axis axis : work->rank_order) {
    if (axis == Axis::kTensor) {
      add_axis(work->tp, work->tp);
      add_axis(work->cp, work->cp);
    }
    if (axis == Axis::kData) add_axis(work->ep / work->cp, replicas);
    if (axis == Axis::kPipeline) add_axis(1, work->pp);
  }
  return spans;
}

}  // namespace

std::vector<GpuRequest> gpu_requests(std::span<const JobSpec> jobs) {
  std::vector<GpuRequest> requests;
  requests.reserve(jobs.size());
  for (const JobSpec& job : jobs)
    requests.push_back(
        {job.name, job.gpus, job.on,
         !std::holds_alternative<ListedFlows>(job.work) && !std::holds_alternative<CheckpointWork>(job.work),
         group_spans_of(job)});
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
    } else if (!std::holds_alternative<CheckpointWork>(job.work)) {
      return std::nullopt;
    }
  }
  const std::uint64_t needed = std::max<std::uint64_t>(reserved, named);
  if (needed == 0 || needed > topology::kMaxGpus) return std::nullopt;
  return static_cast<std::uint32_t>(needed);
}

}  // namespace weft::workload
