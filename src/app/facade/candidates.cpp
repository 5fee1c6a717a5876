#include "app/facade/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "app/facade/input.h"
#include "app/formats/compare/compared_designs.h"
#include "app/formats/compare/variation.h"
#include "app/formats/scenario/assignment.h"
#include "app/report/html/charts.h"
#include "app/report/output/json.h"
#include "app/report/plan.h"
#include "app/report/run/result_tree.h"
#include "core/text/text.h"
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

Candidates::Candidates(const CompareOptions& options, const Caller& caller, const study::Prices& prices,
                       formats::Warnings& warnings)
    : options_(options), caller_(caller), sweep_(options.seeds) {
  require_agreement(caller, {}, options.scenario.file);
  room_ = memory_room(options.memory_limit, *caller.team);
  if (options.prices) files_read_.insert(*options.prices);
  refuse_pipe(options.scenario.overrides.topology, "--topology");
  refuse_pipe(options.scenario.overrides.workload, "--workload");
  tree_ = read_tree(options.scenario, warnings);
  const formats::Names designs = formats::designs_to_compare(tree_, options.designs);
  const std::vector<formats::VariedPoint> points = formats::read_variations(options.variations);
  refuse_setting_the_design(options.scenario.overrides.assignments, "--set");
  refuse_setting_the_design(points.front(), "--vary");
  if (const std::size_t runs = designs.size() * points.size() * options.seeds;
      runs > formats::kMaxComparedRuns) {
    throw InputError(fmt::format("the designs, seeds and varied settings make {} runs, and the limit is {}",
                                 grouped(runs), grouped(formats::kMaxComparedRuns)));
  }
  formats::Overrides overrides = options.scenario.overrides;
  overrides.design_option = "--designs";
  for (std::size_t point = 0; point < points.size(); ++point) {
    overrides.varied = points[point];
    for (const std::string& design : designs) {
      overrides.design = design;
      formats::refuse_contradictions(tree_, overrides);
      add(overrides, point, prices, warnings);
    }
  }
  unused_.report(warnings);
  // A design that was asked for by name must be possible to build, unless --vary changes its settings.
  const bool all_are_needed = options.designs && options.variations.empty();
  for (const report::Candidate& candidate : candidates_) {
    if (candidate.fabric.kind != Value::Kind::kNull || !(all_are_needed || sweep_.empty())) continue;
    throw InputError(fmt::format("{} (with the design {})",
                                 candidate.runs.front().result.at("diagnosis").text,
                                 printable(candidate.label())));
  }
}

void Candidates::add(const formats::Overrides& overrides, std::size_t point, const study::Prices& prices,
                     formats::Warnings& warnings) {
  formats::Warnings own;
  const formats::LoadedScenario loaded(tree_, overrides, own);
  for (const std::string& warning : own) {
    if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(warning);
  }
  require_agreement(caller_, loaded.input_files(), std::nullopt);
  files_read_.merge(loaded.files_read());
  const sim::Scenario& scenario = loaded.scenario();
  report::Candidate& candidate =
      candidates_.emplace_back(report::Candidate{scenario.design, point, varied_tree(overrides.varied)});
  recipes_.push_back({overrides, scenario.seed});
  sim::Estimate estimate;
  try {
    refuse_unless_it_fits(sim::estimate_connections(scenario), 1, room_);
    const sim::Setup setup = loaded.prepare();
    unused_.add(loaded.origins(), setup.scenario);
    estimate = study::estimate_answer(setup);
    refuse_unless_it_fits(estimate, 1, room_);
    candidate.fabric = report::plan_tree(setup, prices).take("fabric");
  } catch (const InputError& error) {
    for (std::size_t n = 0; n < options_.seeds; ++n) {
      candidate.runs.push_back(not_built(scenario, scenario.seed + n, error));
    }
    return;
  }
  fewest_jobs_ = sweep_.empty() ? scenario.jobs.size() : std::min(fewest_jobs_, scenario.jobs.size());
  candidate.runs.resize(options_.seeds);
  sweep_.add(candidates_.size() - 1, estimate);
}

void Candidates::perform(Outcome& outcome, const std::optional<report::RunStore>& store,
                         sim::RunOptions options) const {
  Recipe recipe = recipes_[outcome.run.candidate];
  recipe.overrides.varied.push_back(fmt::format("seed={}", recipe.first_seed + outcome.run.seed_number));
  formats::Warnings told_already;
  const formats::LoadedScenario loaded(tree_, recipe.overrides, told_already);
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
      store ? report::run_identity(record.settings, caller_.program, loaded.input_files()) : "";
  if (auto earlier = store ? store->find(identity) : std::nullopt) {
    outcome.result = std::move(*earlier);
    outcome.reused = true;
    return;
  }
  options.list_links = store.has_value();
  record.take(study::answer(setup, options));
  options.list_links = false;
  record.studies = study::study_jobs(setup, record.result, options);
  if (options.interrupt != nullptr && *options.interrupt) {
    throw std::runtime_error(
        store ? "interrupted, so there is no new comparison. The runs that ended are kept: give the same "
                "command to go on"
              : "interrupted, so there is no comparison. With --out, a sweep keeps its runs and can go on");
  }
  outcome.result = {report::result_tree(record), store ? report::charts_json(setup, record.result) : ""};
  if (store) store->keep(identity, outcome.result);
}

Candidates::Results Candidates::run(const std::optional<report::RunStore>& store) && {
  std::vector<Outcome> outcomes = sweep_.run<report::ComparedRun>(
      {.threads = options_.threads,
       .memory_room = room_.size,
       .team = caller_.team,
       .interrupt = caller_.interrupt,
       .on_progress = caller_.on_sweep_progress},
      [&](Outcome& outcome, const sim::RunOptions& options) { perform(outcome, store, options); });
  Results results{std::move(candidates_)};
  for (Outcome& outcome : outcomes) {
    results.candidates[outcome.run.candidate].runs[outcome.run.seed_number] = std::move(outcome.result);
    ++(outcome.reused ? results.runs_reused : results.runs_simulated);
  }
  return results;
}

}  // namespace weft::facade
