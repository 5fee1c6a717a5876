// Random streams that give the same values with every compiler and library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace weft {

// SplitMix64's finaliser: every bit of the input affects every bit of the result.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

constexpr std::uint64_t mix(std::uint64_t key, std::uint64_t value) {
  return mix(key + (value + 1) * kGoldenGamma);
}

// Maps random bits onto [0, bound).
constexpr std::uint32_t bits_below(std::uint64_t bits, std::uint32_t bound) {
  return static_cast<std::uint32_t>(((bits >> 32) * bound) >> 32);
}

// Maps random bits onto [0, 1).
constexpr double bits_to_unit(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

// What a stream is for. Streams of one entity with different purposes are independent.
// The values are part of what a seed means, so add new ones at the end.
enum class Stream : std::uint8_t {
  kWorkload,
  kPlacement,
  kFaultChoice,
  kLink,
  kSwitch,
  kConnection,
  kNic,
  kOperations
};

constexpr std::uint64_t stream_key(std::uint64_t seed, Stream purpose, std::uint64_t entity) {
  return mix(mix(mix(seed), static_cast<std::uint64_t>(purpose)), entity);
}

class Random {
 public:
  constexpr explicit Random(std::uint64_t key) : state_(key) {}
  constexpr Random(std::uint64_t seed, Stream purpose, std::uint64_t entity)
      : state_(stream_key(seed, purpose, entity)) {}

  constexpr std::uint64_t bits() { return mix(state_ += kGoldenGamma); }
  constexpr std::uint32_t below(std::uint32_t bound) { return bits_below(bits(), bound); }
  constexpr double unit() { return bits_to_unit(bits()); }
  constexpr bool chance(double probability) { return unit() < probability; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft
