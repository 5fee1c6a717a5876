// The candidates of a comparison: every design at every point of --vary.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/facade/facade.h"
#include "app/facade/memory.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/compare/comparison.h"
#include "app/report/compare/run_store.h"
#include "sim/study/bill.h"
#include "sim/study/sweep.h"

namespace weft::facade {

class Candidates {
 public:
  // Reads and builds every candidate, so that bad input is found before anything is simulated. `options` and
  // `caller` must outlive this object.
  Candidates(const CompareOptions& options, const Caller& caller, const study::Prices& prices,
             formats::Warnings& warnings);

  std::size_t fewest_jobs() const { return fewest_jobs_; }
  const std::set<std::string>& files_read() const { return files_read_; }

  struct Results {
    std::vector<report::Candidate> candidates;
    std::size_t runs_simulated = 0;
    std::size_t runs_reused = 0;
  };
  // With a store, this reuses the runs that are in it, adds the others to it, and makes their charts.
  Results run(const std::optional<report::RunStore>& store) &&;

 private:
  struct Recipe {
    formats::Overrides overrides;
    std::uint64_t first_seed = 0;
  };
  using Outcome = study::SweepOutcome<report::ComparedRun>;

  void add(const formats::Overrides& overrides, std::size_t point, const study::Prices& prices,
           formats::Warnings& warnings);
  void perform(Outcome& outcome, const std::optional<report::RunStore>& store, sim::RunOptions options) const;

  const CompareOptions& options_;
  const Caller& caller_;
  formats::ScenarioTree tree_;
  std::vector<report::Candidate> candidates_;
  std::vector<Recipe> recipes_;  // by candidate
  study::Sweep sweep_;
  std::set<std::string> files_read_;
  formats::UnusedSettings unused_;
  MemoryRoom room_;
  std::size_t fewest_jobs_ = 0;
};

}  // namespace weft::facade
