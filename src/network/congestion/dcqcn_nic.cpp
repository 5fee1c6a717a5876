// DCQCN as NICs run it. A CNP only sets flags, which two free-running timers act on: one updates alpha
// and one cuts the rate. A third timer and a byte counter raise it again. Timers that expire together run in
// the order alpha, increase, cut.
#include <algorithm>

#include "network/congestion/controller_box.h"
#include "network/congestion/dcqcn.h"

namespace weft::congestion {
namespace {

class NicDcqcn final : public Controller {
 public:
  explicit NicDcqcn(const Config& config) : config_(&config.dcqcn), rates_(config.line_rate) {}

  void on_cnp(Time now) override {
    if (started_at_ == Time::never()) {
      started_at_ = alpha_at_ = now;
    } else {
      catch_up(now);
      alpha_ = alpha(now);
      alpha_at_ = last_tick(now, config_->alpha_period);
      cnp_since_alpha_ = true;
    }
    cut_at_ = last_tick(now, config_->decrease_period) + config_->decrease_period;
  }

  Time on_send(Time now, std::uint32_t wire_bytes) override {
    catch_up(now);
    // At line rate the counts stop mattering, since the next cut clears them.
    if (!rates_.limited()) return {};
    for (sent_ += Bytes(wire_bytes); sent_ >= config_->byte_counter; sent_ -= config_->byte_counter) {
      ++byte_count_;
      rates_.increase(next_step());
    }
    return rates_.time_for(wire_bytes);
  }

  Rate rate(Time now) const override {
    NicDcqcn later = *this;
    later.catch_up(now);
    return later.rates_.current();
  }

 private:
  Time last_tick(Time now, Time period) const { return now - (now - started_at_) % period; }

  // Only a CNP stores the result, so its rounding does not depend on who else asked.
  double alpha(Time now) const {
    const std::int64_t periods = (now - alpha_at_) / config_->alpha_period;
    if (periods == 0) return alpha_;
    const double g = config_->g;
    return decayed((1 - g) * alpha_ + (cnp_since_alpha_ ? g : 0), g, periods - 1);
  }

  void catch_up(Time now) {
    if (cut_at_ <= now) {
      increase_until(cut_at_);
      cut();
    }
    increase_until(now);
  }

  void cut() {
    // A burst of cuts keeps the target from before the first.
    if (timer_count_ + byte_count_ > 0) rates_.aim_at_current();
    rates_.cut(alpha(cut_at_), config_->min_rate);
    timer_count_ = byte_count_ = 0;
    sent_ = Bytes();
    increase_at_ = cut_at_ + config_->increase_period;
    cut_at_ = Time::never();
  }

  void increase_until(Time now) {
    while (increase_at_ <= now) {
      ++timer_count_;
      rates_.increase(next_step());
      increase_at_ = rates_.limited() ? increase_at_ + config_->increase_period : Time::never();
    }
  }

  Rate next_step() const {
    const auto [least, most] = std::minmax(timer_count_, byte_count_);
    if (most <= config_->fast_recovery_steps) return {};
    return least > config_->fast_recovery_steps ? config_->hyper_step : config_->additive_step;
  }

  const DcqcnConfig* config_;
  DcqcnRates rates_;
  Time started_at_ = Time::never();
  Time cut_at_ = Time::never();
  Time increase_at_ = Time::never();
  Time alpha_at_;  // the tick at which `alpha_` held
  double alpha_ = 1;
  // Increases since the last cut, by the timer and by the byte counter.
  std::int64_t timer_count_ = 0;
  std::int64_t byte_count_ = 0;
  Bytes sent_;  // towards the next expiry of the byte counter
  bool cnp_since_alpha_ = false;
};

ControllerBox make_nic(const Config& config, Time /*now*/) { return ControllerBox::of<NicDcqcn>(config); }

// Kmin is 400 KB from 100G to 200G, and in proportion to the rate on either side.
Bytes kmin_for(Rate line_rate) {
  return std::clamp(Bytes(400'000), line_rate.bytes_in(Time::us(16)), line_rate.bytes_in(Time::us(32)));
}

}  // namespace

// NVIDIA's NICs ship cutting every 4 us, and raising every 300 us by 5 or 50 Mb/s. The marks of one queue
// then cut a rate many times before the first cut shows, and short transfers never recover. So the periods of
// cuts and increases, and the steps, are those that the DCQCN paper's operators chose. The CNP interval is
// fitted to the MRC paper's runs without loss.
Config nic_dcqcn_defaults(Rate line_rate) {
  const Bytes kmin = kmin_for(line_rate);
  return {
      .make_controller = make_nic,
      .gives_rate = true,
      .needs_cnps = true,
      .line_rate = line_rate,
      .cnp_interval = Time::us(16),
      .dcqcn = {.alpha_period = Time::us(1),
                .decrease_period = Time::us(50),
                .increase_period = Time::us(55),
                .byte_counter = Bytes::mib(2),
                .fast_recovery_steps = 1,
                .additive_step = line_rate / 1000,  // 40 Mb/s at 40G
                .hyper_step = line_rate / 100,
                .min_rate = Rate::mbps(100)},
      .ecn = {.kmin = kmin, .kmax = kmin * 4, .pmax = 0.2},
  };
}

}  // namespace weft::congestion
