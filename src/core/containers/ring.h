// A queue with random access that grows with its contents and, unlike std::deque, allocates nothing at first.
// The first `kInline` items, a power of two or none, lie in the object itself.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace weft {

template <class T, std::uint32_t kInline = 0>
class Ring {
 public:
  bool empty() const { return size_ == 0; }
  std::uint32_t size() const { return size_; }

  T& operator[](std::uint32_t index) { return items(*this)[(head_ + index) & mask_]; }
  const T& operator[](std::uint32_t index) const { return items(*this)[(head_ + index) & mask_]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }

  void push_back(T item) { append() = std::move(item); }
  // Room for one more, which the caller fills in.
  T& append() {
    if (size_ == mask_ + 1) [[unlikely]] {
      grow(size_ == 0 ? kFirstCapacity : size_ * 2);
    }
    return (*this)[size_++];
  }
  void pop_front(std::uint32_t count = 1) {
    head_ += count;
    size_ -= count;
  }
  void reserve(std::uint32_t count) {
    if (count > mask_ + 1) grow(std::bit_ceil(count));
  }
  // Empties the ring and gives its memory back.
  void release() { *this = Ring(); }

 private:
  static constexpr std::uint32_t kFirstCapacity = sizeof(T) > 32 ? 2 : 4;
  // A vector would make each of a QP's many rings two thirds larger.
  using Items = T[];  // NOLINT(modernize-avoid-c-arrays)

  struct None {};

  static auto* items(auto& self) {
    if constexpr (kInline == 0) {
      return self.items_.get();
    } else {
      return self.items_ ? self.items_.get() : self.inline_.data();
    }
  }

  [[gnu::noinline]] void grow(std::uint32_t capacity) {
    auto larger = std::make_unique_for_overwrite<Items>(capacity);
    for (std::uint32_t index = 0; index < size_; ++index) larger[index] = std::move((*this)[index]);
    items_ = std::move(larger);
    mask_ = capacity - 1;
    head_ = 0;
  }

  std::unique_ptr<Items> items_;
  std::uint32_t mask_ = kInline - 1;  // the capacity, a power of two or zero, less one
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
  [[no_unique_address]] std::conditional_t<kInline == 0, None, std::array<T, kInline>> inline_{};
};

}  // namespace weft
