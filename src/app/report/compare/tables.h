// A comparison as tables, for a terminal, a spreadsheet and JSON.
#pragma once

#include <string>
#include <vector>

#include "app/report/compare/comparison.h"
#include "app/report/output/text_table.h"

namespace weft::report {

// A heading, then a row for each of Comparison::rows(). Empty if there is nothing to show.
struct Grid {
  std::vector<Row> rows;
  std::string alignment;  // as text_table takes it
};

Grid figures_grid(const Comparison& comparison);
// Each job's time and slowdown, where there are several jobs.
Grid jobs_grid(const Comparison& comparison);

// Job "gradients" on 64 GPUs, with 1 fault and 3 seeds.
std::string describe(const Comparison& comparison);

std::string comparison_text(const Comparison& comparison);
std::string comparison_csv(const Comparison& comparison);

// An entry of the JSON's `ranking`.
Value candidate_tree(const Candidate& row, const Figure& ranked_by);
Value comparison_tree(const Comparison& comparison);

}  // namespace weft::report
