#include "sim/study/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace weft::study {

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
  std::size_t leader = 0;
  for (std::size_t i = 0; i < places.size() && entrants[places[i].entrant]; ++i) {
    const Spread& own = *entrants[places[i].entrant];
    const Spread& best = *entrants[places[leader].entrant];
    const bool apart = own.least > best.most || own.most < best.least;
    if (apart && std::abs(own.mean - best.mean) > kTooCloseToCall * std::abs(best.mean)) leader = i;
    places[i].rank = leader + 1;
    if (leader != i) places[i].tied = places[leader].tied = true;
  }
  return places;
}

}  // namespace weft::study
