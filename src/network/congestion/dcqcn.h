// The two variants of DCQCN, and the arithmetic that they share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/units.h"
#include "network/congestion/controller.h"

namespace weft::congestion {

ControllerDefaults nic_dcqcn_defaults;
ControllerDefaults published_dcqcn_defaults;

// Alpha after so many periods without a CNP. Squaring takes a few steps for any silence and, unlike
// std::pow, gives the same bits with every library.
constexpr double decayed(double alpha, double g, std::int64_t periods) {
  for (double factor = 1 - g; periods > 0; periods /= 2, factor *= factor) {
    if (periods % 2 == 1) alpha *= factor;
  }
  return alpha;
}

// The current rate Rc and the target rate Rt.
class DcqcnRates {
 public:
  explicit DcqcnRates(Rate line_rate) : line_rate_(line_rate), current_(line_rate), target_(line_rate) {}

  Rate current() const { return current_; }
  bool limited() const { return current_ < line_rate_; }
  Time time_for(std::uint32_t bytes) const { return limited() ? pace_.time_for(bytes) : Time(); }

  void aim_at_current() { target_ = current_; }
  void cut(double alpha, Rate floor) {
    set_current(std::min(current_, std::max(floor, current_.scaled(1 - alpha / 2))));
  }
  // Raises the target by `step` and goes half way to it, rounding up so as to get there in the end.
  void increase(Rate step) {
    target_ = std::min(line_rate_, target_ + step);
    set_current((current_ + target_ + Rate::bps(1)) / 2);
  }

 private:
  void set_current(Rate rate) {
    current_ = rate;
    pace_ = Serializer(rate);
  }

  Rate line_rate_;
  Rate current_;
  Rate target_;
  Serializer pace_;
};

}  // namespace weft::congestion
