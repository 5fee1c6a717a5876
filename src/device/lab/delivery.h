// A host's port, and a frame that the fabric hands to one.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::lab {

// The position of a host in Plan::hosts.
enum class HostIndex : std::uint32_t {};

struct HostPort {
  HostIndex host{};
  PortIndex port = 0;
};

struct Delivery {
  HostPort to;
  Time due;
  std::vector<std::uint8_t> frame;
};

}  // namespace weft::lab
