#include "sim/study/sampled/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "sim/analysis/fault_impact.h"
#include "sim/study/sampled/phase_results.h"

namespace weft::study {
namespace {

using workload::Purpose;

constexpr double kNotableShare = 0.1;

sim::Bottleneck bottleneck_of(const sim::JobResult& job, const SampledJob& sampled) {
  const std::string name = in_quotes(job.name);
  const double lost = sampled.healthy_time ? 1 - ratio(*sampled.healthy_time, *job.time) : 0;
  if (sampled.restarts > 0) {
    return {sim::Cause::kFault,
            fmt::format("A fault broke a connection, and job {} restarted {} from its checkpoint.", name,
                        sampled.restarts == 1 ? "once" : counted(sampled.restarts, "time"))};
  }
  if (lost > kNotableShare)
    return {sim::Cause::kFault, fmt::format("Faults cost job {} {:.0f}% of its time.", name, lost * 100)};
  const double exposed = ratio(job.gpu_time->exposed(), *job.time);
  if (exposed < kNotableShare) {
    return {sim::Cause::kCompute,
            fmt::format(
                "Compute and waiting for it take most of job {}: traffic is exposed for {:.1f}% of its time.",
                name, exposed * 100)};
  }
  std::string most;
  for (const Purpose purpose : {Purpose::kTensor, Purpose::kExpert, Purpose::kPipeline, Purpose::kData}) {
    if (job.training && (*job.gpu_time)[purpose] > job.gpu_time->exposed() / 2)
      most = fmt::format(", mostly {}traffic", adjective_for(purpose));
  }
  return {sim::Cause::kExposedTraffic,
          fmt::format("Job {} waits for the network for {:.0f}% of its time{}.", name, exposed * 100, most)};
}

void note_unsettled(sim::Result& result, const Sampling& sampling, double tolerance) {
  const auto worst = std::ranges::max_element(sampling.phases, {}, [](const PhaseResult& phase) {
    return phase.settled ? 0 : phase.uncertainty * phase.share_of_step;
  });
  if (worst == sampling.phases.end() || worst->settled) return;
  const auto count = std::ranges::count(sampling.phases, false, &PhaseResult::settled);
  const bool matters =
      std::ranges::any_of(sampling.jobs, [&](const SampledJob& job) { return job.error > tolerance; });
  result.notes.push_back(fmt::format(
      "{} did not settle, such as the {}, whose time may be wrong by {:.0f}%. {}",
      counted(static_cast<std::uint64_t>(count), "phase"), worst->operation, worst->uncertainty * 100,
      matters ? "Raise sampling.budget." : "The error estimate includes that."));
}

}  // namespace

void add_findings(sim::Result& result, const sim::Setup& setup, const Sampling& sampling) {
  result.notes.emplace_back(
      "Times are composed from samples. The counters and the packets lost are those of the samples.");
  note_unsettled(result, sampling, setup.scenario.sampling.tolerance);
  if (std::ranges::any_of(sampling.jobs, [](const SampledJob& job) { return job.restarts > 0; })) {
    const sim::OperationsSettings& operations = setup.scenario.operations;
    result.notes.push_back(
        fmt::format("A restart takes {} and leaves the fault behind, with a checkpoint every {}. Set both in "
                    "[operations].",
                    to_text(operations.restart_time), to_text(operations.checkpoint_every)));
  }
  for (std::size_t index = 0; index < result.faults.size(); ++index) {
    if (result.faults[index].at > result.time) result.notes.push_back(sim::note_on_late_fault(index));
  }
  if (result.status != sim::Status::kFinished) return;
  const auto last = std::ranges::max_element(result.jobs, {},
                                             [](const sim::JobResult& job) { return job.start + *job.time; });
  if (*last->time == Time()) return;
  result.bottleneck =
      bottleneck_of(*last, sampling.jobs[static_cast<std::size_t>(last - result.jobs.begin())]);
}

}  // namespace weft::study
