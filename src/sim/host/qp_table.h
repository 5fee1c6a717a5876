// The QPs of one NIC, by slot. An all-to-all gives a NIC a thousand, of which a few are at work at one time.
//
// So only those have their whole state in memory. An idle QP is parked: it differs from another idle one in a
// few words, and only those are kept. Every bit comes back, so parking changes no result.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "core/containers/ring.h"

namespace weft::sim {

// A Qp moves as plain bytes, so it must hold no pointer into itself, as a std::map or a std::string would.
// Its may_be_parked() is false while something else points to it, or if it will soon be needed again. Its
// shrink() frees what an idle one does not need.
template <class Qp>
class QpTable {
 public:
  static constexpr std::uint32_t kFewEnough = 16;  // to stay whole

  explicit QpTable(std::uint32_t slots) : slots_(slots) {}
  QpTable(QpTable&&) noexcept = default;
  QpTable& operator=(QpTable&&) = delete;
  ~QpTable() {
    for (const Slot slot : slots_) {
      if (is_parked(slot)) {
        Image image = unpack(slot);
        std::destroy_at(image.qp());
        delete[] packed(slot);
      } else {
        delete std::bit_cast<Qp*>(slot);
      }
    }
  }

  std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }

  // Null if there is none, or it is parked.
  Qp* if_whole(std::uint32_t slot) const {
    return is_parked(slots_[slot]) ? nullptr : std::bit_cast<Qp*>(slots_[slot]);
  }
  // Null if there is none. This and add() may park others.
  Qp* find(std::uint32_t slot) {
    if (is_parked(slots_[slot])) [[unlikely]] {
      unpark(slot);
    }
    return std::bit_cast<Qp*>(slots_[slot]);
  }
  Qp& add(std::uint32_t slot, std::unique_ptr<Qp> qp) {
    make_room_for(slot);
    slots_[slot] = std::bit_cast<Slot>(qp.release());
    return *if_whole(slot);
  }

  // Calls look(const Qp&) if there is one, and leaves it parked if it is.
  void inspect(std::uint32_t slot, const auto& look) const {
    if (is_parked(slots_[slot])) {
      Image image = unpack(slots_[slot]);
      look(std::as_const(*image.qp()));
    } else if (const Qp* qp = if_whole(slot)) {
      look(*qp);
    }
  }

 private:
  using Word = std::uint64_t;
  // Null, a Qp, or one more than the address of a parked one: a bitmap of the words that differ, and those.
  using Slot = std::uintptr_t;
  static constexpr std::size_t kWords = sizeof(Qp) / sizeof(Word);
  static constexpr std::size_t kBitmapWords = (kWords + 63) / 64;
  static_assert(alignof(Qp) == alignof(Word));

  struct Image {
    alignas(Qp) std::array<std::byte, sizeof(Qp)> bytes;

    Qp* qp() { return std::launder(reinterpret_cast<Qp*>(bytes.data())); }
  };
  struct Parking {
    Ring<std::uint32_t> whole;    // slots, oldest first
    std::unique_ptr<Image> like;  // the first that was parked
  };

  static bool is_parked(Slot slot) { return slot % 2 == 1; }
  static Word* packed(Slot slot) { return std::bit_cast<Word*>(slot - 1); }
  static Word word_of(const void* object, std::size_t index) {
    Word word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(object) + index * sizeof word, sizeof word);
    return word;
  }

  // Looking at two for each that comes lets their number fall again.
  void make_room_for(std::uint32_t slot) {
    if (slots_.size() <= kFewEnough) return;
    if (!parking_) parking_ = std::make_unique<Parking>();
    Ring<std::uint32_t>& whole = parking_->whole;
    for (int tried = 0; tried < 2 && whole.size() >= kFewEnough; ++tried) {
      const std::uint32_t oldest = whole.front();
      whole.pop_front();
      if_whole(oldest)->may_be_parked() ? park(oldest) : whole.push_back(oldest);
    }
    whole.push_back(slot);
  }

  void park(std::uint32_t slot) {
    if_whole(slot)->shrink();
    void* const qp = if_whole(slot);
    if (!parking_->like) {
      parking_->like = std::make_unique<Image>();
      std::memcpy(parking_->like->bytes.data(), qp, sizeof(Qp));
    }
    const void* const like = parking_->like->bytes.data();
    std::array<Word, kBitmapWords + kWords> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::size_t count = kBitmapWords;
    for (std::size_t group = 0; group < kBitmapWords; ++group) {
      Word bitmap = 0;
      for (std::size_t index = group * 64; index < std::min(kWords, group * 64 + 64); ++index) {
        const Word word = word_of(qp, index);
        const Word differs = word != word_of(like, index) ? 1 : 0;
        words[count] = word;
        count += differs;
        bitmap |= differs << index % 64;
      }
      words[group] = bitmap;
    }
    auto* const kept = new Word[count];
    std::copy_n(words.begin(), count, kept);
    // What it owns has moved with its bytes.
    ::operator delete(qp);
    slots_[slot] = std::bit_cast<Slot>(kept) + 1;
  }

  Image unpack(Slot slot) const {
    Image image = *parking_->like;
    const Word* const bitmap = packed(slot);
    const Word* next = bitmap + kBitmapWords;
    for (std::size_t group = 0; group < kBitmapWords; ++group) {
      for (Word left = bitmap[group]; left != 0; left &= left - 1) {
        const std::size_t index = group * 64 + static_cast<std::size_t>(std::countr_zero(left));
        std::memcpy(&image.bytes[index * sizeof(Word)], next++, sizeof(Word));
      }
    }
    return image;
  }

  [[gnu::noinline]] void unpark(std::uint32_t slot) {
    make_room_for(slot);
    const Image image = unpack(slots_[slot]);
    void* const qp = std::memcpy(::operator new(sizeof(Qp)), image.bytes.data(), sizeof(Qp));
    delete[] packed(std::exchange(slots_[slot], std::bit_cast<Slot>(qp)));
  }

  std::vector<Slot> slots_;
  std::unique_ptr<Parking> parking_;  // made on first use
};

}  // namespace weft::sim
