// NSCC, the network-signal congestion control of UEC 1.0 section 3.6.13, as MRC section 8 adopts it.
// One window covers all paths. Sizes are nominal bytes, and times inside the formulas are picoseconds.
#pragma once

#include <cstdint>

#include "core/units.h"
#include "network/mrc/congestion.h"

namespace weft::mrc {

struct NsccConfig {
  // The specification's defaults for a link. `max_window` and `target_delay` follow from `base_rtt` if zero.
  static NsccConfig derive(Rate link_rate, Time base_rtt, Bytes mtu, bool trimming, Time target_delay = {},
                           Bytes max_window = {});

  Time base_rtt;
  Time target_delay;
  double max_window = 0;
  double full_packet = 0;  // the smallest window
  double alpha = 0;
  double fair_increase = 0;
  double eta = 0;
  double fast_increase_scale = 0;
  double gamma = 0.8;
  double max_md_jump = 0.5;
  bool quick_adapt = true;
  // Off where the window must also cover the time for which a host in software does not run.
  bool learns_base_rtt = true;
  std::uint32_t qa_gate = 3;
  Time qa_threshold;
  double adjust_bytes_threshold = 0;
  Time adjust_period;
};

ControllerMaker make_nscc;

class Nscc final : public Controller {
 public:
  Nscc(const NsccConfig& config, Time now);

  double window() const override { return window_; }

  void on_sack(Time now, const Feedback& feedback) override;
  void on_rtt(Time rtt) override;
  void on_trim(Time now, std::int64_t size, std::int64_t in_flight) override;
  void on_loss(std::int64_t size) override;

 private:
  void apply_penalty(const Feedback& feedback);
  void average_in(double delay);
  bool quick_adapt(Time now, bool marked, bool urgent, std::int64_t in_flight);
  bool fast_increase(double received, double delay);
  void decrease(Time now);
  void settle(Time now);
  void set_window(double window);

  const NsccConfig* config_;
  double window_;
  double max_window_;
  double saved_window_ = 0;
  double average_delay_ = 0;
  double pending_increase_ = 0;  // the specification's inc_bytes
  double received_ = 0;          // since the window was last settled
  double achieved_ = 0;          // in this period of quick adapt
  double undelayed_ = 0;         // received in a row with no queueing
  double ignored_ = 0;
  double to_ignore_ = 0;
  Time base_rtt_;
  Time last_adjust_;
  Time last_decrease_;
  Time qa_end_;
  bool fast_mode_ = false;
  bool qa_triggered_ = false;
};

}  // namespace weft::mrc
