// Runs one scenario many times with changes, on the cores and ranks that there are, for a comparison or a
// search.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/facade/facade.h"
#include "app/facade/memory.h"
#include "app/report/compare/comparison.h"
#include "app/report/compare/run_store.h"
#include "sim/study/bill/prices.h"

namespace weft::facade {

class Trials {
 public:
  struct Trial {
    formats::Overrides overrides;
    std::uint64_t first_seed = 0;
    sim::Estimate estimate;
  };

  // Reads the scenario and the prices. `options` and `caller` must outlive this object.
  Trials(const SweepSource& options, const Caller& caller, formats::Warnings& warnings);

  const formats::ScenarioTree& tree() const { return tree_; }
  const study::PriceList& prices() const { return prices_; }
  const std::set<std::string>& files_read() const { return files_read_; }
  // Those of the options, for one design and one point of --vary.
  formats::Overrides overrides_for(const std::string& design, std::vector<std::string> varied) const;
  // Adds only the warnings that are new.
  formats::LoadedScenario load(const formats::Overrides& overrides, formats::Warnings& warnings);
  // These two throw an InputError if the run would not fit in memory.
  sim::Setup prepare(const formats::LoadedScenario& loaded) const;
  sim::Estimate estimate(const sim::Setup& setup) const;

  // From now on, runs that are in `out` are reused, and the others are added to it with their charts.
  void open_store();
  // By trial, and then by seed.
  std::vector<std::vector<report::ComparedRun>> run(const std::vector<Trial>& trials, std::size_t seeds);
  std::size_t runs_simulated() const { return runs_simulated_; }
  std::size_t runs_reused() const { return runs_reused_; }

 private:
  using Outcome = study::SweepOutcome<report::ComparedRun>;

  void perform(Trial trial, Outcome& outcome, sim::RunOptions options) const;

  const SweepSource& options_;
  const Caller& caller_;
  formats::ScenarioTree tree_;
  study::PriceList prices_;
  std::set<std::string> files_read_;
  MemoryRoom room_;
  std::optional<report::RunStore> store_;
  std::size_t runs_simulated_ = 0;
  std::size_t runs_reused_ = 0;
};

report::ComparedRun not_built(const sim::Scenario& scenario, std::uint64_t seed, const InputError& error);

// The points of --vary. Throws an InputError if they or --set name a design.
std::vector<std::vector<std::string>> varied_points(const SweepSource& options);
Value varied_tree(const std::vector<std::string>& point);

}  // namespace weft::facade
