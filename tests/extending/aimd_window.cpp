// An example of a controller with a window: the window grows by a packet in each round trip, and congestion
// halves it.
#include <algorithm>

#include "network/congestion/controller_box.h"

namespace weft::congestion {
namespace {

class AimdWindow final : public Controller {
 public:
  explicit AimdWindow(const NsccConfig& config) : config_(&config), window_(config.max_window) {}

  double window() const override { return window_; }

  void on_ack(Time now, const Ack& ack) override {
    if (ack.marked) return halve(now);
    const double growth = config_->full_packet * static_cast<double>(ack.received) / window_;
    window_ = std::min(window_ + growth, config_->max_window);
  }
  void on_trim(Time now, std::int64_t /*size*/, std::int64_t /*in_flight*/) override { halve(now); }
  void on_loss(Time /*now*/, std::int64_t size) override { shrink_to(window_ - static_cast<double>(size)); }

 private:
  // The signals of one round trip stem from the same window.
  void halve(Time now) {
    if (now < next_cut_) return;
    shrink_to(window_ / 2);
    next_cut_ = now + config_->base_rtt;
  }
  void shrink_to(double window) { window_ = std::max(window, config_->full_packet); }

  const NsccConfig* config_;
  double window_;
  Time next_cut_;
};

ControllerBox make_aimd(const Config& config, Time /*now*/) {
  return ControllerBox::of<AimdWindow>(config.nscc);
}

}  // namespace

Config aimd_defaults(Rate line_rate) {
  return {.make_controller = make_aimd, .gives_window = true, .needs_acks = true, .line_rate = line_rate};
}

}  // namespace weft::congestion
