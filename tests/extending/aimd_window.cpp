// An example of an MRC controller: the window grows by a packet in each round trip, and congestion halves it.
#include <algorithm>

#include "network/mrc/nscc.h"

namespace weft::mrc {
namespace {

class AimdWindow final : public Controller {
 public:
  explicit AimdWindow(const NsccConfig& config) : config_(&config), window_(config.max_window) {}

  double window() const override { return window_; }

  void on_sack(Time now, const Feedback& feedback) override {
    if (feedback.marked) return halve(now);
    const double growth = config_->full_packet * static_cast<double>(feedback.received) / window_;
    window_ = std::min(window_ + growth, config_->max_window);
  }
  void on_trim(Time now, std::int64_t /*size*/, std::int64_t /*in_flight*/) override { halve(now); }
  void on_loss(std::int64_t size) override { shrink_to(window_ - static_cast<double>(size)); }
  void on_rtt(Time /*rtt*/) override {}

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

}  // namespace

std::unique_ptr<Controller> make_aimd(const NsccConfig& config, Time /*now*/) {
  return std::make_unique<AimdWindow>(config);
}

}  // namespace weft::mrc
