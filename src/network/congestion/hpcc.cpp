// HPCC (Li et al., SIGCOMM 2019). Each acknowledgement brings the load of every link on the path, and the
// rate is set so that the busiest is just short of full.
#include <algorithm>
#include <array>

#include "network/congestion/controller_box.h"
#include "network/congestion/rate_controller.h"

namespace weft::congestion {
namespace {

class Hpcc final : public RateController {
 public:
  explicit Hpcc(const Config& config) : RateController(config), reference_(config.line_rate) {}

  void on_ack(Time /*now*/, const Ack& ack) override {
    const bool ends_round = round_.ends_with(ack);
    if (ends_round) round_.begin(ack);
    if (!measure(ack.telemetry)) return;
    // Every reaction in a round starts from the same rate, or one queue would be answered many times.
    const double target = config().utilisation;
    const bool scales = load_ >= target || stage_ >= kMostAdditiveStages;
    const double factor = scales ? target / std::max(load_, kLeastLoad) : 1;
    set_rate(reference_.scaled(factor) + config().line_rate / kAdditiveStepDivisor);
    if (!ends_round) return;
    reference_ = current();
    stage_ = scales ? 0 : static_cast<std::uint8_t>(stage_ + 1);
  }

 private:
  static constexpr std::uint8_t kMostAdditiveStages = 5;
  static constexpr std::int64_t kAdditiveStepDivisor = 2500;  // 10 Mb/s for each 25 Gb/s
  static constexpr double kLeastLoad = 1e-3;

  // Averages in the busiest link's load since the last report. False if there is none to compare with.
  bool measure(std::span<const HopTelemetry> hops) {
    const Time base_rtt = config().base_rtt;
    double busiest = 0;
    Time interval;
    for (std::size_t hop = 0; hops.size() == hop_count_ && hop < hops.size(); ++hop) {
      const HopTelemetry before = last_[hop];
      const Time passed = hops[hop].time_since(before);
      if (passed == Time()) continue;
      const double load = ratio(hops[hop].busy_since(before), passed) +
                          ratio(std::min(hops[hop].queued(), before.queued()), base_rtt);
      if (load <= busiest) continue;
      busiest = load;
      interval = passed;
    }
    std::ranges::copy(hops, last_.begin());
    hop_count_ = static_cast<std::uint8_t>(hops.size());
    load_ += (busiest - load_) * std::min(ratio(interval, base_rtt), 1.0);
    return interval > Time();
  }

  std::array<HopTelemetry, PathTelemetry::kMostHops> last_{};
  Rate reference_;   // Rc
  double load_ = 1;  // U
  Round round_;
  std::uint8_t hop_count_ = 0;
  std::uint8_t stage_ = 0;
};

ControllerBox make_hpcc(const Config& config, Time /*now*/) { return ControllerBox::of<Hpcc>(config); }

}  // namespace

Config hpcc_defaults(Rate line_rate) {
  return {.make_controller = make_hpcc,
          .gives_window = true,
          .gives_rate = true,
          .needs_acks = true,
          .needs_every_ack = true,
          .needs_telemetry = true,
          .line_rate = line_rate,
          .window_in_bdps = 1,
          .utilisation = 0.95};
}

}  // namespace weft::congestion
