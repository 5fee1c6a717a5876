#include "app/facade/candidates.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/formats/compare/compared_designs.h"
#include "app/formats/compare/variation.h"
#include "app/report/plan.h"
#include "core/text/text.h"

namespace weft::facade {

Candidates::Candidates(const CompareOptions& options, Trials& trials, formats::Warnings& warnings)
    : trials_(trials), seeds_(options.seeds) {
  const formats::Names designs = formats::designs_to_compare(trials.tree(), options.designs);
  const std::vector<formats::VariedPoint> points = varied_points(options);
  if (const std::size_t runs = designs.size() * points.size() * options.seeds;
      runs > formats::kMaxComparedRuns) {
    throw InputError(fmt::format("the designs, seeds and varied settings make {} runs, and the limit is {}",
                                 grouped(runs), grouped(formats::kMaxComparedRuns)));
  }
  for (std::size_t point = 0; point < points.size(); ++point) {
    for (const std::string& design : designs) {
      const formats::Overrides overrides = trials.overrides_for(design, points[point]);
      formats::refuse_contradictions(trials.tree(), overrides);
      add(overrides, point, warnings);
    }
  }
  unused_.report(warnings);
  // A design that was asked for by name must be possible to build, unless --vary changes its settings.
  const bool all_are_needed = options.designs && options.variations.empty();
  for (const report::Candidate& candidate : candidates_) {
    if (candidate.fabric.kind != Value::Kind::kNull || !(all_are_needed || built_.empty())) continue;
    throw InputError(fmt::format("{} (with the design {})",
                                 candidate.runs.front().result.at("diagnosis").text,
                                 printable(candidate.label())));
  }
}

void Candidates::add(const formats::Overrides& overrides, std::size_t point, formats::Warnings& warnings) {
  const formats::LoadedScenario loaded = trials_.load(overrides, warnings);
  const sim::Scenario& scenario = loaded.scenario();
  report::Candidate& candidate =
      candidates_.emplace_back(report::Candidate{scenario.design, point, varied_tree(overrides.varied)});
  try {
    const sim::Setup setup = trials_.prepare(loaded);
    unused_.add(loaded.origins(), setup.scenario);
    built_.push_back({overrides, scenario.seed, trials_.estimate(setup)});
    candidate.fabric = report::plan_tree(setup, trials_.prices()).take("fabric");
    fewest_jobs_ = built_.size() == 1 ? scenario.jobs.size() : std::min(fewest_jobs_, scenario.jobs.size());
  } catch (const InputError& error) {
    for (std::size_t n = 0; n < seeds_; ++n)
      candidate.runs.push_back(not_built(scenario, scenario.seed + n, error));
  }
}

std::vector<report::Candidate> Candidates::run() && {
  std::vector<std::vector<report::ComparedRun>> runs = trials_.run(built_, seeds_);
  auto next = runs.begin();
  for (report::Candidate& candidate : candidates_) {
    if (candidate.runs.empty()) candidate.runs = std::move(*next++);
  }
  return std::move(candidates_);
}

}  // namespace weft::facade
