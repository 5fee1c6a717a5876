#include "sim/flow/composer/phases.h"

#include <cmath>
#include <numeric>

namespace weft::flow {

// A step waits for its slowest site, so the spread of the factors matters as much as their mean.
double Correction::factor_for(const Site& site) const {
  const auto own = by_lane.find(site.lane);
  return own != by_lane.end() ? own->second : factors[site.lane % factors.size()];
}

double Correction::mean() const {
  return std::accumulate(factors.begin(), factors.end(), 0.0) / static_cast<double>(factors.size());
}

Corrections::Found Corrections::find(const Phase& phase) const {
  const auto distance = [&](const Phase& other) {
    return std::abs(other.slowdown - phase.slowdown) * 2 + (other.rival == phase.rival ? 0 : 1);
  };
  const std::pair<const Phase, Correction>* healthy = nullptr;
  for (auto each = phases.lower_bound({phase.exchange});
       each != phases.end() && each->first.exchange == phase.exchange && each->first.faults == 0; ++each) {
    if (!each->second.never_finishes &&
        (healthy == nullptr || distance(each->first) < distance(healthy->first)))
      healthy = &*each;
  }
  const auto own = phases.find(phase);
  if (own == phases.end()) return {healthy != nullptr ? &healthy->second : nullptr};
  // What a fault costs is often a small difference of two times, which the noise of two samples would drown.
  const bool is_like_healthy =
      phase.faults != 0 && healthy != nullptr && !own->second.never_finishes &&
      distance(healthy->first) == 0 &&
      std::abs(own->second.mean() - healthy->second.mean()) <= healthy->second.uncertainty;
  return {is_like_healthy ? &healthy->second : &own->second, true};
}

}  // namespace weft::flow
