// A kind of failure in one tier, how often it comes, and what it costs one job.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::study {

// What the failure of one element cost in its samples, if it lasts.
struct FailureCost {
  std::string element;
  Time stall;           // for which the job stands still; before a restart, until it is given up
  double slowdown = 1;  // of its steps, until the repair
  bool restarts = false;
  bool settled = true;  // false if a longer sample may find another slowdown
  Time unnoticed;       // before a restart: the part of `stall` until the job first needs the element
  std::uint32_t servers_cut_off = 0;
};

struct FailureClass {
  enum class Kind : std::uint8_t {
    kLinkFlap,
    kLinkFailure,
    kSwitchFailure,
    kNicFailure,
    kGpuFailure,
    kServerFailure
  };

  Kind kind{};
  std::uint32_t tier = 0;      // of a switch, or of a link's upper end
  bool at_nic = false;         // the elements are NICs' modules, each with the links of all planes
  std::uint64_t elements = 0;  // that the job can use
  double per_year = 0;         // for each
  double seconds = 0;          // for which one lasts, in the median
  double spread = 0;           // the standard deviation of the logarithm of that
  double outwait = 0;          // the share of an outage by which the retry that gets through comes later
  std::vector<FailureCost> costs;

  bool is_of_network() const { return kind <= Kind::kSwitchFailure; }
};

constexpr std::string_view name_of(FailureClass::Kind kind) {
  return std::to_array<std::string_view>(
             {"link-flap", "link-failure", "switch-failure", "nic-failure", "gpu-failure", "server-failure"})
      .at(index_of(kind));
}

}  // namespace weft::study
