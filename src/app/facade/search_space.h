// The fabrics of a search: every design at every point of --vary and of the usual dimensions, each shape
// once.
#pragma once

#include <optional>
#include <vector>

#include "app/facade/trials.h"
#include "app/report/search/search_result.h"
#include "sim/study/search.h"

namespace weft::facade {

// Each list has an entry for every fabric that can be built within the budget.
struct SearchSpace {
  std::vector<study::Search::Fabric> fabrics;
  std::vector<Trials::Trial> trials;  // which lack only the fidelity
  std::vector<report::SearchPoint> points;
  std::vector<std::string> notes;
};

// Throws an InputError if there is none.
SearchSpace make_search_space(const SearchOptions& options, std::optional<double> budget_usd, Trials& trials,
                              formats::Warnings& warnings);

}  // namespace weft::facade
