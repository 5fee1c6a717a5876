// Packet sequence numbers: 24 bits on the wire, wrapping around.
#pragma once

#include <cstdint>

namespace weft {

class Psn {
 public:
  static constexpr std::uint32_t kMask = 0xFFFFFF;

  constexpr Psn() = default;
  constexpr explicit Psn(std::uint32_t value) : value_(value & kMask) {}

  constexpr std::uint32_t value() const { return value_; }
  constexpr bool operator==(const Psn&) const = default;

  friend constexpr Psn operator+(Psn psn, std::int64_t steps) {
    return Psn(psn.value_ + static_cast<std::uint32_t>(steps));
  }
  // The signed distance the short way round, from -2^23 to 2^23 - 1.
  friend constexpr std::int32_t operator-(Psn a, Psn b) {
    return static_cast<std::int32_t>((a.value_ - b.value_) << 8) >> 8;
  }

 private:
  std::uint32_t value_ = 0;
};

// A PSN that does not wrap, for use inside an endpoint. Its low 24 bits are the PSN.
using Sequence = std::int64_t;

constexpr Psn psn_of(Sequence sequence) { return Psn(static_cast<std::uint32_t>(sequence)); }

// The sequence number with this PSN that lies closest to `near`.
constexpr Sequence unwrap(Psn psn, Sequence near) { return near + (psn - psn_of(near)); }

}  // namespace weft
