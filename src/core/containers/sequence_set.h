// The sequence numbers that have arrived: everything below the first gap, and a bitmap of those above it.
// The bitmap is circular. It lies in the object itself until the disorder outgrows two words.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>

#include "core/psn.h"

namespace weft {

class SequenceSet {
 public:
  explicit SequenceSet(Sequence first) : first_missing_(first) {}

  Sequence first_missing() const { return first_missing_; }
  // How many members lie above the first gap.
  std::uint32_t held() const { return held_; }

  bool contains(Sequence sequence) const {
    return sequence < first_missing_ || (held_word(sequence >> 6) & bit_of(sequence)) != 0;
  }

  // Bit i tells whether base + i is a member.
  std::uint64_t bits_from(Sequence base) const {
    const Sequence below_gap = first_missing_ - base;
    if (below_gap >= 64) return ~std::uint64_t{0};
    std::uint64_t bits = below_gap > 0 ? bit_of(below_gap) - 1 : 0;
    if (held_ == 0) return bits;
    bits |= held_word(base >> 6) >> (base & 63);
    return bits | held_word((base >> 6) + 1) << 1 << (63 - (base & 63));
  }

  // The first number from `from` on that is not a member.
  Sequence next_missing(Sequence from) const {
    if (from <= first_missing_) return first_missing_;
    for (;; from += 64) {
      if (const int run = std::countr_one(bits_from(from)); run < 64) return from + run;
    }
  }

  // False if it was a member already.
  bool insert(Sequence sequence) {
    if (contains(sequence)) return false;
    insert_new(sequence);
    return true;
  }
  // For one that is not a member.
  void insert_new(Sequence sequence) {
    if (sequence != first_missing_) {
      room_for(sequence >> 6) |= bit_of(sequence);
      ++held_;
      return;
    }
    ++first_missing_;
    if (held_ != 0) close_gap();
  }

  // Inserts base + i for each set bit i.
  void insert_bits(Sequence base, std::uint64_t bits) {
    for (std::uint64_t fresh = bits & ~bits_from(base); fresh != 0; fresh &= fresh - 1)
      insert_new(base + std::countr_zero(fresh));
  }

  void insert_below(Sequence end) {
    while (first_missing_ < end && held_ != 0) insert_new(first_missing_);
    first_missing_ = std::max(first_missing_, end);
  }

  // Gives the bitmap's memory back, if there is no gap.
  void shrink() {
    if (held_ != 0) return;
    far_.reset();
    mask_ = kNearWords - 1;
  }

 private:
  static constexpr std::uint32_t kNearWords = 2;
  using Words = std::uint64_t[];  // NOLINT(modernize-avoid-c-arrays)

  static std::uint64_t bit_of(Sequence sequence) { return std::uint64_t{1} << (sequence & 63); }

  bool has_word(std::int64_t number) const {
    return static_cast<std::uint64_t>(number - (first_missing_ >> 6)) <= mask_;
  }
  std::uint64_t& word(std::int64_t number) { return (far_ ? far_.get() : near_.data())[number & mask_]; }
  // Only the members above the gap have bits.
  std::uint64_t held_word(std::int64_t number) const {
    return has_word(number) ? (far_ ? far_.get() : near_.data())[number & mask_] : 0;
  }
  std::uint64_t& room_for(std::int64_t number) {
    if (!has_word(number)) [[unlikely]] {
      grow(number);
    }
    return word(number);
  }

  [[gnu::noinline]] void grow(std::int64_t last) {
    const std::int64_t first = first_missing_ >> 6;
    const std::uint32_t count = std::bit_ceil(static_cast<std::uint32_t>(last - first + 1));
    auto larger = std::make_unique<Words>(count);
    for (std::int64_t number = first; has_word(number); ++number)
      larger[static_cast<std::uint32_t>(number) % count] = word(number);
    far_ = std::move(larger);
    near_ = {};
    mask_ = count - 1;
  }

  // Takes the members that follow the gap in a row out of the bitmap.
  void close_gap() {
    do {
      std::uint64_t& bits = word(first_missing_ >> 6);
      const std::uint64_t lowest = bit_of(first_missing_);
      if ((bits & lowest) == 0) return;
      const int run = std::countr_one(bits >> (first_missing_ & 63));
      bits &= bits + lowest;  // the carry clears the run
      held_ -= static_cast<std::uint32_t>(run);
      first_missing_ += run;
    } while ((first_missing_ & 63) == 0);
  }

  Sequence first_missing_;
  std::uint32_t held_ = 0;
  std::uint32_t mask_ = kNearWords - 1;  // the number of words, a power of two, less one
  std::array<std::uint64_t, kNearWords> near_{};
  std::unique_ptr<Words> far_;  // takes the place of near_
};

}  // namespace weft
