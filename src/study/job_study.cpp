#include "study/job_study.h"

#include <fmt/core.h>

#include <utility>

#include "core/quantity_text.h"
#include "workload/workload.h"

namespace weft::study {
namespace {

void run_alone(JobStudy& study, sim::Setup setup, JobId id, const sim::RunOptions& options) {
  setup.workload = std::make_shared<workload::Workload>(setup.workload->alone(id, *setup.topology));
  const sim::Result result = sim::run(setup, options);
  study.alone = result.jobs[index_of(id)].time;
  if (!study.alone) study.unfinished.push_back(fmt::format("alone: {}", result.diagnosis));
}

std::vector<Bytes> smaller_sizes(const workload::CollectiveWork& work) {
  const Bytes largest = work.collective.size;
  std::vector<Bytes> sizes;
  for (Bytes size = work.sweep_from.value_or(largest); size < largest; size = size * work.sweep_factor) {
    sizes.push_back(size);
  }
  for (const workload::SweepPoint& point : work.listed) {
    if (point.size < largest) sizes.push_back(point.size);
  }
  return sizes;
}

sim::Setup at_size(sim::Setup setup, JobId id, Bytes size) {
  sim::Scenario& scenario = setup.scenario;
  std::get<workload::CollectiveWork>(scenario.jobs[index_of(id)].work).collective.size = size;
  setup.workload =
      std::make_shared<workload::Workload>(scenario.jobs, *setup.topology, scenario.cluster, scenario.seed);
  return setup;
}

void run_smaller_sizes(JobStudy& study, const sim::Setup& setup, JobId id, const sim::RunOptions& options) {
  for (const Bytes size :
       smaller_sizes(std::get<workload::CollectiveWork>(setup.scenario.jobs[index_of(id)].work))) {
    const sim::Result result = sim::run(at_size(setup, id, size), options);
    if (const auto& point = result.jobs[index_of(id)].collective) {
      study.sweep.push_back(*point);
    } else {
      study.unfinished.push_back(fmt::format("at {}: {}", to_text(size), result.diagnosis));
      if (result.status == sim::Status::kInterrupted) return;
    }
  }
}

}  // namespace

std::vector<JobStudy> study_jobs(const sim::Setup& setup, const sim::Result& result,
                                 const sim::RunOptions& options) {
  std::vector<JobStudy> studies(result.jobs.size());
  if (result.status == sim::Status::kInterrupted) return studies;
  for (std::uint32_t index = 0; index < studies.size(); ++index) {
    JobStudy& study = studies[index];
    const sim::JobResult& job = result.jobs[index];
    if (setup.scenario.slowdown && studies.size() == 1) study.alone = job.time;
    if (setup.scenario.slowdown && studies.size() > 1) run_alone(study, setup, JobId{index}, options);
    const auto* work = std::get_if<workload::CollectiveWork>(&setup.scenario.jobs[index].work);
    if (work == nullptr || (!work->sweep_from && work->listed.empty())) continue;
    run_smaller_sizes(study, setup, JobId{index}, options);
    if (job.collective) study.sweep.push_back(*job.collective);
  }
  return studies;
}

sim::Estimate estimate_with_studies(const sim::Setup& setup) {
  sim::Estimate estimate = sim::estimate(setup);
  const std::vector<workload::JobSpec>& jobs = setup.scenario.jobs;
  // One after another, the jobs send what they send together.
  if (setup.scenario.slowdown && jobs.size() > 1) estimate.cpu_seconds *= 2;
  for (std::uint32_t index = 0; index < jobs.size(); ++index) {
    const auto* work = std::get_if<workload::CollectiveWork>(&jobs[index].work);
    if (work == nullptr) continue;
    for (const Bytes size : smaller_sizes(*work)) {
      estimate.cpu_seconds += sim::estimate(at_size(setup, JobId{index}, size)).cpu_seconds;
    }
  }
  return estimate;
}

}  // namespace weft::study
