#include "sim/study/sampled/whole_run.h"

#include <algorithm>

#include "network/fabric/faults/fault_plan.h"
#include "sim/assembly/prepare.h"
#include "sim/study/sampled/sample_runner.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

// Probes and keep-alives go on through an outage, so a long one costs packets even while no data moves.
constexpr Time kLongestOutageRunWhole = Time::seconds(1);
// Beyond this a job's scripts take longer to read than its samples take to run.
constexpr double kMostOperationsRunWhole = 2e6;

double data_packets_of(const sim::Setup& setup) {
  double packets = 0;
  for (std::uint32_t index = 0; index < setup.workload->job_count(); ++index) {
    const workload::Job& step = setup.workload->job(JobId{index});
    packets += ratio(step.payload() - step.scale_up_payload(), setup.scenario.transport.mtu) *
               steps_of(setup.scenario.jobs[index]);
  }
  return packets;
}

SampledJob describe_job(const sim::JobResult& job, const sim::JobResult& healthy, const sim::Setup& setup,
                        JobId id) {
  const std::int64_t steps = steps_of(setup.scenario.jobs[index_of(id)]);
  SampledJob whole{static_cast<std::uint32_t>(setup.workload->job(id).gpus().size()), steps, steps, 0};
  const bool is_slower = *job.time > *healthy.time;
  whole.stretches = {{is_slower ? flow::Stretch::Kind::kDegraded : flow::Stretch::Kind::kHealthy, job.start,
                      job.start + *job.time, steps}};
  if (setup.faults->faults().empty()) return whole;
  whole.healthy_time = healthy.time;
  whole.gpu_hours_lost = is_slower ? (*job.time - *healthy.time).in_seconds() / 3600 * whole.gpus : 0;
  return whole;
}

}  // namespace

std::optional<WholeRunCost> cost_of_whole_run(const sim::Setup& setup) {
  const sim::Scenario& scenario = setup.scenario;
  const auto is_long = [](const fabric::FaultSpec& fault) {
    return fault.kind != fabric::FaultKind::kStraggler && fault.until &&
           *fault.until - fault.at > kLongestOutageRunWhole;
  };
  if (scenario.fidelity != sim::Fidelity::kSampled || !scenario.sampling.whole_if_cheaper ||
      scenario.operations.duration || std::ranges::any_of(scenario.faults, is_long))
    return std::nullopt;
  double operations = 0;
  Bytes effort;
  bool has_flows = false;
  for (std::uint32_t index = 0; index < setup.workload->job_count(); ++index) {
    const workload::Job& step = setup.workload->job(JobId{index});
    const std::uint32_t steps = steps_of(scenario.jobs[index]);
    effort += (step.payload() - step.scale_up_payload() + step.scale_up_payload() / kScaleUpBytesPerNicByte) *
              steps;
    if (const workload::Layout* layout = step.layout()) {
      operations +=
          static_cast<double>(layout->operations_read()) * layout->plan().ranks_in_lockstep() * steps;
      continue;
    }
    // A job that has been taken out, so that another runs alone, would come back.
    if (step.transfers() == 0) return std::nullopt;
    has_flows = true;
  }
  if (operations > kMostOperationsRunWhole) return std::nullopt;
  // What a fault costs a short job depends on the very packets that it hits. It takes a second run, without
  // the faults. Flows never repeat.
  const bool has_faults = !setup.faults->faults().empty();
  if (has_faults) effort = std::min(effort, workload::kMostPayload) * 2;
  const bool is_affordable = effort.real() <= scenario.sampling.budget->real() * setup.topology->gpus();
  return WholeRunCost{effort, is_affordable, is_affordable && (has_faults || has_flows)};
}

std::optional<std::pair<sim::Result, Sampling>> run_whole(const sim::Setup& setup,
                                                          const sim::RunOptions& options) {
  sim::Setup whole = setup;
  whole.scenario.fidelity = sim::Fidelity::kPacket;
  place_work(whole);
  sim::Result result = sim::run(whole, options);
  if (result.status != sim::Status::kFinished) return std::nullopt;
  Sampling sampling{.runs = 1,
                    .packets_simulated = result.counters.data_packets,
                    .packets_represented = data_packets_of(setup)};
  std::vector<sim::JobResult> healthy = result.jobs;
  if (!setup.faults->faults().empty()) {
    whole.scenario.faults.clear();
    for (workload::JobSpec& job : whole.scenario.jobs) job.stragglers.clear();
    whole.faults =
        std::make_shared<fabric::FaultPlan>(whole.scenario.faults, *whole.topology, whole.scenario.seed);
    place_work(whole);
    sim::Result without_faults = sim::run(whole, options);
    if (without_faults.status != sim::Status::kFinished) return std::nullopt;
    ++sampling.runs;
    sampling.packets_simulated += without_faults.counters.data_packets;
    healthy = std::move(without_faults.jobs);
  }
  for (std::uint32_t job = 0; job < healthy.size(); ++job)
    sampling.jobs.push_back(describe_job(result.jobs[job], healthy[job], setup, JobId{job}));
  result.notes.emplace_back(
      "Every packet was simulated, as that is cheaper here than samples that can be trusted.");
  return std::pair(std::move(result), std::move(sampling));
}

}  // namespace weft::study
