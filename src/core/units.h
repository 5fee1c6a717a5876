// Time, size and rate as distinct integer types, so that units cannot be mixed up and sums are exact.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>

namespace weft {

// The arithmetic that every quantity shares. `Self` keeps one kind from being added to another.
template <class Self>
class Quantity {
 public:
  friend constexpr Self operator+(Self a, Self b) { return of(a.count_ + b.count_); }
  friend constexpr Self operator-(Self a, Self b) { return of(a.count_ - b.count_); }
  friend constexpr Self operator*(Self a, std::int64_t factor) { return of(a.count_ * factor); }
  friend constexpr Self operator/(Self a, std::int64_t divisor) { return of(a.count_ / divisor); }
  friend constexpr std::int64_t operator/(Self a, Self b) { return a.count_ / b.count_; }
  friend constexpr Self operator%(Self a, Self b) { return of(a.count_ % b.count_); }
  friend constexpr Self& operator+=(Self& a, Self b) { return a = a + b; }
  friend constexpr Self& operator-=(Self& a, Self b) { return a = a - b; }
  friend constexpr bool operator==(Self a, Self b) { return a.count_ == b.count_; }
  friend constexpr bool operator<(Self a, Self b) { return a.count_ < b.count_; }
  friend constexpr bool operator>(Self a, Self b) { return a.count_ > b.count_; }
  friend constexpr bool operator<=(Self a, Self b) { return a.count_ <= b.count_; }
  friend constexpr bool operator>=(Self a, Self b) { return a.count_ >= b.count_; }

  // a / b without rounding.
  friend constexpr double ratio(Self a, Self b) {
    return static_cast<double>(a.count_) / static_cast<double>(b.count_);
  }
  // Rounds towards zero.
  constexpr Self scaled(double factor) const {
    return of(static_cast<std::int64_t>(static_cast<double>(count_) * factor));
  }

 private:
  friend Self;
  constexpr Quantity() = default;

  static constexpr Self of(std::int64_t count) {
    Self quantity;
    quantity.count_ = count;
    return quantity;
  }

  std::int64_t count_ = 0;
};

// An instant or a duration, in picoseconds.
class Time : public Quantity<Time> {
 public:
  constexpr Time() = default;
  static constexpr Time ps(std::int64_t count) { return of(count); }
  static constexpr Time ns(std::int64_t count) { return of(count * 1'000); }
  static constexpr Time us(std::int64_t count) { return of(count * 1'000'000); }
  static constexpr Time ms(std::int64_t count) { return of(count * 1'000'000'000); }
  static constexpr Time seconds(std::int64_t count) { return of(count * 1'000'000'000'000); }
  // Later than any event (26 days), with room above it so that adding a delay cannot overflow.
  static constexpr Time never() { return of(std::numeric_limits<std::int64_t>::max() / 4); }

  constexpr std::int64_t in_ps() const { return count_; }
  constexpr double in_us() const { return static_cast<double>(count_) / 1e6; }
  constexpr double in_seconds() const { return static_cast<double>(count_) / 1e12; }
};

class Bytes : public Quantity<Bytes> {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::int64_t count) { count_ = count; }
  static constexpr Bytes kib(std::int64_t count) { return of(count << 10); }
  static constexpr Bytes mib(std::int64_t count) { return of(count << 20); }
  static constexpr Bytes gib(std::int64_t count) { return of(count << 30); }

  constexpr std::int64_t count() const { return count_; }
  constexpr double real() const { return static_cast<double>(count_); }
};

// Bits per second.
class Rate : public Quantity<Rate> {
 public:
  constexpr Rate() = default;
  static constexpr Rate bps(std::int64_t count) { return of(count); }
  static constexpr Rate mbps(std::int64_t count) { return of(count * 1'000'000); }
  static constexpr Rate gbps(std::int64_t count) { return of(count * 1'000'000'000); }

  constexpr std::int64_t in_bps() const { return count_; }
  constexpr double in_gbps() const { return static_cast<double>(count_) / 1e9; }

  // Rounded down, and Time::never() if it would be later.
  constexpr Time time_for(Bytes size) const {
    // A division of 64 bits is several times quicker.
    if (size.count() >= 0 && size <= Bytes::mib(1) && count_ >= 4)
      return Time::ps(size.count() * kBitPicoseconds / count_);
    const Wide time = Wide{size.count()} * kBitPicoseconds / count_;
    return time < Time::never().in_ps() ? Time::ps(static_cast<std::int64_t>(time)) : Time::never();
  }
  constexpr Bytes bytes_in(Time span) const {
    return Bytes(static_cast<std::int64_t>(Wide{span.in_ps()} * count_ / kBitPicoseconds));
  }

 private:
  __extension__ using Wide = __int128;
  static constexpr std::int64_t kBitPicoseconds = 8'000'000'000'000;
};

// Rate::time_for without its division, for packets. It rounds up, so that no link beats its rate.
class Serializer {
 public:
  constexpr Serializer() = default;
  constexpr explicit Serializer(Rate rate) : per_byte_((kScaledBitPicoseconds - 1) / rate.in_bps() + 1) {}

  constexpr Time time_for(std::uint32_t bytes) const {
    return Time::ps((per_byte_ * bytes + (1 << kFractionBits) - 1) >> kFractionBits);
  }

 private:
  static constexpr int kFractionBits = 16;
  static constexpr std::int64_t kScaledBitPicoseconds = std::int64_t{8'000'000'000'000} << kFractionBits;
  std::int64_t per_byte_ = 0;
};

template <class Integer>
constexpr Integer divide_up(Integer dividend, Integer divisor) {
  return (dividend + divisor - 1) / divisor;
}

}  // namespace weft
