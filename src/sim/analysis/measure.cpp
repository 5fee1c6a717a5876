#include "sim/analysis/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text/quantity_text.h"
#include "sim/analysis/bottleneck.h"
#include "sim/analysis/diagnosis.h"
#include "sim/analysis/fault_impact.h"
#include "sim/analysis/job_metrics.h"
#include "sim/analysis/roce_notes.h"
#include "sim/analysis/transfer_time.h"

namespace weft::sim {
namespace {

constexpr std::int64_t kTimelineSteps = 1000;

void add_job(Result& result, const Setup& setup, JobId id, const workload::JobOutcome& outcome) {
  const workload::Job& job = setup.workload->job(id);
  JobResult summary{.name = setup.scenario.jobs[index_of(id)].name,
                    .start = setup.workload->start_of(id),
                    .ideal = job.ideal_time(),
                    .bytes = job.payload(),
                    .flows = job.transfers(),
                    .scale_up_bytes = job.scale_up_payload(),
                    .gpu_time = outcome.gpu_time,
                    .hang_reason = outcome.hang_reason,
                    .timelines = outcome.timelines};
  add_flows(result, summary, setup, id, outcome.transfers);
  if (outcome.end) {
    const Time end = std::max(*outcome.end, summary.start);
    summary.time = end - summary.start;
    result.time = std::max(result.time, end);
    ensure(*summary.time >= summary.ideal, "no job beats its lower bound");
  }
  add_job_metrics(summary, setup.scenario.jobs[index_of(id)], job, outcome.compute_by_rank);
  result.jobs.push_back(std::move(summary));
}

void add_packet_latencies(std::span<JobResult> jobs, const Goodput& goodput) {
  for (std::uint32_t job = 0; job < jobs.size(); ++job) {
    const LatencyHistogram& seen = goodput.latency(JobId{job});
    if (!seen.empty())
      jobs[job].packet_latency = {seen.quantile(0.5), seen.quantile(0.99), seen.quantile(0.999),
                                  seen.quantile(1)};
  }
}

void set_status(Result& result, const Setup& setup, std::span<const Unfinished> unfinished,
                const Stop& stop) {
  for (JobResult& job : result.jobs) {
    if (!job.time) job.status = stop.unfinished_as;
  }
  for (const Unfinished& connection : unfinished) {
    if (!connection.failed_at) continue;
    result.jobs[index_of(setup.workload->connection(connection.connection).job)].status = Status::kFailed;
    result.status = Status::kFailed;
    result.time = std::max(result.time, *connection.failed_at);
  }
  const bool cut_short =
      std::ranges::any_of(unfinished, [](const Unfinished& each) { return !each.failed_at; });
  for (const JobResult& job : result.jobs) {
    if (result.status == Status::kFinished) result.status = job.status;
  }
  if (stop.unfinished_as == Status::kInterrupted) result.status = Status::kInterrupted;
  if (result.status != Status::kFinished && (result.status != Status::kFailed || cut_short))
    result.time = stop.time;
}

void add_timeline(Result& result, const Setup& setup, const Goodput& goodput) {
  const std::optional<Time> step = setup.scenario.timeline_step;
  result.timeline =
      goodput.timeline(result.time, step ? Goodput::kMostSteps : kTimelineSteps, step.value_or(Time()));
  if (step && result.timeline.step != *step) {
    result.notes.push_back(fmt::format("The timeline has steps of {}, as it holds at most {} of them.",
                                       to_text(result.timeline.step), Goodput::kMostSteps));
  }
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    const std::vector<Bytes>& steps = result.timeline.delivered[job];
    const Bytes placed = std::accumulate(steps.begin(), steps.end(), Bytes());
    ensure(result.jobs[job].time ? placed == result.jobs[job].bytes : placed <= result.jobs[job].bytes,
           "every byte of a finished job arrived exactly once");
  }
}

}  // namespace

Result measure(const Setup& setup, NetworkReadings readings, const Stop& stop, bool list_links) {
  Result result{.fabric = summarize_fabric(setup), .counters = readings.counters, .notes = setup.notes};
  for (std::uint32_t job = 0; job < readings.outcomes.size(); ++job)
    add_job(result, setup, JobId{job}, std::exchange(readings.outcomes[job], {}));
  set_status(result, setup, readings.unfinished, stop);

  add_packet_latencies(result.jobs, readings.goodput);
  add_transfer_times(result.jobs, setup, readings.tallies);
  if (fabric::is_scheduled(setup.scenario.switching.kind)) result.scheduling = readings.scheduling;
  add_roce_notes(result, setup);
  LinkSurvey survey =
      survey_links(*setup.topology, readings.ports, result.time, list_links, readings.threads);
  result.links = std::move(survey.links);
  result.link_summary = survey.summary;

  add_timeline(result, setup, readings.goodput);
  add_fault_results(result, setup, readings.fault_losses, readings.goodput);
  result.bottleneck = find_bottleneck(result, setup, readings.ports, survey);
  if (result.status != Status::kFinished) {
    result.diagnosis =
        diagnose(result, setup, readings.unfinished, readings.fault_losses, readings.goodput.last_delivery());
  }
  if (stop.deadlock) {
    const std::string found = fmt::format("Flow control deadlocked in the cycle {}", *stop.deadlock);
    if (result.status != Status::kFinished) result.diagnosis += fmt::format(" {}.", found);
    if (result.counters.watchdog_drops > 0)
      result.notes.push_back(found + ", and the watchdog dropped packets to end it.");
  }
  return result;
}

}  // namespace weft::sim
