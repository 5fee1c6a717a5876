// Sampled runs, long faults and weeks of failures as tables.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/report/output/text_table.h"
#include "app/report/plan.h"
#include "app/report/run/long_runs.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

constexpr std::size_t kMostPhasesShown = 8;

std::string how_simulated(const study::PhaseResult& phase) {
  if (phase.times_simulated == 0) return phase.scale_up ? "in a domain" : "none";
  return fmt::format("{:.3g} of {}", phase.times_simulated,
                     grouped(static_cast<std::uint64_t>(phase.times_run)));
}

std::string phases_table(const study::Sampling& sampling) {
  std::vector<Row> rows{
      {"Phase", "At once", "Beside", "Faults", "Of a step", "Times simulated", "Time", "Uncertainty"}};
  for (const study::PhaseResult& phase :
       std::span(sampling.phases).first(std::min(sampling.phases.size(), kMostPhasesShown))) {
    rows.push_back({phase.operation, grouped(phase.sites), grouped(phase.beside.size()),
                    grouped(phase.faults.size()), readable_percent(phase.share_of_step), how_simulated(phase),
                    phase.time ? readable(*phase.time) : "stuck", readable_percent(phase.uncertainty)});
  }
  std::string method =
      fmt::format("Sampled: {} simulated in {}", counted(sampling.packets_simulated, "data packet"),
                  counted(sampling.runs, "run"));
  if (sampling.is_of_fair_rates) {
    method = "Fair rates: no data packet simulated";
    for (Row& row : rows) row.erase(row.begin() + 5);
  }
  return fmt::format("{}, for {} in all. {}{}.\n{}", method, rounded_count(sampling.packets_represented),
                     sampling.phases.size() > kMostPhasesShown ? "The longest of " : "",
                     counted(sampling.phases.size(), "phase"),
                     rows.size() > 1 ? text_table(rows, "lrrrrrrr") : "");
}

std::string sampled_jobs_table(const RunRecord& run) {
  std::vector<Row> rows{
      {"Job", "Error estimate", "Steps", "Walked through", "Without faults", "GPU-hours lost", "Restarts"}};
  for (std::size_t index = 0; index < run.result.jobs.size(); ++index) {
    const study::SampledJob& job = run.sampling->jobs[index];
    rows.push_back({run.result.jobs[index].name, job.error ? readable_percent(*job.error) : "-",
                    grouped(static_cast<std::uint64_t>(job.steps)),
                    grouped(static_cast<std::uint64_t>(job.steps_walked)),
                    job.healthy_time ? readable(*job.healthy_time) : "-",
                    job.gpu_hours_lost ? readable_figure(*job.gpu_hours_lost) : "-", grouped(job.restarts)});
  }
  if (run.result.faults.empty()) {
    for (Row& row : rows) row.resize(row.size() - 3);
  }
  return text_table(rows, "lrrrrrr");
}

std::string throughput_table(const RunRecord& run) {
  std::vector<Row> rows{{"Job", "Period", "From", "For", "Steps", "Throughput", "Tokens a second"}};
  for (std::size_t index = 0; index < run.result.jobs.size(); ++index) {
    const sim::JobResult& job = run.result.jobs[index];
    for (const flow::Stretch& stretch : run.sampling->jobs[index].stretches) {
      const std::optional<double> share = relative_throughput(stretch, run.sampling->jobs[index]);
      const std::optional<double> tokens = tokens_per_second(stretch, job);
      rows.push_back(
          {job.name, std::string(name_of(stretch.kind)), readable(stretch.start),
           readable(stretch.end - stretch.start),
           (stretch.steps < 0 ? "-" : "") + grouped(static_cast<std::uint64_t>(std::abs(stretch.steps))),
           share ? readable_percent(*share) : "-", tokens ? rounded_count(*tokens) : "-"});
    }
  }
  return rows.size() > 1 ? text_table(rows, "llrrrrr") : "";
}

// The stall and the slow-down are means over the elements that were sampled, of a failure that lasts.
Row class_row(const study::FailureClass& failures, std::uint64_t events,
              const study::Operations::Loss& loss) {
  const auto samples = std::ssize(failures.costs);
  Time stall;
  double slowdown = 0;
  for (const study::FailureCost& cost : failures.costs) {
    stall += cost.stall / samples;
    slowdown += (cost.slowdown - 1) / static_cast<double>(samples);
  }
  return {"",
          fmt::format("{}{}", name_of(failures.kind), failures.at_nic ? " at a NIC" : ""),
          failures.is_of_network() ? std::to_string(failures.tier) : "",
          grouped(failures.elements),
          grouped(events),
          readable(stall),
          readable_percent(slowdown),
          readable_figure(loss.restarts),
          readable_figure(loss.gpu_hours)};
}

std::string operations_table(const sim::JobResult& job, const study::Operations& operations) {
  std::vector<Row> figures{{"", "", "This seed", "Mean", "5%", "95%"}};
  const auto add = [&](const char* name, const study::Operations::Figure& figure,
                       std::string (*show)(double)) {
    figures.push_back({"", name, show(figure.drawn), show(figure.mean), show(figure.p5), show(figure.p95)});
  };
  add("Availability", operations.availability, readable_availability);
  add("Restarts", operations.restarts, readable_figure);
  add("GPU-hours lost", operations.gpu_hours_lost, readable_figure);
  add("Their cost", operations.cost_usd, readable_cost);
  if (operations.days_to_train) add("Days to train", *operations.days_to_train, readable_figure);
  std::vector<Row> classes{
      {"", "Failure", "Tier", "Elements", "Events", "Stall", "Slower by", "Restarts", "GPU-hours lost"}};
  for (std::size_t index = 0; index < operations.classes.size(); ++index)
    classes.push_back(
        class_row(operations.classes[index], operations.events[index], operations.losses[index]));
  classes.push_back(
      {"", "checkpoints", "", "", "", "", "", "", readable_figure(operations.gpu_hours_in_checkpoints)});
  const auto share = [](double part, double whole) { return readable_percent(whole > 0 ? part / whole : 0); };
  return fmt::format(
      "{}: {} of failures, drawn {}, with {}\n{}\n{}  The network causes {} of the restarts and {} of the "
      "lost time.\n",
      printable(job.name), to_text(operations.duration), counted(operations.histories, "time"),
      counted(operations.spare_servers, "spare server"), text_table(figures, "llrrrr"),
      text_table(classes, "llrrrrrrr"), share(operations.to_network.restarts, operations.restarts.mean),
      share(operations.to_network.gpu_hours, operations.gpu_hours_lost.mean));
}

}  // namespace

std::vector<std::string> long_run_tables(const RunRecord& run) {
  std::vector<std::string> tables;
  if (run.sampling) tables = {phases_table(*run.sampling), sampled_jobs_table(run)};
  if (run.sampling && !run.result.faults.empty()) tables.push_back(throughput_table(run));
  for (std::size_t job = 0; job < run.operations.size(); ++job)
    tables.push_back(operations_table(run.result.jobs[job], run.operations[job]));
  return tables;
}

}  // namespace weft::report
