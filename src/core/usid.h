// SRv6 micro-segments (RFC 9800, format F3216): a 32-bit locator block followed by 16-bit uSIDs.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace weft {

enum class Usid : std::uint16_t { kNone = 0 };

// The locator block of every Weft fabric, fd00:5eed::/32.
inline constexpr std::uint32_t kUsidBlock = 0xfd005eed;

// The uSIDs that a packet has yet to visit. An IPv6 address holds six; an SRH carries any beyond them.
class UsidList {
 public:
  static constexpr unsigned kCapacity = 8;
  static constexpr unsigned kInAddress = 6;

  constexpr Usid front() const { return static_cast<Usid>(words_[0]); }
  // The front in the lower half, and the next in the upper.
  constexpr std::uint32_t first_two() const { return static_cast<std::uint32_t>(words_[0]); }
  constexpr Usid at(unsigned position) const {
    return static_cast<Usid>(words_[position / 4] >> (position % 4 * 16));
  }
  constexpr unsigned size() const {
    unsigned count = 0;
    while (count < kCapacity && at(count) != Usid::kNone) ++count;
    return count;
  }

  // What a switch does: drops the first uSID and fills up with zeros.
  // It is one store, since the copy of the packet that follows would have to wait for two to complete.
  void shift() {
    static_assert(std::endian::native == std::endian::little);
    using Lanes [[gnu::vector_size(16)]] = std::uint16_t;
    Lanes lanes;
    std::memcpy(&lanes, words_.data(), sizeof lanes);
    lanes = __builtin_shufflevector(lanes, Lanes{}, 1, 2, 3, 4, 5, 6, 7, 8);
    std::memcpy(words_.data(), &lanes, sizeof lanes);
  }

  // A list is built by addition. No uSID may overflow into its neighbour.
  constexpr void add(unsigned position, std::uint32_t amount) {
    words_[position / 4] += std::uint64_t{amount} << (position % 4 * 16);
  }
  constexpr void add(const UsidList& step, std::uint32_t times) {
    words_[0] += step.words_[0] * times;
    words_[1] += step.words_[1] * times;
  }

  constexpr bool operator==(const UsidList&) const = default;

 private:
  std::array<std::uint64_t, 2> words_{};
};

}  // namespace weft
