// Entropy values: the number in each MRC packet that picks its plane and its path.
#pragma once

#include <cstdint>

namespace weft {

inline constexpr std::uint32_t kMaxPlanes = 8;

// Bit p stands for plane p, which is also port p of a NIC.
using PlaneMask = std::uint32_t;

constexpr PlaneMask plane_bit(std::uint32_t plane) { return PlaneMask{1} << plane; }
constexpr PlaneMask first_planes(std::uint32_t count) { return plane_bit(count) - 1; }

class Ev {
 public:
  static constexpr std::uint32_t kMaxPaths = 0x10000 / kMaxPlanes;

  constexpr Ev() = default;
  constexpr Ev(std::uint32_t plane, std::uint32_t path)
      : bits_(static_cast<std::uint16_t>(path * kMaxPlanes + plane)) {}
  static constexpr Ev from_bits(std::uint16_t bits) { return {bits % kMaxPlanes, bits / kMaxPlanes}; }

  constexpr std::uint32_t plane() const { return bits_ % kMaxPlanes; }
  constexpr std::uint32_t path() const { return bits_ / kMaxPlanes; }
  constexpr std::uint16_t bits() const { return bits_; }
  constexpr auto operator<=>(const Ev&) const = default;

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace weft
