#include "app/cli/sweep.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <numeric>

#include "app/cli/memory.h"
#include "app/cli/process.h"
#include "app/cli/progress.h"
#include "app/formats/compare/compared_designs.h"
#include "app/formats/compare/variation.h"
#include "app/formats/scenario/assignment.h"
#include "app/report/html/charts.h"
#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "app/report/plan.h"
#include "app/report/run/result_tree.h"
#include "core/text/text.h"
#include "sim/assembly/prepare.h"
#include "sim/study/side_by_side.h"

namespace weft::cli {
namespace {

struct EndedRun {
  std::size_t candidate = 0;
  std::size_t seed_number = 0;
  report::ComparedRun run;

  static void members(auto& self, auto& archive) {
    archive(self.candidate, self.seed_number, self.run.result, self.run.charts);
  }
};

void refuse_setting_the_design(const std::vector<std::string>& assignments, std::string_view option) {
  for (const std::string& typed : assignments) {
    const formats::Assignment assignment = formats::read_assignment(typed, option);
    if (assignment.path.front() != "design") continue;
    throw InputError(assignment.value.where, "name the designs with --designs");
  }
}

void refuse_pipe(const std::optional<std::string>& path, const char* option) {
  std::error_code unreadable;
  if (!path || !std::filesystem::is_fifo(*path, unreadable)) return;
  throw InputError({option}, "each run reads this again, so it cannot be a pipe: save it as a file");
}

Value varied_tree(const formats::VariedPoint& point) {
  Value varied = Value::table();
  for (const std::string& typed : point) {
    varied.set(typed.substr(0, typed.find('=')), formats::read_assignment(typed, "--vary").value);
  }
  return varied;
}

report::ComparedRun not_built(const sim::Scenario& scenario, std::uint64_t seed, const InputError& error) {
  return {Value::table({{"format", report::kFormat},
                        {"design", scenario.design},
                        {"seed", seed},
                        {"status", report::kNotBuilt},
                        {"diagnosis", error.what()}})};
}

}  // namespace

// The progress of all the runs, which any thread may report to.
class Sweep::Tracker {
 public:
  explicit Tracker(std::size_t runs) : shares_(runs) {}

  void advance(std::size_t task, double share) {
    const std::scoped_lock lock(mutex_);
    shares_[task] = std::max(shares_[task], share);
    const double done = std::accumulate(shares_.begin(), shares_.end(), 0.0) - static_cast<double>(reused_);
    const auto to_do = static_cast<double>(shares_.size() - reused_);
    line_->update(fmt::format("{} of {} done", grouped(ended_), counted(shares_.size(), "run")),
                  done / std::max(to_do, 1.0), seconds_since(start_));
  }

  void count_reuse() {
    const std::scoped_lock lock(mutex_);
    ++reused_;
  }

  void end(std::size_t task) {
    const std::scoped_lock lock(mutex_);
    ++ended_;
    shares_[task] = 1;
  }

  void print_total() {
    line_.reset();
    std::size_t ended = 0;
    std::size_t reused = 0;
    for (const std::size_t count : team().gather(ended_)) ended += count;
    for (const std::size_t count : team().gather(reused_)) reused += count;
    fmt::print(stderr, "Simulated {} in {} of wall-clock time{}.\n", counted(ended - reused, "run"),
               report::readable_seconds(seconds_since(start_)),
               reused == 0 ? "" : fmt::format(", and reused {} from before", grouped(reused)));
  }

 private:
  std::mutex mutex_;
  std::vector<double> shares_;
  std::size_t ended_ = 0;
  std::size_t reused_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<ProgressLine> line_{std::in_place, std::cerr, isatty(STDERR_FILENO) != 0};
};

Sweep::Sweep(const CompareCommand& command, const study::Prices& prices, formats::Warnings& warnings)
    : command_(command) {
  require_agreement({}, command.scenario);
  room_ = memory_room(command.memory_limit);
  if (command.prices) inputs_.insert(*command.prices);
  refuse_pipe(command.overrides.topology, "--topology");
  refuse_pipe(command.overrides.workload, "--workload");
  if (command.scenario) tree_ = formats::read_scenario_tree(*command.scenario, warnings);
  const formats::Names designs = formats::designs_to_compare(tree_, command.designs);
  const std::vector<formats::VariedPoint> points = formats::read_variations(command.variations);
  refuse_setting_the_design(command.overrides.assignments, "--set");
  refuse_setting_the_design(points.front(), "--vary");
  if (const std::size_t runs = designs.size() * points.size() * command.seeds;
      runs > formats::kMaxComparedRuns) {
    throw InputError(fmt::format("the designs, seeds and varied settings make {} runs, and the limit is {}",
                                 grouped(runs), grouped(formats::kMaxComparedRuns)));
  }
  formats::Overrides overrides = command.overrides;
  overrides.design_option = "--designs";
  for (std::size_t point = 0; point < points.size(); ++point) {
    overrides.varied = points[point];
    for (const std::string& design : designs) {
      overrides.design = design;
      formats::refuse_contradictions(tree_, overrides);
      add_candidate(overrides, point, prices, warnings);
    }
  }
  unused_.report(warnings);
  // A design that was asked for by name must exist. Only a sweep may have gaps.
  const bool all_are_needed = command.designs && command.variations.empty();
  for (const report::Candidate& candidate : candidates_) {
    if (candidate.fabric.kind != Value::Kind::kNull || !(all_are_needed || tasks_.empty())) continue;
    throw InputError(fmt::format("{} (with the design {})",
                                 candidate.runs.front().result.at("diagnosis").text,
                                 printable(candidate.label())));
  }
}

void Sweep::add_candidate(const formats::Overrides& overrides, std::size_t point, const study::Prices& prices,
                          formats::Warnings& warnings) {
  formats::Warnings own;
  const formats::LoadedScenario loaded(tree_, overrides, own);
  for (const std::string& warning : own) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
  require_agreement(loaded.input_files(), std::nullopt);
  inputs_.merge(loaded.files_read());
  const sim::Scenario& scenario = loaded.scenario();
  report::Candidate& candidate =
      candidates_.emplace_back(report::Candidate{scenario.design, point, varied_tree(overrides.varied)});
  try {
    const sim::Setup setup = loaded.prepare();
    unused_.add(loaded.origins(), setup.scenario);
    const sim::Estimate estimate = sim::estimate(setup);
    refuse_unless_it_fits(estimate, 1, room_);
    most_memory_ = std::max(most_memory_, estimate.memory);
    candidate.fabric = report::plan_tree(setup, prices).take("fabric");
  } catch (const InputError& error) {
    for (std::size_t n = 0; n < command_.seeds; ++n) {
      candidate.runs.push_back(not_built(scenario, scenario.seed + n, error));
    }
    return;
  }
  jobs_ = tasks_.empty() ? scenario.jobs.size() : std::min(jobs_, scenario.jobs.size());
  candidate.runs.resize(command_.seeds);
  for (std::size_t n = 0; n < command_.seeds; ++n) {
    Task& task = tasks_.emplace_back(Task{candidates_.size() - 1, n, overrides});
    task.overrides.varied.push_back(fmt::format("seed={}", scenario.seed + n));
  }
}

report::ComparedRun Sweep::perform(const Task& task, const std::optional<report::RunStore>& store,
                                   sim::RunOptions options, Tracker& tracker) const {
  formats::Warnings told_already;
  const formats::LoadedScenario loaded(tree_, task.overrides, told_already);
  sim::Setup setup;
  try {
    setup = loaded.prepare();
  } catch (const InputError& error) {
    // What is drawn by the seed may not fit, though the first seed's did.
    return not_built(loaded.scenario(), loaded.scenario().seed, error);
  }
  report::RunRecord record = report::record_of(setup, loaded.settings_in_force(setup.scenario));
  const std::string identity = store ? report::run_identity(record.settings, loaded.input_files()) : "";
  if (auto earlier = store ? store->find(identity) : std::nullopt) {
    tracker.count_reuse();
    return std::move(*earlier);
  }
  options.list_links = store.has_value();
  record.take(study::answer(setup, options));
  options.list_links = false;
  record.studies = study::study_jobs(setup, record.result, options);
  if (InterruptCatcher::flag()) {
    throw std::runtime_error(
        store ? "interrupted, so there is no new comparison. The runs that ended are kept: give the same "
                "command to go on"
              : "interrupted, so there is no comparison. With --out, a sweep keeps its runs and can go on");
  }
  report::ComparedRun run{report::result_tree(record),
                          store ? report::charts_json(setup, record.result) : ""};
  if (store) store->keep(identity, run);
  return run;
}

std::vector<report::Candidate> Sweep::run(const std::optional<report::RunStore>& store) && {
  // Dealt in turn, from another process for each candidate, so that none gets all the runs of a slow design.
  std::vector<const Task*> mine;
  for (const Task& task : tasks_) {
    if ((task.candidate + task.seed_number) % team().size() == team().member()) mine.push_back(&task);
  }
  const std::optional<unsigned> threads = team().size() > 1 ? command_.threads.value_or(1) : command_.threads;
  const study::CoreShare cores = study::share_cores(mine.size(), most_memory_, room_.size, threads);
  const InterruptCatcher catcher;
  Tracker tracker(mine.size());
  std::vector<EndedRun> ended(mine.size());
  study::run_side_by_side(mine.size(), cores.runs_at_once, [&](std::size_t number) {
    const Task& task = *mine[number];
    const auto on_progress = [&](const sim::Progress& progress) {
      // Samples may settle at any share of their budget.
      tracker.advance(number, progress.is_of_samples ? 0 : progress.share_delivered);
    };
    ended[number] = {task.candidate, task.seed_number,
                     perform(task, store,
                             {.threads = cores.threads_each,
                              .on_progress = on_progress,
                              .interrupt = &InterruptCatcher::flag()},
                             tracker)};
    tracker.end(number);
  });
  for (EndedRun& each : team().gather_all(std::move(ended)))
    candidates_[each.candidate].runs[each.seed_number] = std::move(each.run);
  tracker.print_total();
  return std::move(candidates_);
}

}  // namespace weft::cli
