// NSCC, the network-signal congestion control of UEC 1.0 section 3.6.13, as MRC section 8 adopts it.
// One window covers all paths. Sizes are nominal bytes, and times inside the formulas are picoseconds.
#pragma once

#include <cstdint>

#include "core/units.h"
#include "network/congestion/controller.h"

namespace weft::congestion {

// Config::nscc is left for the caller to fill in, since it depends on the round trip.
ControllerDefaults nscc_defaults;
// The same, filled in.
Config nscc_with(const NsccConfig& parameters);

class Nscc final : public Controller {
 public:
  Nscc(const NsccConfig& config, Time now);

  double window() const override { return window_; }

  void on_ack(Time now, const Ack& ack) override;
  void on_rtt(Time rtt) override;
  void on_trim(Time now, std::int64_t size, std::int64_t in_flight) override;
  void on_loss(Time now, std::int64_t size) override;

 private:
  void apply_penalty(const Ack& ack);
  void average_in(double delay);
  bool quick_adapt(Time now, bool marked, bool urgent, std::int64_t in_flight);
  bool fast_increase(double received, double delay);
  void decrease(Time now);
  void adjust_window(Time now);
  void set_window(double window);

  const NsccConfig* config_;
  double window_;
  double max_window_;
  double saved_window_ = 0;
  double average_delay_ = 0;
  double pending_increase_ = 0;  // the specification's inc_bytes
  double received_ = 0;          // since the window was last adjusted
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

}  // namespace weft::congestion
