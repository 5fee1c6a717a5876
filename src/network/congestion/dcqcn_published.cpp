// DCQCN as published (Zhu et al., SIGCOMM 2015). Every CNP cuts the rate at once, and both a timer and
// a byte counter raise it again.
#include <algorithm>

#include "network/congestion/controller_box.h"
#include "network/congestion/dcqcn.h"

namespace weft::congestion {
namespace {

class PublishedDcqcn final : public Controller {
 public:
  explicit PublishedDcqcn(const Config& config) : config_(&config.dcqcn), rates_(config.line_rate) {}

  void on_cnp(Time now) override {
    const double g = config_->g;
    if (last_cnp_ != Time::never()) {
      catch_up(now);
      alpha_ = decayed(alpha_, g, (now - last_cnp_) / config_->alpha_period);
    }
    rates_.aim_at_current();
    rates_.cut(alpha_, config_->min_rate);
    alpha_ = (1 - g) * alpha_ + g;
    last_cnp_ = now;
    increase_at_ = now + config_->increase_period;
    timer_count_ = byte_count_ = 0;
    sent_ = Bytes();
  }

  Time on_send(Time now, std::uint32_t wire_bytes) override {
    catch_up(now);
    sent_ += Bytes(wire_bytes);
    for (; sent_ >= config_->byte_counter; sent_ -= config_->byte_counter) {
      ++byte_count_;
      increase();
    }
    return rates_.time_for(wire_bytes);
  }

  Rate rate(Time now) const override {
    PublishedDcqcn later = *this;
    later.catch_up(now);
    return later.rates_.current();
  }

 private:
  // At line rate the counts stop mattering, since the next CNP clears them.
  void catch_up(Time now) {
    for (; increase_at_ <= now && rates_.limited(); increase_at_ += config_->increase_period) {
      ++timer_count_;
      increase();
    }
  }

  void increase() {
    const std::int64_t steps = config_->fast_recovery_steps;
    const auto [least, most] = std::minmax(timer_count_, byte_count_);
    if (most < steps) {
      rates_.increase(Rate());
    } else {
      rates_.increase(least > steps ? config_->hyper_step * (least - steps) : config_->additive_step);
    }
  }

  const DcqcnConfig* config_;
  DcqcnRates rates_;
  Time last_cnp_ = Time::never();
  Time increase_at_ = Time::never();
  double alpha_ = 1;              // as the last CNP left it
  std::int64_t timer_count_ = 0;  // T
  std::int64_t byte_count_ = 0;   // BC
  Bytes sent_;                    // towards the next expiry of the byte counter
};

ControllerBox make_published(const Config& config, Time /*now*/) {
  return ControllerBox::of<PublishedDcqcn>(config);
}

}  // namespace

// The paper's values at 40G. Its sizes and steps grow with the rate, so the loop keeps its timing.
// The hyper step and the floor are ours.
Config published_dcqcn_defaults(Rate line_rate) {
  return {
      .make_controller = make_published,
      .gives_rate = true,
      .needs_cnps = true,
      .line_rate = line_rate,
      .cnp_interval = Time::us(50),
      .dcqcn = {.alpha_period = Time::us(55),
                .increase_period = Time::us(55),
                .byte_counter = line_rate.bytes_in(Time::ms(2)),  // 10 MB
                .fast_recovery_steps = 5,
                .additive_step = line_rate / 1000,  // 40 Mb/s
                .hyper_step = line_rate / 100,
                .min_rate = Rate::mbps(100)},
      .ecn = {.kmin = line_rate.bytes_in(Time::us(1)),   // 5 KB
              .kmax = line_rate.bytes_in(Time::us(40)),  // 200 KB
              .pmax = 0.01,
              .on_arrival = true},
  };
}

}  // namespace weft::congestion
