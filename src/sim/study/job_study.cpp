#include "sim/study/job_study.h"

#include <fmt/core.h>

#include <utility>

#include "core/text/quantity_text.h"
#include "sim/assembly/prepare.h"
#include "sim/study/answer.h"
#include "sim/study/estimate.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

sim::Result result_of(sim::Setup setup, const sim::RunOptions& options) {
  setup.scenario.operations.duration.reset();
  return answer(setup, options).result;
}

void run_alone(JobStudy& study, sim::Setup setup, JobId id, const sim::RunOptions& options) {
  setup.workload = std::make_shared<workload::Workload>(setup.workload->alone(id, *setup.topology));
  const sim::Result result = result_of(setup, options);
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
  place_work(setup);
  return setup;
}

void run_smaller_sizes(JobStudy& study, const sim::Setup& setup, JobId id, const sim::RunOptions& options) {
  for (const Bytes size :
       smaller_sizes(std::get<workload::CollectiveWork>(setup.scenario.jobs[index_of(id)].work))) {
    const sim::Result result = result_of(at_size(setup, id, size), options);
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
    // Without its training job it has no times at which to write.
    if (std::holds_alternative<workload::CheckpointWork>(setup.scenario.jobs[index].work)) continue;
    if (setup.scenario.slowdown && studies.size() == 1) study.alone = job.time;
    if (setup.scenario.slowdown && studies.size() > 1) run_alone(study, setup, JobId{index}, options);
    const auto* work = std::get_if<workload::CollectiveWork>(&setup.scenario.jobs[index].work);
    if (work == nullptr || (!work->sweep_from && work->listed.empty())) continue;
    run_smaller_sizes(study, setup, JobId{index}, options);
    if (job.collective) study.sweep.push_back(*job.collective);
  }
  return studies;
}

double seconds_for_studies(const sim::Setup& setup) {
  const std::vector<workload::JobSpec>& jobs = setup.scenario.jobs;
  // Running each job alone sends as much again as running them together.
  double seconds = setup.scenario.slowdown && jobs.size() > 1 ? estimate_answer(setup).cpu_seconds : 0;
  for (std::uint32_t index = 0; index < jobs.size(); ++index) {
    const auto* work = std::get_if<workload::CollectiveWork>(&jobs[index].work);
    if (work == nullptr) continue;
    for (const Bytes size : smaller_sizes(*work)) {
      seconds += estimate_answer(at_size(setup, JobId{index}, size)).cpu_seconds - sim::kSecondsToStart;
    }
  }
  return seconds;
}

}  // namespace weft::study
