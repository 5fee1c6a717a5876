// TIMELY (Mittal et al., SIGCOMM 2015), with the constants that the HPCC paper compared with. The rate
// follows the gradient of the round trip, once in each round.
#include <algorithm>

#include "network/congestion/controller_box.h"
#include "network/congestion/rate_controller.h"

namespace weft::congestion {
namespace {

class Timely final : public RateController {
 public:
  using RateController::RateController;

  void on_ack(Time /*now*/, const Ack& ack) override {
    if (!round_.ends_with(ack) || ack.rtt == Time()) return;
    round_.begin(ack);
    const Time before = std::exchange(last_rtt_, ack.rtt);
    if (before == Time()) return;
    gradient_ += kNewWeight * (ratio(ack.rtt - before, kUnitOfGradient) - gradient_);
    if (ack.rtt > kHighRtt) return cut(1 - ratio(kHighRtt, ack.rtt));
    if (ack.rtt >= kLowRtt && gradient_ > 0) return cut(gradient_);
    set_rate(current() + config().line_rate / (increases_ < kIncreasesUntilHyper ? 1000 : 200));
    increases_ = std::min(increases_ + 1, kIncreasesUntilHyper);
  }

 private:
  static constexpr Time kLowRtt = Time::us(50);
  static constexpr Time kHighRtt = Time::us(500);
  static constexpr Time kUnitOfGradient = Time::us(20);
  static constexpr double kNewWeight = 0.875;
  static constexpr double kBeta = 0.8;
  static constexpr int kIncreasesUntilHyper = 5;

  void cut(double excess) {
    set_rate(current().scaled(std::max(0.0, 1 - kBeta * excess)));
    increases_ = 0;
  }

  Round round_;
  Time last_rtt_;
  double gradient_ = 0;
  int increases_ = 0;  // in a row
};

ControllerBox make_timely(const Config& config, Time /*now*/) { return ControllerBox::of<Timely>(config); }

}  // namespace

Config timely_defaults(Rate line_rate) {
  return {.make_controller = make_timely,
          .gives_rate = true,
          .needs_acks = true,
          .needs_every_ack = true,
          .line_rate = line_rate};
}

}  // namespace weft::congestion
