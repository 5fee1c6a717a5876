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

#include "core/ids.h"
#include "core/prefetch.h"
#include "core/units.h"

namespace weft::sim {

// A NIC with no more slots than this parks nothing.
inline constexpr std::uint32_t kFewQps = 64;

// QPs of one use resemble each other most.
enum class QpUse : std::uint8_t { kPayload, kSignals };

// A Qp moves as plain bytes, so it must hold no pointer into itself, as a std::map or a std::string would.
template <class Qp>
class QpTable {
 public:
  explicit QpTable(std::uint32_t slots) : slots_(slots) {}
  QpTable(QpTable&&) noexcept = default;
  QpTable& operator=(QpTable&&) = delete;
  ~QpTable() {
    for (std::uint32_t slot = 0; slot < size(); ++slot) {
      prefetch_ahead_of(slot);
      if (is_parked(slot)) {
        Image image;
        std::destroy_at(unpack(slot, image));
        delete[] packed(slot);
      } else if (Qp* const qp = if_whole(slot)) {
        std::destroy_at(qp);
        delete reinterpret_cast<Image*>(qp);
      }
    }
  }

  std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }
  bool parks() const { return size() > kFewQps; }
  bool is_parked(std::uint32_t slot) const { return slots_[slot] % 2 == 1; }

  // Null if there is none, or it is parked.
  Qp* if_whole(std::uint32_t slot) const {
    return is_parked(slot) ? nullptr : std::bit_cast<Qp*>(slots_[slot]);
  }

  // For an empty slot. make() returns the Qp.
  Qp& add(std::uint32_t slot, const auto& make) {
    std::unique_ptr<Image> image = take_image();
    Qp* const qp = new (image->bytes.data()) Qp(make());
    slots_[slot] = std::bit_cast<Slot>(image.release());
    return *qp;
  }

  // Nothing else may point to the QP.
  [[gnu::noinline]] void park(std::uint32_t slot, QpUse use) {
    std::unique_ptr<Image> image(std::bit_cast<Image*>(std::exchange(slots_[slot], 0)));
    if (!parking_) parking_ = std::make_unique<Parking>();
    std::unique_ptr<Image>& like = parking_->like[index_of(use)];
    if (!like) like = std::make_unique<Image>(*image);
    const Bitmap bitmap = differences(*image, *like);
    std::array<Word, kBitmapWords + kWords> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::memcpy(words.data(), &bitmap, sizeof bitmap);
    Word* next = &words[kBitmapWords];
    for_each_offset(bitmap,
                    [&](std::size_t offset) { std::memcpy(next++, &image->bytes[offset], sizeof(Word)); });
    auto* const kept = new Word[static_cast<std::size_t>(next - words.data())];
    std::copy(words.data(), next, kept);
    slots_[slot] = std::bit_cast<Slot>(kept) + Slot{index_of(use)} * 2 + 1;
    if (parking_->spares.size() < kMostSpares) parking_->spares.push_back(std::move(image));
  }

  [[gnu::noinline]] Qp& unpark(std::uint32_t slot) {
    std::unique_ptr<Image> image = take_image();
    Qp* const qp = unpack(slot, *image);
    delete[] packed(slot);
    slots_[slot] = std::bit_cast<Slot>(image.release());
    return *qp;
  }

  // Calls look(const Qp&) if there is one, and leaves it parked if it is.
  void inspect(std::uint32_t slot, const auto& look) const {
    prefetch_ahead_of(slot);
    if (is_parked(slot)) {
      Image image;
      look(std::as_const(*unpack(slot, image)));
    } else if (const Qp* qp = if_whole(slot)) {
      look(*qp);
    }
  }

  void prefetch_slot(std::uint32_t slot) const { prefetch(&slots_[slot]); }
  void prefetch_qp(std::uint32_t slot) const {
    if (is_parked(slot)) return prefetch_bytes(packed(slot), sizeof(Qp) / 4);
    if (const Qp* qp = if_whole(slot)) prefetch(qp);
  }

 private:
  using Word = std::uint32_t;
  // Null, a Qp, or a parked one: a bitmap of the words that differ, and those. The lowest bit says that it is
  // parked, and the next its QpUse.
  using Slot = std::uintptr_t;
  static constexpr std::size_t kWords = sizeof(Qp) / sizeof(Word);
  using Bitmap = std::array<std::uint64_t, divide_up<std::size_t>(kWords, 64)>;
  static constexpr std::size_t kBitmapWords = sizeof(Bitmap) / sizeof(Word);
  static constexpr std::size_t kMostSpares = 2;

  struct Image {
    alignas(Qp) std::array<std::byte, sizeof(Qp)> bytes;
  };
  struct Parking {
    std::array<std::unique_ptr<Image>, 2> like;  // by QpUse: the first that was parked
    std::vector<std::unique_ptr<Image>> spares;
  };

  // Word by word into bytes, which the compiler does with vectors, and then eight of those into bits at once.
  static Bitmap differences(const Image& one, const Image& other) {
    std::array<std::uint8_t, sizeof(Bitmap) * 8> differs{};
    for (std::size_t index = 0; index < kWords; ++index) {
      std::array<Word, 2> pair{};
      std::memcpy(&pair[0], &one.bytes[index * sizeof(Word)], sizeof(Word));
      std::memcpy(&pair[1], &other.bytes[index * sizeof(Word)], sizeof(Word));
      differs[index] = pair[0] != pair[1] ? 1 : 0;
    }
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t kGathersLowBits = 0x0102040810204080;
    Bitmap bitmap{};
    for (std::size_t first = 0; first < kWords; first += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &differs[first], sizeof eight);
      bitmap[first / 64] |= eight * kGathersLowBits >> 56 << first % 64;
    }
    return bitmap;
  }

  static void for_each_offset(const Bitmap& bitmap, const auto& visit) {
    for (std::size_t group = 0; group < bitmap.size(); ++group) {
      for (std::uint64_t left = bitmap[group]; left != 0; left &= left - 1)
        visit((group * 64 + static_cast<std::size_t>(std::countr_zero(left))) * sizeof(Word));
    }
  }

  Word* packed(std::uint32_t slot) const { return std::bit_cast<Word*>(slots_[slot] / 4 * 4); }

  Qp* unpack(std::uint32_t slot, Image& into) const {
    into = *parking_->like[slots_[slot] / 2 % 2];
    Bitmap bitmap{};
    std::memcpy(&bitmap, packed(slot), sizeof bitmap);
    const Word* next = packed(slot) + kBitmapWords;
    for_each_offset(bitmap,
                    [&](std::size_t offset) { std::memcpy(&into.bytes[offset], next++, sizeof(Word)); });
    return std::launder(reinterpret_cast<Qp*>(into.bytes.data()));
  }

  std::unique_ptr<Image> take_image() {
    if (!parking_ || parking_->spares.empty()) return std::make_unique_for_overwrite<Image>();
    std::unique_ptr<Image> image = std::move(parking_->spares.back());
    parking_->spares.pop_back();
    return image;
  }

  // For those who go through all slots in turn.
  void prefetch_ahead_of(std::uint32_t slot) const {
    constexpr std::uint32_t kAhead = 4;
    if (slot + kAhead < size()) prefetch_qp(slot + kAhead);
  }

  std::vector<Slot> slots_;
  std::unique_ptr<Parking> parking_;  // made on first use
};

}  // namespace weft::sim
