// When a data packet left its NIC. It serves only to measure latency, and no device acts on it.
//
// It is the top 40 bits of the first word of every transport's body, so it wraps after 18 minutes.
#pragma once

#include <cstdint>

#include "core/packet.h"
#include "core/units.h"

namespace weft {

inline constexpr Time kStampTick = Time::ps(1024);
// The bits of that word that are left to the transport.
inline constexpr unsigned kBitsBelowStamp = 24;
inline constexpr std::uint64_t kMaskBelowStamp = (std::uint64_t{1} << kBitsBelowStamp) - 1;

constexpr std::uint64_t send_stamp(Time now) {
  return static_cast<std::uint64_t>(now.in_ps()) / kStampTick.in_ps() << kBitsBelowStamp;
}

// For a packet that has arrived, in kStampTick.
inline std::uint64_t ticks_under_way(const Packet& packet) {
  const std::uint64_t arrival =
      static_cast<std::uint64_t>(packet.arrival.in_ps()) * ((kMaskBelowStamp + 1) / kStampTick.in_ps());
  return ((arrival | kMaskBelowStamp) - packet.body[0]) >> kBitsBelowStamp;
}

}  // namespace weft
