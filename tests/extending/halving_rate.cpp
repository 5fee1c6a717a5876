// An example of a controller with a rate: each CNP halves the rate, which then climbs back in a straight
// line.
#include <algorithm>

#include "network/congestion/controller_box.h"

namespace weft::congestion {
namespace {

class HalvingRate final : public Controller {
 public:
  explicit HalvingRate(Rate line_rate) : line_rate_(line_rate), cut_to_(line_rate) {}

  void on_cnp(Time now) override {
    cut_to_ = std::max(rate(now) / 2, line_rate_ / 1000);
    cut_at_ = now;
  }

  Time on_send(Time now, std::uint32_t wire_bytes) override {
    return rate(now) < line_rate_ ? rate(now).time_for(Bytes(wire_bytes)) : Time();
  }

  Rate rate(Time now) const override {
    constexpr Time kRecovery = Time::ms(1);
    const double regained = std::min(1.0, ratio(now - cut_at_, kRecovery));
    return std::min(line_rate_, cut_to_ + line_rate_.scaled(regained));
  }

 private:
  Rate line_rate_;
  Rate cut_to_;
  Time cut_at_;
};

ControllerBox make_halving_rate(const Config& config, Time /*now*/) {
  return ControllerBox::of<HalvingRate>(config.line_rate);
}

}  // namespace

Config halving_defaults(Rate line_rate) {
  return {.make_controller = make_halving_rate,
          .gives_rate = true,
          .needs_cnps = true,
          .line_rate = line_rate,
          .cnp_interval = Time::us(50)};
}

}  // namespace weft::congestion
