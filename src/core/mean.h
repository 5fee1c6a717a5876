// The mean of many times, whose sum may not fit in a Time.
#pragma once

#include <functional>
#include <iterator>

#include "core/units.h"

namespace weft {

// `items` is not empty. Quotients and remainders are summed apart, so the mean is exact and cannot overflow.
template <class Items, class TimeOf = std::identity>
Time mean_of(const Items& items, TimeOf time_of = {}) {
  const auto count = std::ssize(items);
  Time quotients;
  Time remainders;
  for (const auto& item : items) {
    quotients += time_of(item) / count;
    remainders += time_of(item) % Time::ps(count);
  }
  return quotients + remainders / count;
}

}  // namespace weft
