// Puts alternatives in order, and calls a tie where their seeds or their error estimates cannot tell them
// apart.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace weft::study {

// The model is not this exact, however alike the seeds are.
inline constexpr double kTooCloseToCall = 0.002;

// One figure over the seeds.
struct Spread {
  double least = 0;
  double mean = 0;
  double most = 0;
  double error = 0;  // by which a sampled figure may lie outside that range
};

// `values` is not empty.
Spread spread_of(std::span<const double> values);

struct Place {
  std::size_t entrant = 0;
  std::optional<std::size_t> rank;  // from 1, and shared by a tie; empty for an entrant without a figure
  bool tied = false;
};

// Best mean first, then those without a figure. An entrant ties with the best one of the rank before it if
// their ranges overlap or their means are too close to call, so a chain of small differences is not one tie.
// It also ties if their errors bridge the gap, and then so do all between them.
std::vector<Place> rank(std::span<const std::optional<Spread>> entrants, bool more_is_better);

}  // namespace weft::study
