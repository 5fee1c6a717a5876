// The runs of `weft compare`: every design at every point of --vary, with every seed.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/cli/commands/commands.h"
#include "app/cli/memory.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/compare/comparison.h"
#include "app/report/compare/run_store.h"
#include "sim/run/run.h"
#include "sim/study/bill.h"

namespace weft::cli {

class Sweep {
 public:
  // Reads and builds every combination, so that bad input is found before anything is simulated.
  Sweep(const CompareCommand& command, const study::Prices& prices, formats::Warnings& warnings);

  // The fewest that any combination has.
  std::size_t jobs() const { return jobs_; }

  const std::set<std::string>& inputs() const { return inputs_; }

  // With a store, it takes the runs that are there, adds the others, and gathers charts.
  std::vector<report::Candidate> run(const std::optional<report::RunStore>& store) &&;

 private:
  struct Task {
    std::size_t candidate = 0;
    std::size_t seed_number = 0;
    formats::Overrides overrides;
  };
  class Tracker;

  void add_candidate(const formats::Overrides& overrides, std::size_t point, const study::Prices& prices,
                     formats::Warnings& warnings);
  report::ComparedRun perform(const Task& task, const std::optional<report::RunStore>& store,
                              sim::RunOptions options, Tracker& tracker) const;

  const CompareCommand& command_;
  formats::ScenarioTree tree_;
  std::vector<report::Candidate> candidates_;
  std::vector<Task> tasks_;
  std::set<std::string> inputs_;
  formats::UnusedSettings unused_;
  MemoryRoom room_;
  Bytes most_memory_;
  std::size_t jobs_ = 0;
};

}  // namespace weft::cli
