// The gaps between events that come at random.
#pragma once

#include <cstdint>

#include "core/random.h"

namespace weft {

// With mean 1, by von Neumann's method, which needs no logarithm and so is the same with every maths library.
// A falling run of draws that starts at x has an odd length with probability e^-x.
inline double exponential(Random& random) {
  for (std::uint32_t whole = 0;; ++whole) {
    const double fraction = random.unit();
    bool odd = true;
    double last = fraction;
    for (double next = random.unit(); next < last; next = random.unit()) {
      last = next;
      odd = !odd;
    }
    if (odd) return whole + fraction;
  }
}

}  // namespace weft
