// Swift (Kumar et al., SIGCOMM 2020), with Falcon's constants. The window holds the round trip at a target,
// which is higher for a small window so that many flows share fairly. Below one packet it paces.
#include <algorithm>
#include <cmath>

#include "network/congestion/controller.h"
#include "network/congestion/controller_box.h"

namespace weft::congestion {
namespace {

class Swift final : public Controller {
 public:
  explicit Swift(const Config& config) : config_(&config), packets_(most_packets()), rtt_(config.base_rtt) {}

  double window() const override { return std::max(packets_, 1.0) * config_->nscc.full_packet; }
  Time on_send(Time /*now*/, std::uint32_t /*wire_bytes*/) override {
    return packets_ < 1 ? rtt_.scaled(1 / packets_) : Time();
  }
  Rate rate(Time /*now*/) const override {
    const double bits = packets_ * config_->nscc.full_packet * 8;
    return std::min(Rate::bps(1).scaled(bits / rtt_.in_seconds()), config_->line_rate);
  }

  void on_ack(Time now, const Ack& ack) override {
    losses_ = 0;
    if (ack.rtt == Time()) return;
    rtt_ = ack.rtt;
    if (const Time aim = target(); rtt_ >= aim)
      return cut(now, std::min(kBeta * ratio(rtt_ - aim, rtt_), kMostCut));
    const double acknowledged = static_cast<double>(ack.received) / config_->nscc.full_packet;
    packets_ = std::min(packets_ + acknowledged / std::max(packets_, 1.0), most_packets());
  }
  void on_trim(Time now, std::int64_t /*size*/, std::int64_t /*in_flight*/) override { cut(now, kMostCut); }
  void on_loss(Time now, std::int64_t /*size*/) override {
    if (now < next_cut_) return;
    cut(now, kMostCut);
    if (++losses_ >= kLossesUntilLeast) packets_ = kLeastPackets;
  }

 private:
  static constexpr Time kBaseTarget = Time::us(25);
  static constexpr Time kTargetForEachHop = Time::us(1);
  static constexpr Time kMostScaling = Time::us(100);
  static constexpr double kPacketsAtMostScaling = 0.1;
  static constexpr double kLeastPackets = 0.01;
  static constexpr double kBeta = 0.8;
  static constexpr double kMostCut = 0.5;
  static constexpr int kLossesUntilLeast = 3;

  double most_packets() const { return config_->nscc.max_window / config_->nscc.full_packet; }

  // On a fabric that is longer than the constants allow for, the target is the empty round trip and as much
  // again. Otherwise the window would shrink without any queue.
  Time target() const {
    const double at_most_packets = 1 / std::sqrt(most_packets());
    const double scaling = (1 / std::sqrt(packets_) - at_most_packets) /
                           (1 / std::sqrt(kPacketsAtMostScaling) - at_most_packets);
    return std::max(kBaseTarget + kTargetForEachHop * config_->switches, config_->base_rtt * 2) +
           kMostScaling.scaled(std::clamp(scaling, 0.0, 1.0));
  }

  // At most once in a round trip.
  void cut(Time now, double share) {
    if (now < next_cut_) return;
    next_cut_ = now + rtt_;
    packets_ = std::max(packets_ * (1 - share), kLeastPackets);
  }

  const Config* config_;
  double packets_;  // the window
  Time rtt_;
  Time next_cut_;
  int losses_ = 0;  // round trips with one since the last acknowledgement
};

ControllerBox make_swift(const Config& config, Time /*now*/) { return ControllerBox::of<Swift>(config); }

}  // namespace

Config swift_defaults(Rate line_rate) {
  return {.make_controller = make_swift,
          .gives_window = true,
          .gives_rate = true,
          .needs_acks = true,
          .needs_every_ack = true,
          .line_rate = line_rate};
}

}  // namespace weft::congestion
