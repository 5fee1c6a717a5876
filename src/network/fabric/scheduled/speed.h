// How much of its rate a link, or the slowest link of a way, has left.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "network/fabric/faults/link_condition.h"

namespace weft::fabric::scheduled {

// In parts of kFullSpeed. Zero is for what carries nothing.
using Speed = std::uint16_t;
inline constexpr Speed kFullSpeed = 0xFFFF;

// Of a link that works.
inline Speed speed_of(const LinkState& state, Rate full) {
  if (!state.rate || *state.rate >= full) return kFullSpeed;
  return std::max<Speed>(static_cast<Speed>(state.rate->in_gbps() / full.in_gbps() * kFullSpeed), 1);
}

// A fault at time zero has always been there, so even a silent one is known.
inline Speed speed_at_start(const LinkCondition& condition, Rate full) {
  const LinkState state = condition.at(Time());
  return state.dead ? Speed{0} : speed_of(state, full);
}

// A device's speeds towards a block of consecutive edges: as many as one message holds.
inline constexpr std::uint32_t kEdgesPerBlock = 12;
using Speeds = std::array<Speed, kEdgesPerBlock>;
inline constexpr Speeds kFullSpeeds = [] {
  Speeds speeds{};
  speeds.fill(kFullSpeed);
  return speeds;
}();

}  // namespace weft::fabric::scheduled
