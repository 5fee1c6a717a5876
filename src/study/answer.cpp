#include "study/answer.h"

#include <fmt/core.h>

#include "core/text.h"
#include "study/operations/costing.h"
#include "study/sampled/sampled_run.h"

namespace weft::study {
namespace {

std::optional<double> days_without_faults(const Answer& answer, std::size_t index) {
  const sim::JobResult& job = answer.result.jobs[index];
  if (!job.training || !job.training->days_to_train) return std::nullopt;
  const std::optional<Time> healthy =
      answer.sampling ? answer.sampling->jobs[index].healthy_time : std::nullopt;
  return *job.training->days_to_train * (healthy ? ratio(*healthy, *job.time) : 1);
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
    for (std::uint32_t index = 0; index < answer.result.jobs.size(); ++index) {
      const JobId job{index};
      answer.operations.push_back(
          operate(setup, job, cost_failures(setup, sampler, job), days_without_faults(answer, index)));
    }
    note_unsettled_costs(answer);
    answer.result.notes.emplace_back(
        "The defaults of [operations] are estimates, and public figures differ by orders of magnitude. Set "
        "your own rates and times.");
  } catch (const SamplingInterrupted&) {
    answer.operations.clear();
    answer.result.status = sim::Status::kInterrupted;
    answer.result.diagnosis = "It was interrupted before the failures of [operations] were sampled.";
  }
}

}  // namespace

Answer answer(const sim::Setup& setup, const sim::RunOptions& options) {
  const bool operates = setup.scenario.operations.duration.has_value();
  const sim::RunOptions for_samples{.threads = options.threads,
                                    .on_progress = options.on_progress,
                                    .team = options.team,
                                    .interrupt = options.interrupt,
                                    .make_scheduler = options.make_scheduler};
  Answer answer;
  if (setup.scenario.fidelity == sim::Fidelity::kSampled) {
    Sampler sampler(setup, for_samples);
    std::tie(answer.result, answer.sampling) = run_sampled(setup, sampler);
    if (operates && answer.result.status == sim::Status::kFinished) add_operations(answer, setup, sampler);
    return answer;
  }
  answer.result = sim::run(setup, options);
  if (!operates || answer.result.status != sim::Status::kFinished) return answer;
  sim::Setup sampled = setup;
  sampled.scenario.fidelity = sim::Fidelity::kSampled;
  sampled.scenario.faults.clear();
  place_work(sampled);
  Sampler sampler(sampled, for_samples);
  add_operations(answer, sampled, sampler);
  return answer;
}

}  // namespace weft::study
