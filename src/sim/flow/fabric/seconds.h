// Fair rates are worked out in real numbers, and a dead slow link can make a time of any length.
#pragma once

#include <algorithm>

#include "core/units.h"

namespace weft::flow {

// At most half of Time::never(), so that it can be added to any time of a run.
constexpr Time from_seconds(double seconds) {
  return Time::seconds(1).scaled(std::min(seconds, Time::never().in_seconds() / 2));
}

}  // namespace weft::flow
