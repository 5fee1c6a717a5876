#include "network/congestion/nscc.h"

#include <algorithm>

#include "network/congestion/controller_box.h"

namespace weft::congestion {
namespace {

// The network for which the constants were chosen: 100 Gb/s and 12 us.
constexpr double kReferenceBdp = 150'000;
constexpr Time kReferenceDelay = Time::us(12);

// UEC leaves these two open. They are those of its reference simulator.
constexpr double kAverageWeight = 0.0125;
constexpr Time kNoDelay = Time::us(1);

double real(Time time) { return static_cast<double>(time.in_ps()); }
double real(std::int64_t bytes) { return static_cast<double>(bytes); }

ControllerBox make_nscc(const Config& config, Time now) { return ControllerBox::of<Nscc>(config.nscc, now); }

}  // namespace

NsccConfig NsccConfig::derive(Rate link_rate, Time base_rtt, Bytes mtu, bool trimming, Time target_delay,
                              Bytes max_window) {
  NsccConfig config;
  const double bdp = link_rate.bytes_in(base_rtt).real();
  config.base_rtt = base_rtt;
  config.target_delay = target_delay != Time() ? target_delay : base_rtt.scaled(trimming ? 0.75 : 1.0);
  config.full_packet = mtu.real() + kNominalOverhead;
  config.max_window = std::max(config.full_packet, max_window != Bytes() ? max_window.real() : 1.5 * bdp);
  const double scale_a = bdp / kReferenceBdp;
  const double scale_b = ratio(config.target_delay, kReferenceDelay);
  config.alpha = 4 * scale_a * scale_b * mtu.real() / real(config.target_delay);
  config.fair_increase = 5 * mtu.real() * scale_a;
  config.eta = 0.15 * mtu.real() * scale_a;
  config.fast_increase_scale = 0.25 * scale_a;
  // Where switches trim, trims say when to adapt, and delay alone must not.
  config.qa_threshold = trimming ? Time::never() : config.target_delay * 4;
  config.adjust_bytes_threshold = 8 * config.full_packet;
  config.adjust_period = base_rtt;
  return config;
}

Config nscc_defaults(Rate line_rate) {
  return {.make_controller = make_nscc, .gives_window = true, .needs_acks = true, .line_rate = line_rate};
}

Config nscc_with(const NsccConfig& parameters) {
  Config config = nscc_defaults(Rate());
  config.nscc = parameters;
  return config;
}

Nscc::Nscc(const NsccConfig& config, Time now)
    : config_(&config),
      window_(config.max_window),
      max_window_(config.max_window),
      base_rtt_(config.base_rtt),
      last_adjust_(now),
      last_decrease_(now) {}

void Nscc::set_window(double window) {
  window_ = std::max(config_->full_packet, std::min(window, max_window_));
}

void Nscc::on_rtt(Time rtt) {
  if (rtt >= base_rtt_ || !config_->learns_base_rtt) return;
  base_rtt_ = rtt;
  max_window_ = config_->max_window * ratio(rtt, config_->base_rtt);
}

void Nscc::on_ack(Time now, const Ack& ack) {
  const double received = real(ack.received);
  const double target = real(config_->target_delay);
  ignored_ += received;
  received_ += received;
  achieved_ += received;
  apply_penalty(ack);

  // The answer to a probe gives no sample, and nor does a SACK that may be for an earlier transmission.
  double delay = average_delay_;
  if (ack.rtt != Time()) {
    on_rtt(ack.rtt);
    delay = real(ack.rtt - base_rtt_);
    // A long delay without a mark is one unlucky path rather than the state of all.
    average_in(!ack.marked && delay > target ? 0.25 * real(base_rtt_) : delay);
  }
  if (quick_adapt(now, ack.marked, delay > real(config_->qa_threshold), ack.in_flight)) return;

  if (ack.marked) {
    // Below the target, another path is the remedy.
    if (delay >= target) decrease(now);
  } else if (ack.penalty == 0) {
    if (delay >= target) {
      pending_increase_ += config_->fair_increase * received;
    } else if (!fast_increase(received, delay)) {
      pending_increase_ += config_->alpha * received * (target - delay);
    }
  }
  adjust_window(now);
}

void Nscc::on_trim(Time now, std::int64_t size, std::int64_t in_flight) {
  average_in(real(config_->base_rtt));
  ignored_ += real(size);
  qa_triggered_ = true;
  if (!quick_adapt(now, true, true, in_flight)) set_window(window_ - real(size));
}

void Nscc::on_loss(Time /*now*/, std::int64_t size) {
  ignored_ += real(size);
  set_window(window_ - real(size));
}

void Nscc::apply_penalty(const Ack& ack) {
  if (ack.penalty > 0) {
    if (saved_window_ == 0) saved_window_ = window_;
    set_window(std::min(window_, real(ack.in_flight)) - real(ack.received) * ack.penalty / 128);
  } else if (ack.restore_window && saved_window_ != 0) {
    set_window(saved_window_);
    saved_window_ = 0;
  }
}

void Nscc::average_in(double delay) { average_delay_ += kAverageWeight * (delay - average_delay_); }

// Sets the window to what the last period delivered. True if it did, or if the signal stems from before it
// did.
bool Nscc::quick_adapt(Time now, bool marked, bool urgent, std::int64_t in_flight) {
  if (!config_->quick_adapt) return false;
  bool acted = marked && ignored_ < to_ignore_;
  if (!acted && now >= qa_end_) {
    acted =
        qa_end_ != Time() && (qa_triggered_ || urgent) && achieved_ < max_window_ / (1U << config_->qa_gate);
    if (acted) {
      set_window(achieved_);
      to_ignore_ = real(in_flight);
      ignored_ = 0;
      qa_triggered_ = false;
    }
    achieved_ = 0;
    qa_end_ = now + base_rtt_ + config_->target_delay;
  }
  if (acted) pending_increase_ = received_ = 0;
  return acted;
}

bool Nscc::fast_increase(double received, double delay) {
  undelayed_ = delay < real(kNoDelay) ? undelayed_ + received : 0;
  fast_mode_ = delay < real(kNoDelay) && (fast_mode_ || undelayed_ > window_);
  if (fast_mode_) set_window(window_ + received * config_->fast_increase_scale);
  return fast_mode_;
}

void Nscc::decrease(Time now) {
  fast_mode_ = false;
  undelayed_ = 0;
  const double excess = average_delay_ - real(config_->target_delay);
  if (excess <= 0 || now - last_decrease_ <= base_rtt_) return;
  set_window(window_ * std::max(1 - config_->gamma * excess / average_delay_, config_->max_md_jump));
  last_decrease_ = now;
}

void Nscc::adjust_window(Time now) {
  const bool period_over = now - last_adjust_ >= config_->adjust_period;
  if (!period_over && received_ <= config_->adjust_bytes_threshold) return;
  set_window(window_ + pending_increase_ / window_ + (period_over ? config_->eta : 0));
  if (period_over) last_adjust_ = now;
  pending_increase_ = received_ = 0;
}

}  // namespace weft::congestion
