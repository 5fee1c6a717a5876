#include "sim/study/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "sim/analysis/fault_impact.h"

namespace weft::study {
namespace {

constexpr double kNotableShare = 0.1;

// The links' loads do not show a stall, which only the run without the faults does.
std::optional<sim::Bottleneck> cost_of_faults(const sim::JobResult& job, const SampledJob& sampled) {
  const std::string name = in_quotes(job.name);
  if (sampled.restarts > 0) {
    return sim::Bottleneck{
        sim::Cause::kFault,
        fmt::format("A fault broke a connection, and job {} restarted {} from its checkpoint.", name,
                    sampled.restarts == 1 ? "once" : counted(sampled.restarts, "time"))};
  }
  const double lost = sampled.healthy_time ? 1 - ratio(*sampled.healthy_time, *job.time) : 0;
  if (lost <= kNotableShare) return std::nullopt;
  return sim::Bottleneck{sim::Cause::kFault,
                         fmt::format("Faults cost job {} {:.0f}% of its time.", name, lost * 100)};
}

// "40%", or "a factor of 12".
std::string amount_of(double error) {
  return error < 1
             ? fmt::format("{:.0f}%", error * 100)
             : fmt::format("a factor of {:.2g}", std::min(error + 1, 99.0)) + (error > 99 ? " or more" : "");
}

void note_need_for_packets(sim::Result& result, const Sampling& sampling,
                           std::span<const std::string_view> unmodelled) {
  for (std::size_t job = 0; job < sampling.jobs.size(); ++job) {
    const double error = sampling.jobs[job].error.value_or(0);
    if (error <= kErrorThatNeedsPackets) continue;
    const std::string why =
        unmodelled.empty() ? fmt::format(
                                 "Its time may be wrong by {}, as it depends on which packets are lost or on "
                                 "how the transport shares full links",
                                 amount_of(error))
                           : fmt::format("Fair rates do not model {}, so its time may be wrong by any factor",
                                         fmt::join(unmodelled, ", or "));
    result.notes.push_back(fmt::format("Only packets can answer for job {}. {}. Use fidelity = \"packet\".",
                                       in_quotes(result.jobs[job].name), why));
  }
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
      "{} did not settle, such as the {}, whose time may be wrong by {}. {}",
      counted(static_cast<std::uint64_t>(count), "phase"), worst->operation, amount_of(worst->uncertainty),
      matters ? "Raise sampling.budget, or lower sampling.tolerance." : "The error estimate includes that."));
}

}  // namespace

void add_findings(sim::Result& result, const sim::Setup& setup, const Sampling& sampling,
                  std::span<const std::string_view> unmodelled) {
  result.notes.emplace_back(sampling.runs == 0
                                ? "Times are composed from fair rates, without packets."
                                : "Times are composed from fair rates, corrected by samples. The counters "
                                  "and the packets lost are those of the samples.");
  note_need_for_packets(result, sampling, unmodelled);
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
  const SampledJob& sampled = sampling.jobs[static_cast<std::size_t>(last - result.jobs.begin())];
  if (result.bottleneck.cause == sim::Cause::kFault && sampled.restarts == 0) return;
  result.bottleneck = cost_of_faults(*last, sampled).value_or(result.bottleneck);
}

}  // namespace weft::study
