// The 16-bit timestamps of requests, and what their answers carry back (MRC sections 6.2.2.3 and 7.5.5.8).
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/units.h"
#include "network/wire/transport.h"

namespace weft::net {

inline constexpr Time kTimestampUnit = Time::ns(128);
inline constexpr Time kTimestampSpan = kTimestampUnit * 0x10000;

inline wire::Timestamp timestamp_at(Time now) {
  return {.tx_timestamp = static_cast<std::uint16_t>(now / kTimestampUnit), .ftype = 1};
}

// The request's own stamp, made later by the service time; or for a request without one, the service time.
inline std::uint16_t answer_to(const wire::Timestamp& stamp, Time service) {
  const std::int64_t units = std::min<std::int64_t>(service / kTimestampUnit, 0xFFFF);
  return static_cast<std::uint16_t>(stamp.tx_timestamp + (stamp.tsr ? 0 : units));
}

}  // namespace weft::net
