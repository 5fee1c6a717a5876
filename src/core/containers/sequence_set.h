// The sequence numbers that have arrived: everything below the first gap, and a bitmap of those above it.
// The bitmap grows with the disorder, and is empty while there is no gap.
#pragma once

#include <bit>
#include <cstdint>

#include "core/containers/ring.h"
#include "core/psn.h"

namespace weft {

class SequenceSet {
 public:
  explicit SequenceSet(Sequence first) : first_missing_(first) {}

  Sequence first_missing() const { return first_missing_; }
  // How many members lie above the first gap.
  std::uint32_t held() const { return held_; }

  bool contains(Sequence sequence) const { return ((word(sequence >> 6) >> (sequence & 63)) & 1) != 0; }

  // Bit i tells whether base + i is a member.
  std::uint64_t bits_from(Sequence base) const {
    const auto offset = static_cast<unsigned>(base & 63);
    const std::uint64_t low = word(base >> 6) >> offset;
    return offset == 0 ? low : low | (word((base >> 6) + 1) << (64 - offset));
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
    if (sequence == first_missing_ && held_ == 0) {
      ++first_missing_;
      return true;
    }
    if (contains(sequence)) return false;
    stored_word(sequence >> 6) |= std::uint64_t{1} << (sequence & 63);
    ++held_;
    if (sequence == first_missing_) close_gap();
    return true;
  }

  // Inserts base + i for each set bit i.
  void insert_bits(Sequence base, std::uint64_t bits) {
    for (std::uint64_t fresh = bits & ~bits_from(base); fresh != 0; fresh &= fresh - 1) {
      insert(base + std::countr_zero(fresh));
    }
  }

  void insert_below(Sequence end) {
    while (first_missing_ < end && held_ != 0) insert(first_missing_);
    if (first_missing_ < end) first_missing_ = end;
  }

  // Gives the bitmap's memory back, if there is no gap.
  void shrink() {
    if (held_ == 0) words_.release();
  }

 private:
  std::uint64_t word(std::int64_t number) const {
    const std::int64_t index = number - (first_missing_ >> 6);
    if (index < 0) return ~std::uint64_t{0};
    if (index < words_.size()) return words_[static_cast<std::uint32_t>(index)];
    return index == 0 ? (std::uint64_t{1} << (first_missing_ & 63)) - 1 : 0;
  }

  std::uint64_t& stored_word(std::int64_t number) {
    const auto index = static_cast<std::uint32_t>(number - (first_missing_ >> 6));
    while (words_.size() <= index) words_.push_back(word((first_missing_ >> 6) + words_.size()));
    return words_[index];
  }

  void close_gap() {
    Sequence end = first_missing_ & ~Sequence{63};
    for (; !words_.empty() && words_.front() == ~std::uint64_t{0}; end += 64) words_.pop_front();
    if (!words_.empty()) end += std::countr_one(words_.front());
    held_ -= static_cast<std::uint32_t>(end - first_missing_);
    first_missing_ = end;
    if (held_ == 0) words_.pop_front(words_.size());
  }

  Sequence first_missing_;
  std::uint32_t held_ = 0;
  Ring<std::uint64_t> words_;  // the first holds first_missing_, with the bits below it set
};

}  // namespace weft
