#include "sim/study/answer.h"

#include <fmt/core.h>

#include "core/text/text.h"
#include "sim/assembly/prepare.h"
#include "sim/study/composed_run.h"
#include "sim/study/operations/costing.h"
#include "sim/study/sampled/whole_run.h"

namespace weft::study {
namespace {

// The scenario's own faults happen once, and must not be charged to every step of a training.
std::vector<std::optional<double>> days_without_faults(const Answer& answer, const sim::Setup& setup,
                                                       Sampler& sampler) {
  const std::vector<sim::JobResult>& jobs = answer.result.jobs;
  const std::optional<flow::Composition> healthy =
      answer.result.faults.empty() ? std::nullopt
                                   : std::optional(sampler.answer(flow::healthy_request(setup)));
  std::vector<std::optional<double>> days(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const sim::JobResult& job = jobs[index];
    if (job.training) days[index] = job.training->days_to_train;
    if (days[index] && healthy)
      *days[index] *= ratio(healthy->jobs[index].end.value() - job.start, *job.time);
  }
  return days;
}

void note_unsettled_costs(Answer& answer) {
  std::uint64_t unsettled = 0;
  for (const Operations& operations : answer.operations) {
    for (const FailureClass& each : operations.classes)
      unsettled += static_cast<std::uint64_t>(std::ranges::count(each.costs, false, &FailureCost::settled));
  }
  if (unsettled == 0) return;
  answer.result.notes.push_back(
      fmt::format("The samples of {} did not settle, so the slow-downs are rough. Raise sampling.budget.",
                  counted(unsettled, "failure")));
}

void add_operations(Answer& answer, const sim::Setup& setup, Sampler& sampler) {
  try {
    const std::vector<std::optional<double>> days = days_without_faults(answer, setup, sampler);
    for (std::uint32_t index = 0; index < answer.result.jobs.size(); ++index) {
      const JobId job{index};
      answer.operations.push_back(
          simulate_operations(setup, job, cost_failures(setup, sampler, job), days[index]));
    }
    note_unsettled_costs(answer);
    answer.result.notes.emplace_back(
        "The defaults of [operations] are estimates, and public figures differ by orders of magnitude. Set "
        "your own rates and times.");
  } catch (const flow::Interrupted&) {
    answer.operations.clear();
    answer.result.status = sim::Status::kInterrupted;
    answer.result.diagnosis = "It was interrupted before the failures of [operations] were costed.";
  }
}

std::pair<sim::Result, Sampling> run_sampled_or_whole(const sim::Setup& setup, Sampler& sampler,
                                                      const sim::RunOptions& options) {
  // Beyond this, samples have failed to stand for the jobs.
  constexpr double kMostErrorOfSamples = 0.08;
  const std::optional<WholeRunCost> whole = cost_of_whole_run(setup);
  std::optional<std::pair<sim::Result, Sampling>> composed;
  sampler.limit_effort(whole ? std::optional(whole->effort) : std::nullopt);
  try {
    if (!whole || !whole->is_needed) composed = run_composed(setup, sampler, options.list_links);
  } catch (const SamplesTooCostly&) {
    composed.reset();
  }
  const auto is_uncertain = [&](const SampledJob& job) { return job.error > kMostErrorOfSamples; };
  if (!composed ||
      (whole && whole->is_affordable && std::ranges::any_of(composed->second.jobs, is_uncertain))) {
    if (auto exact = run_whole(setup, options)) {
      exact->second.runs += sampler.runner().runs();
      exact->second.packets_simulated += sampler.runner().counters().data_packets;
      return std::move(*exact);
    }
  }
  sampler.limit_effort(std::nullopt);
  return composed ? std::move(*composed) : run_composed(setup, sampler, options.list_links);
}

}  // namespace

Answer answer(const sim::Setup& setup, const sim::RunOptions& options) {
  const bool operates = setup.scenario.operations.duration.has_value();
  const sim::RunOptions for_samples{.threads = options.threads,
                                    .list_links = options.list_links,
                                    .on_progress = options.on_progress,
                                    .team = options.team,
                                    .interrupt = options.interrupt,
                                    .make_scheduler = options.make_scheduler};
  Answer answer;
  if (setup.scenario.fidelity != sim::Fidelity::kPacket) {
    Sampler sampler(setup, for_samples);
    std::tie(answer.result, answer.sampling) = run_sampled_or_whole(setup, sampler, for_samples);
    if (operates && answer.result.status == sim::Status::kFinished) add_operations(answer, setup, sampler);
    answer.packets_simulated =
        std::max(sampler.runner().counters().packets_sent, answer.result.counters.packets_sent);
    return answer;
  }
  answer.result = sim::run(setup, options);
  answer.packets_simulated = answer.result.counters.packets_sent;
  if (!operates || answer.result.status != sim::Status::kFinished) return answer;
  sim::Setup sampled = setup;
  sampled.scenario.fidelity = sim::Fidelity::kSampled;
  sampled.scenario.faults.clear();
  place_work(sampled);
  Sampler sampler(sampled, for_samples);
  add_operations(answer, sampled, sampler);
  answer.packets_simulated += sampler.runner().counters().packets_sent;
  return answer;
}

}  // namespace weft::study
