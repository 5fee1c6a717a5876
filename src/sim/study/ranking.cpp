#include "sim/study/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace weft::study {
namespace {

// Not positive if the ranges overlap.
double gap_between(const Spread& one, const Spread& other) {
  return std::max(one.least - other.most, other.least - one.most);
}

// How many of `sorted` share the rank of its first.
std::size_t count_ties(std::span<const Spread> sorted) {
  const Spread& best = sorted.front();
  std::size_t count = 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const Spread& own = sorted[i];
    const double gap = gap_between(best, own);
    const bool alike = gap <= 0 || std::abs(own.mean - best.mean) <= kTooCloseToCall * std::abs(best.mean);
    const double errors = best.error + own.error;
    if ((alike && i == count) || (errors > 0 && gap < errors)) count = i + 1;
  }
  return count;
}

}  // namespace

Spread spread_of(std::span<const double> values) {
  const auto [least, most] = std::ranges::minmax(values);
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return {least, std::clamp(mean, least, most), most};
}

std::vector<Place> rank(std::span<const std::optional<Spread>> entrants, bool more_is_better) {
  std::vector<Place> places(entrants.size());
  for (std::size_t i = 0; i < places.size(); ++i) places[i].entrant = i;
  std::ranges::sort(places, {}, [&](const Place& place) {
    const std::optional<Spread>& figure = entrants[place.entrant];
    return std::tuple(!figure, figure.value_or(Spread()).mean * (more_is_better ? -1 : 1), place.entrant);
  });
  std::vector<Spread> sorted;
  for (const Place& place : places) {
    if (entrants[place.entrant]) sorted.push_back(*entrants[place.entrant]);
  }
  for (std::size_t leader = 0; leader < sorted.size();) {
    const std::size_t tied = count_ties(std::span(sorted).subspan(leader));
    for (Place& place : std::span(places).subspan(leader, tied)) {
      place.rank = leader + 1;
      place.tied = tied > 1;
    }
    leader += tied;
  }
  return places;
}

}  // namespace weft::study
