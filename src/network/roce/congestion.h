// Congestion control: the interface, the parameters, and the controllers by name.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/units.h"

namespace weft::roce {

// The rate limiter of one QP. A QP runs at line rate until its first CNP, and only then gets one.
// It has no deadlines: each call first replays the timers that expired up to and including `now`.
class Controller {
 public:
  virtual ~Controller() = default;

  virtual void handle_cnp(Time now) = 0;
  // Returns the packet's duration at the permitted rate, or zero if only the link limits the QP.
  virtual Time handle_sent(Time now, std::uint32_t wire_bytes) = 0;
  virtual Rate rate(Time now) const = 0;
};

// Periods, sizes and the two limits of the rate must be above zero.
struct DcqcnConfig {
  double g = 1.0 / 256;  // the weight of one period in alpha
  Time alpha_period;
  Time decrease_period;  // the least time between cuts; not in the published variant
  Time increase_period;
  Bytes byte_counter;                     // only in the published variant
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

struct CongestionConfig {
  // The controller keeps a reference to the configuration. Null means no congestion control.
  std::unique_ptr<Controller> (*make_controller)(const CongestionConfig&) = nullptr;
  Rate line_rate;
  Time cnp_interval;  // the least time between a QP's CNPs
  DcqcnConfig dcqcn;
  EcnThresholds ecn;  // for switch ports of `line_rate`, if it expects any; the NIC does not read them

  bool is_dcqcn() const { return dcqcn.alpha_period != Time(); }
};

using ControllerDefaults = CongestionConfig(Rate line_rate);

struct ControllerType {
  std::string_view name;
  ControllerDefaults* defaults;
};

inline constexpr std::string_view kDefaultController = "dcqcn";

std::span<const ControllerType> controller_types();

// Throws an InputError if no controller has that name.
CongestionConfig default_congestion(std::string_view controller, Rate line_rate);

}  // namespace weft::roce
