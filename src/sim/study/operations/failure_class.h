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

// What the failure of one link or switch cost in its samples.
struct FailureCost {
  std::string element;
  Time stall;           // for which the job stands still; before a restart, until a connection gives up
  double slowdown = 1;  // of its steps, until the repair
  bool restarts = false;
  bool settled = true;  // false if a longer sample may find another slowdown
};

struct FailureClass {
  enum class Kind : std::uint8_t { kLinkFlap, kLinkFailure, kSwitchFailure };

  Kind kind{};
  std::uint32_t tier = 0;      // of a switch, or of a link's upper end
  std::uint64_t elements = 0;  // that the job's traffic can use
  double per_year = 0;         // for each
  Time lasts;
  std::vector<FailureCost> costs;
};

constexpr std::string_view name_of(FailureClass::Kind kind) {
  return std::to_array<std::string_view>({"link-flap", "link-failure", "switch-failure"}).at(index_of(kind));
}

}  // namespace weft::study
