// What a search found, and its text, JSON and CSV.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/report/compare/tables.h"
#include "app/report/compare/verdict.h"
#include "sim/scenario/study_settings.h"

namespace weft::report {

// One fabric.
struct SearchPoint {
  std::string design;
  Value varied;
  std::string label;
  Value plan;                      // as `weft plan` gives it
  std::optional<ComparedRun> run;  // empty if it was not tried
  sim::Fidelity fidelity = sim::Fidelity::kFlow;

  double cost_usd() const { return plan.at("fabric.cost_usd").real; }
  // What it is judged by: its days to train, or else its time in us, over its availability if it has one.
  // Empty unless it has finished.
  std::optional<double> figure() const;
  bool was_built() const { return run->result.at("status").text != kNotBuilt; }
  bool has_days() const;
  double error() const;
  // As a row of a comparison, under its label.
  Candidate as_row(std::size_t number) const;
};

// Fabrics are named by their places in `points`.
struct SearchResult {
  double within = 0;
  std::optional<double> budget_usd;
  std::vector<SearchPoint> points;
  std::optional<std::size_t> choice;
  std::optional<std::size_t> fastest;
  std::optional<std::size_t> next_cheaper;
  std::vector<std::size_t> frontier;
  std::vector<std::size_t> contenders;
  std::vector<std::string> notes;

  // The frontier, the next cheaper fabric, and each other design's best buy, by cost. If none finished, some
  // that were tried.
  std::vector<std::size_t> shown() const;
  Comparison comparison_of_shown() const;
};

Verdict verdict_on(const SearchResult& result);
// A heading, and a row for each fabric that is shown.
Grid search_grid(const SearchResult& result);
Value search_tree(const SearchResult& result);
std::string search_text(const SearchResult& result);
std::string search_csv(const SearchResult& result);

}  // namespace weft::report
