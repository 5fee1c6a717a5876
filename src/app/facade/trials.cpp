#include "app/facade/trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "app/facade/input.h"
#include "app/formats/compare/variation.h"
#include "app/formats/scenario/assignment.h"
#include "app/formats/scenario/prices.h"
#include "app/report/html/charts.h"
#include "app/report/output/json.h"
#include "app/report/run/result_tree.h"
#include "sim/study/estimate.h"

namespace weft::facade {
namespace {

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

}  // namespace

Value varied_tree(const std::vector<std::string>& point) {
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

std::vector<std::vector<std::string>> varied_points(const SweepSource& options) {
  std::vector<formats::VariedPoint> points = formats::read_variations(options.variations);
  refuse_setting_the_design(options.scenario.overrides.assignments, "--set");
  refuse_setting_the_design(points.front(), "--vary");
  return points;
}

Trials::Trials(const SweepSource& options, const Caller& caller, formats::Warnings& warnings)
    : options_(options), caller_(caller) {
  require_agreement(caller, {}, options.scenario.file);
  room_ = memory_room(options.memory_limit, *caller.team);
  refuse_pipe(options.scenario.overrides.topology, "--topology");
  refuse_pipe(options.scenario.overrides.workload, "--workload");
  tree_ = read_tree(options.scenario, warnings);
  prices_ = formats::read_prices(options.prices, tree_.root, warnings);
  if (!options.prices) return;
  // The prices decide which runs a search makes.
  require_agreement(caller, {*options.prices}, std::nullopt);
  files_read_.insert(*options.prices);
}

formats::Overrides Trials::overrides_for(const std::string& design, std::vector<std::string> varied) const {
  formats::Overrides overrides = options_.scenario.overrides;
  overrides.design_option = "--designs";
  overrides.design = design;
  overrides.varied = std::move(varied);
  return overrides;
}

formats::LoadedScenario Trials::load(const formats::Overrides& overrides, formats::Warnings& warnings) {
  formats::Warnings own;
  formats::LoadedScenario loaded(tree_, overrides, own);
  for (const std::string& warning : own) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
  require_agreement(caller_, loaded.input_files(), std::nullopt);
  files_read_.merge(loaded.files_read());
  return loaded;
}

sim::Setup Trials::prepare(const formats::LoadedScenario& loaded) const {
  refuse_unless_it_fits(sim::estimate_connections(loaded.scenario()), 1, room_);
  return loaded.prepare();
}

sim::Estimate Trials::estimate(const sim::Setup& setup) const {
  const sim::Estimate estimate = study::estimate_answer(setup);
  refuse_unless_it_fits(estimate, 1, room_);
  return estimate;
}

void Trials::open_store() {
  if (options_.out) store_.emplace(std::filesystem::path(*options_.out) / "runs");
}

void Trials::perform(Trial trial, Outcome& outcome, sim::RunOptions options) const {
  trial.overrides.varied.push_back(fmt::format("seed={}", trial.first_seed + outcome.run.seed_number));
  formats::Warnings told_already;
  const formats::LoadedScenario loaded(tree_, trial.overrides, told_already);
  sim::Setup setup;
  try {
    setup = loaded.prepare();
  } catch (const InputError& error) {
    // A random placement or fault may be impossible with this seed, though it was possible with the first.
    outcome.result = not_built(loaded.scenario(), loaded.scenario().seed, error);
    return;
  }
  report::RunRecord record = report::record_of(setup, loaded.settings_in_force(setup.scenario));
  const std::string identity =
      store_ ? report::run_identity(record.settings, caller_.program, loaded.input_files()) : "";
  if (auto earlier = store_ ? store_->find(identity) : std::nullopt) {
    outcome.result = std::move(*earlier);
    outcome.reused = true;
    return;
  }
  options.list_links = store_.has_value();
  record.take(study::answer(setup, options));
  options.list_links = false;
  record.studies = study::study_jobs(setup, record.result, options);
  if (options.interrupt != nullptr && *options.interrupt) {
    throw std::runtime_error(
        store_ ? "interrupted, so there is no new answer. The runs that ended are kept: give the same "
                 "command to go on"
               : "interrupted, so there is no answer. With --out, a sweep keeps its runs and can go on");
  }
  outcome.result = {report::result_tree(record), store_ ? report::charts_json(setup, record.result) : ""};
  if (store_) store_->keep(identity, outcome.result);
}

std::vector<std::vector<report::ComparedRun>> Trials::run(const std::vector<Trial>& trials,
                                                          std::size_t seeds) {
  study::Sweep sweep(seeds);
  for (std::size_t index = 0; index < trials.size(); ++index) sweep.add(index, trials[index].estimate);
  std::vector<Outcome> outcomes =
      sweep.run<report::ComparedRun>({.threads = options_.threads,
                                      .memory_room = room_.size,
                                      .team = caller_.team,
                                      .interrupt = caller_.interrupt,
                                      .on_progress = caller_.on_sweep_progress},
                                     [&](Outcome& outcome, const sim::RunOptions& options) {
                                       perform(trials[outcome.run.candidate], outcome, options);
                                     });
  std::vector runs(trials.size(), std::vector<report::ComparedRun>(seeds));
  for (Outcome& outcome : outcomes) {
    runs[outcome.run.candidate][outcome.run.seed_number] = std::move(outcome.result);
    ++(outcome.reused ? runs_reused_ : runs_simulated_);
  }
  return runs;
}

}  // namespace weft::facade
