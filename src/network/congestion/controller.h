// Congestion control: the one interface that every transport drives, and the controllers by name.
//
// A controller belongs to one QP. The transport tells it what was sent and what became of it, and the
// controller gives a window, a rate or both. Every call has the time, which never goes back. A controller has
// no timers: it catches up with the time that has passed when it is next called.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "core/hop_telemetry.h"
#include "core/units.h"
#include "network/congestion/config.h"

namespace weft::congestion {

// What an ACK or a SACK tells the sender. Sizes are nominal bytes: payload and kNominalOverhead.
struct Ack {
  std::int64_t received = 0;   // newly
  std::int64_t in_flight = 0;  // with `received` taken off
  Time rtt;                    // zero without a valid sample
  bool marked = false;         // by ECN
  std::uint8_t penalty = 0;    // by which the receiver asks for a smaller window, in 128ths of `received`
  bool restore_window = false;
  std::span<const HopTelemetry> telemetry;  // empty unless the switches on the path report any
};

// Override what the algorithm needs, and say so in its Config.
class Controller {
 public:
  virtual ~Controller() = default;

  // With Config::gives_window: the nominal bytes that may be in flight.
  virtual double window() const { return std::numeric_limits<double>::infinity(); }

  // With Config::gives_rate: how long the packet takes at the permitted rate, or zero if only the link limits
  // the QP.
  virtual Time on_send(Time /*now*/, std::uint32_t /*wire_bytes*/) { return {}; }
  // With Config::gives_rate, for reports.
  virtual Rate rate(Time /*now*/) const { return {}; }

  virtual void on_ack(Time /*now*/, const Ack& /*ack*/) {}
  // A round trip that a NACK has shown.
  virtual void on_rtt(Time /*rtt*/) {}
  // A switch cut a packet of this nominal size to its headers.
  virtual void on_trim(Time /*now*/, std::int64_t /*size*/, std::int64_t /*in_flight*/) {}
  // So many nominal bytes are taken to be lost.
  virtual void on_loss(Time /*now*/, std::int64_t /*size*/) {}

  // With Config::needs_cnps. MRC has no CNPs, so there a marked SACK or a trim counts as one.
  virtual void on_cnp(Time /*now*/) {}
};

using ControllerDefaults = Config(Rate line_rate);

struct ControllerType {
  std::string_view name;  // as transport.congestion_control takes it
  ControllerDefaults* defaults;
};

inline constexpr std::string_view kNscc = "nscc";
inline constexpr std::string_view kNsccWithRccc = "nscc+rccc";
inline constexpr std::string_view kDcqcn = "dcqcn";
inline constexpr std::string_view kNone = "none";

std::span<const ControllerType> controller_types();

// Throws an InputError if no controller has that name.
Config default_config(std::string_view controller, Rate line_rate);

}  // namespace weft::congestion
