#include "sim/study/composed_run.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "sim/analysis/bottleneck.h"
#include "sim/analysis/fault_impact.h"
#include "sim/analysis/job_metrics.h"
#include "sim/study/findings.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

// Even a job that computes all the time has kernels that slow its compute for longer or shorter.
constexpr double kLeastError = 0.01;

class ComposedRun {
 public:
  ComposedRun(const sim::Setup& setup, Sampler& sampler, bool list_links)
      : setup_(setup),
        sampler_(sampler),
        list_links_(list_links),
        healthy_(flow::healthy_request(setup)),
        request_{healthy_.jobs, setup.faults, setup.scenario.time_limit, false, true},
        result_{.fabric = summarize_fabric(setup), .notes = setup.notes} {
    for (std::uint32_t job = 0; job < setup.workload->job_count(); ++job) add_job(JobId{job});
    sampling_.is_of_fair_rates = setup.scenario.fidelity == sim::Fidelity::kFlow;
  }

  std::pair<sim::Result, Sampling> run() && {
    try {
      compose_all();
    } catch (const flow::Interrupted&) {
      result_.status = sim::Status::kInterrupted;
      result_.diagnosis = "It was interrupted before its steps were composed, so no job has a time.";
      for (sim::JobResult& job : result_.jobs) job.status = sim::Status::kInterrupted;
      add_counts();
    }
    add_findings(result_, setup_, sampling_, sampler_.sites().transport().unmodelled());
    return {std::move(result_), std::move(sampling_)};
  }

 private:
  void add_job(JobId id) {
    const workload::Job& step = setup_.workload->job(id);
    const auto [start, steps] = request_.jobs[index_of(id)];
    result_.jobs.push_back({.name = setup_.scenario.jobs[index_of(id)].name,
                            .start = start,
                            .ideal = step.ideal_time() * steps,
                            .bytes = step.payload() * steps,
                            .flows = step.transfers(),
                            .scale_up_bytes = step.scale_up_payload() * steps});
    sampling_.jobs.push_back({static_cast<std::uint32_t>(step.gpus().size()), steps});
    const sim::JobResult& job = result_.jobs.back();
    sampling_.packets_represented += ratio(job.bytes - job.scale_up_bytes, setup_.scenario.transport.mtu);
  }

  void compose_all() {
    const bool has_faults = !setup_.faults->faults().empty();
    if (has_faults && !sampling_.is_of_fair_rates) sampler_.answer(healthy_);
    flow::Composition composed = sampler_.answer(request_);
    // The two differ by the faults alone only if they have the same samples.
    const std::optional<flow::Composition> healthy =
        has_faults ? std::optional(sampler_.compose(healthy_)) : std::nullopt;
    add_counts();
    for (std::uint32_t job = 0; job < result_.jobs.size(); ++job) {
      add_progress(JobId{job}, composed);
      add_estimates(job, composed.jobs[job], healthy ? healthy->jobs[job].end : std::nullopt);
    }
    result_.time = std::max(result_.time, composed.end);
    result_.timeline = composed.traffic.curve.timeline(result_.time);
    for (std::uint32_t index = 0; index < result_.faults.size(); ++index) {
      sim::FaultResult& fault = result_.faults[index];
      const Time stall = composed.traffic.longest_stalls[fabric::FaultIndex{index}];
      if (fault.links > 0 && fault.at <= result_.time && result_.status == sim::Status::kFinished &&
          stall < Time::never())
        fault.recovery = stall;
    }
    add_phases(composed);
    add_links(composed);
  }

  void add_counts() {
    result_.counters = sampler_.runner().counters();
    result_.faults = sim::describe_faults(setup_, sampler_.fault_losses());
    sampling_.runs = sampler_.runner().runs();
    sampling_.packets_simulated = result_.counters.data_packets;
  }

  void add_progress(JobId id, const flow::Composition& composition) {
    const flow::Composition::Job& composed = composition.jobs[index_of(id)];
    sim::JobResult& job = result_.jobs[index_of(id)];
    SampledJob& sampled = sampling_.jobs[index_of(id)];
    const workload::Job& step = setup_.workload->job(id);
    sampled.steps_walked = composed.steps_walked;
    sampled.restarts = composed.progress.restarts();
    sampled.stretches = composed.progress.stretches();
    job.timelines = composed.timelines;
    sim::add_flows(result_, job, setup_, id, composed.transfers);
    if (!composed.end) return diagnose(index_of(id), composition);
    // Operations that use the fabric do not compete for the scale-up network, which may then set the pace.
    job.time = std::max(*composed.end - job.start, job.ideal);
    result_.time = std::max(result_.time, job.start + *job.time);
    if (step.layout() == nullptr) return;
    job.finished_flows = job.flows;
    workload::GpuTime& spent = job.gpu_time.emplace(composed.progress.gpu_time());
    spent[workload::Purpose::kCheckpoint] += composed.waited_for_checkpoints;
    const workload::Purpose rest =
        sampled.restarts > 0 ? workload::Purpose::kOther : workload::Purpose::kIdle;
    spent[rest] += *job.time - std::accumulate(spent.by_purpose.begin(), spent.by_purpose.end(), Time());
    sim::add_job_metrics(job, setup_.scenario.jobs[index_of(id)], step, composed.compute_by_rank);
  }

  void diagnose(std::size_t index, const flow::Composition& composition) {
    sim::JobResult& job = result_.jobs[index];
    const flow::Composition::Job& composed = composition.jobs[index];
    job.status = composition.met_time_limit ? sim::Status::kTimeLimit : sim::Status::kStalled;
    if (composed.failed_at) job.status = sim::Status::kFailed;
    if (result_.status != sim::Status::kFailed) result_.status = job.status;
    std::string cause = "its ranks wait for each other; a run with fidelity = \"packet\" names them";
    if (composed.stuck) {
      cause = fmt::format("its {} {}", sampler_.sites()[*composed.stuck].description,
                          composed.failed_at ? "gave up" : "could not get through");
      cause +=
          composed.culprit ? fmt::format(", behind fault {}", index_of(*composed.culprit)) : " in a sample";
    }
    if (composed.failed_at && composed.culprit && composed.transfers.empty())
      cause += ", which is too wide for a restart to leave behind";
    if (composition.met_time_limit && !composed.failed_at)
      cause = fmt::format("the time limit of {} had passed", to_text(composition.end));
    result_.diagnosis +=
        fmt::format("{}Job {} had done {} of {} when {}.", result_.diagnosis.empty() ? "" : " ",
                    in_quotes(job.name), grouped(static_cast<std::uint64_t>(composed.progress.steps_done())),
                    counted(static_cast<std::uint64_t>(sampling_.jobs[index].steps), "step"), cause);
  }

  void add_estimates(std::size_t index, const flow::Composition::Job& composed,
                     std::optional<Time> healthy_end) {
    const sim::JobResult& job = result_.jobs[index];
    SampledJob& sampled = sampling_.jobs[index];
    if (healthy_end) sampled.healthy_time = std::max(*healthy_end - job.start, job.ideal);
    if (!job.time || *job.time == Time()) return;
    const Time doubt = composed.doubt + composed.chance;
    sampled.error = std::max(ratio(doubt, *job.time), kLeastError);
    // A stall that may not happen is a far greater share of the time without it.
    if (sampled.healthy_time && *job.time > *sampled.healthy_time)
      sampled.error =
          std::max(*sampled.error, ratio(*job.time, std::max(*job.time - doubt, *sampled.healthy_time)) - 1);
    if (healthy_end)
      sampled.gpu_hours_lost =
          std::max(*job.time - *sampled.healthy_time, Time()).in_seconds() / 3600 * sampled.gpus;
  }

  void add_phases(const flow::Composition& composition) {
    flow::Sites& sites = sampler_.sites();
    for (const auto& [phase, use] : composition.phases) {
      const flow::Exchange& exchange = sites[phase.exchange];
      const flow::Correction* own = use.source.is_own ? use.source.correction : nullptr;
      PhaseResult& result = sampling_.phases.emplace_back(PhaseResult{
          .job = exchange.job,
          .operation = exchange.description,
          .sites = use.most_at_once,
          .share_of_step = use.weight,
          .times_simulated = own != nullptr ? own->amount : 0,
          .times_run = composition.times_run(sites, phase.exchange, request_),
          .time = own != nullptr && own->never_finishes ? std::nullopt : std::optional(use.longest),
          .uncertainty = use.uncertainty,
          .settled = !sampler_.is_unsettled(phase, use),
          .scale_up = exchange.is_in_domain});
      if (phase.rival) result.beside.push_back(sites[*phase.rival].description);
      for (const fabric::FaultIndex fault : use.faults) result.faults.push_back(index_of(fault));
    }
    std::ranges::stable_sort(sampling_.phases, std::greater(), &PhaseResult::share_of_step);
  }

  void add_links(const flow::Composition& composition) {
    const sim::PortReadings readings =
        composition.traffic.loads.readings(*setup_.topology, sampler_.sites().paths().links());
    sim::LinkSurvey survey = sim::survey_links(*setup_.topology, readings, result_.time, list_links_, 1);
    result_.links = std::move(survey.links);
    result_.link_summary = survey.summary;
    if (result_.status != sim::Status::kFinished) return;
    // The rules see the NICs' traffic, and not the counters of the samples.
    sim::Result evidence{
        .time = result_.time,
        .jobs = result_.jobs,
        .faults = sim::describe_faults(setup_, std::vector<fabric::FaultLosses>(result_.faults.size())),
        .flows = result_.flows,
        .timeline = result_.timeline};
    for (std::uint32_t job = 0; job < result_.jobs.size(); ++job)
      add_peer_channels(evidence.flows, JobId{job}, composition);
    result_.bottleneck = sim::find_bottleneck(evidence, setup_, readings, survey);
  }

  // Each is taken to be open for as long as its job uses the NICs.
  void add_peer_channels(std::vector<sim::FlowResult>& flows, JobId job,
                         const flow::Composition& composition) const {
    const workload::Layout* layout = setup_.workload->job(job).layout();
    if (layout == nullptr) return;
    const flow::TrafficRecord::Job& traffic = composition.traffic.jobs[index_of(job)];
    for (const workload::PeerChannel& each : layout->peer_channels()) {
      if (each.scale_up) continue;
      const GpuId from = layout->gpu_of(each.key.from);
      const Bytes size = each.payload * request_.jobs[index_of(job)].steps;
      flows.push_back({job, from, layout->gpu_of(each.key.to), size, traffic.first_on_links,
                       traffic.last_on_links, traffic.last_on_links,
                       setup_.topology->nic_rate(from).time_for(size)});
    }
  }

  const sim::Setup& setup_;
  Sampler& sampler_;
  bool list_links_;
  flow::Request healthy_;
  flow::Request request_;
  sim::Result result_;
  Sampling sampling_;
};

}  // namespace

std::pair<sim::Result, Sampling> run_composed(const sim::Setup& setup, Sampler& sampler, bool list_links) {
  return ComposedRun(setup, sampler, list_links).run();
}

}  // namespace weft::study
