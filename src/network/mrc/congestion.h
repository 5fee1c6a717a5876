// Congestion control: the interface, and the controllers by name.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/units.h"

namespace weft::mrc {

struct NsccConfig;

// The window of one QP, over all its paths. Sizes are nominal bytes.
class Controller {
 public:
  struct Feedback {
    std::int64_t received = 0;   // newly
    std::int64_t in_flight = 0;  // with `received` taken off
    Time rtt;                    // zero without a valid sample
    bool marked = false;
    std::uint8_t penalty = 0;
    bool restore_window = false;
  };

  virtual ~Controller() = default;

  virtual double window() const = 0;

  virtual void on_sack(Time now, const Feedback& feedback) = 0;
  // For a NACK with a valid sample.
  virtual void on_rtt(Time rtt) = 0;
  virtual void on_trim(Time now, std::int64_t size, std::int64_t in_flight) = 0;
  virtual void on_loss(std::int64_t size) = 0;
};

// NSCC's parameters also tell any other controller the base round trip, the target delay and the limits of
// the window. They outlive the controller.
using ControllerMaker = std::unique_ptr<Controller>(const NsccConfig& config, Time now);

struct ControllerType {
  std::string_view name;
  ControllerMaker* make;
};

std::span<const ControllerType> controller_types();

// Null if no controller has that name.
ControllerMaker* find_controller(std::string_view name);

}  // namespace weft::mrc
