// Big-endian bit fields. A header is laid out once, as a function of an `io` object, and the objects here
// turn that one layout into its size, its reader and its writer:
//
//   io.header(4);                         // a header of 4 bytes follows the one before
//   io.field(kAt<8, 24>, "msn", ack.msn);  // 24 bits, from bit 8 of it; bit 0 is the top of byte 0
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/psn.h"

namespace weft::wire {

using ByteView = std::span<const std::uint8_t>;
using ByteBuffer = std::span<std::uint8_t>;

template <unsigned Offset, unsigned Width>
struct BitRange {
  static constexpr unsigned kFirstByte = Offset / 8;
  static constexpr unsigned kEndByte = (Offset + Width + 7) / 8;
  static constexpr unsigned kShift = kEndByte * 8 - Offset - Width;
  static constexpr std::uint64_t kMask = ~std::uint64_t{0} >> (64 - Width);
  static_assert(kEndByte - kFirstByte <= 8);

  std::uint64_t load(const std::uint8_t* header) const { return (load_bytes(header) >> kShift) & kMask; }

  void store(std::uint8_t* header, std::uint64_t value) const {
    std::uint64_t bits = (load_bytes(header) & ~(kMask << kShift)) | ((value & kMask) << kShift);
    for (unsigned byte = kEndByte; byte-- > kFirstByte; bits >>= 8) {
      header[byte] = static_cast<std::uint8_t>(bits);
    }
  }

 private:
  static std::uint64_t load_bytes(const std::uint8_t* header) {
    std::uint64_t bits = 0;
    for (unsigned byte = kFirstByte; byte < kEndByte; ++byte) bits = (bits << 8) | header[byte];
    return bits;
  }
};

template <unsigned Offset, unsigned Width>
inline constexpr BitRange<Offset, Width> kAt{};

template <class Value>
constexpr std::uint64_t to_bits(Value value) {
  if constexpr (std::is_same_v<Value, Psn>) {
    return value.value();
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

// Walks a layout without touching any bytes.
class FieldCursor {
 public:
  void header(std::size_t size) {
    start_ = end_;
    end_ += size;
  }
  void field(auto /*range*/, std::string_view /*name*/, const auto& /*value*/) {}

  std::size_t start() const { return start_; }
  std::size_t end() const { return end_; }

 private:
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

// Leaves the fields that lie beyond its bytes as they are, so that it can read a trimmed packet.
class FieldReader : public FieldCursor {
 public:
  explicit FieldReader(ByteView bytes) : bytes_(bytes) {}

  template <class Range, class Value>
  void field(Range range, std::string_view /*name*/, Value& value) {
    if (start() + Range::kEndByte > bytes_.size()) return;
    const std::uint64_t bits = range.load(bytes_.data() + start());
    if constexpr (std::is_same_v<Value, Psn>) {
      value = Psn(static_cast<std::uint32_t>(bits));
    } else {
      value = static_cast<Value>(bits);
    }
  }

 private:
  ByteView bytes_;
};

// The caller has made sure of the room. Bits that no field names are zero.
class FieldWriter : public FieldCursor {
 public:
  explicit FieldWriter(ByteBuffer bytes) : bytes_(bytes) {}

  void header(std::size_t size) {
    FieldCursor::header(size);
    std::fill_n(bytes_.data() + start(), size, 0);
  }
  void field(auto range, std::string_view /*name*/, const auto& value) {
    range.store(bytes_.data() + start(), to_bits(value));
  }

 private:
  ByteBuffer bytes_;
};

}  // namespace weft::wire
