// Which controller a QP has, what its transport must do for it, and its parameters.
#pragma once

#include <cstdint>

#include "core/units.h"

namespace weft::congestion {

class ControllerBox;

// What a window counts for a packet beyond its payload, whatever the encapsulation (MRC section 8).
inline constexpr std::uint32_t kNominalOverhead = 84;

// NSCC's parameters. They also give any other controller with a window its target delay and its limits.
// Sizes are nominal bytes.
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

// Periods, sizes and the two limits of the rate must be above zero.
struct DcqcnConfig {
  double g = 1.0 / 256;  // the weight of one period in alpha
  Time alpha_period;
  Time decrease_period;  // the least time between cuts; not in the published variant
  Time increase_period;
  Bytes byte_counter;
  std::uint32_t fast_recovery_steps = 0;  // F
  Rate additive_step;                     // R_AI
  Rate hyper_step;                        // R_HAI
  Rate min_rate;
};

// The marking that a controller expects of a switch port.
struct EcnThresholds {
  Bytes kmin;
  Bytes kmax;
  double pmax = 0;
  bool on_arrival = false;
};

// RCCC's parameters, in nominal bytes.
struct CreditConfig {
  std::int64_t window = 0;      // what a sender begins with, and the most that it holds
  std::int64_t packet = 0;      // a full one
  Rate rate;                    // at which a NIC grants
  bool follows_fabric = false;  // it grants less while links before the last one are congested
};

struct Config {
  // Null means no congestion control. The Config must outlive the controller.
  ControllerBox (*make_controller)(const Config& config, Time now) = nullptr;

  // A QP pays only for what is set here.
  bool gives_window = false;
  bool gives_rate = false;
  bool needs_acks = false;  // and losses. Without this a RoCE QP gets its controller only at its first CNP
  bool needs_cnps = false;
  bool needs_every_ack = false;  // one for each packet
  bool needs_telemetry = false;
  bool needs_credits = false;  // from the receiver, whether or not there is a controller too

  Rate line_rate;
  Time base_rtt;                // the unloaded round trip of a full packet over the longest path
  Time cnp_interval;            // the least time between a QP's CNPs
  std::uint32_t switches = 0;   // on the longest path
  double window_in_bdps = 1.5;  // the usual largest window
  double utilisation = 1;       // of a link, that it aims for
  CreditConfig credits;
  NsccConfig nscc;  // filled in for every controller that gives a window
  DcqcnConfig dcqcn;
  EcnThresholds ecn;  // for switch ports of `line_rate`, if it expects any; the NIC does not read them

  bool is_dcqcn() const { return dcqcn.alpha_period != Time(); }
};

}  // namespace weft::congestion
