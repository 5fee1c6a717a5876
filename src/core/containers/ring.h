// A queue with random access that grows with its contents and, unlike std::deque, allocates nothing at first.
// The first `kInline` items, a power of two or none, lie in the object itself.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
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

  void push_back(const T item) { append() = item; }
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
  static constexpr std::size_t kItemSize =
      sizeof(T);  // NOLINT(bugprone-sizeof-expression): it may be a pointer
  static constexpr std::uint32_t kFirstCapacity = kItemSize > 32 ? 2 : 4;
  static constexpr bool kIsOverAligned = alignof(T) > alignof(std::max_align_t);
  // Room for items is not initialised, and they move as plain bytes.
  static_assert(std::is_trivially_copyable_v<T>);

  struct Free {
    void operator()(T* first) const {
      auto* const items = static_cast<void*>(first);
      kIsOverAligned ? ::operator delete(items, std::align_val_t{alignof(T)}) : ::operator delete(items);
    }
  };
  struct None {};

  static auto* items(auto& self) {
    if constexpr (kInline == 0) {
      return self.items_.get();
    } else {
      return self.items_ ? self.items_.get() : self.inline_.data();
    }
  }

  [[gnu::noinline]] void grow(std::uint32_t capacity) {
    const std::size_t bytes = capacity * kItemSize;
    std::unique_ptr<T, Free> larger(static_cast<T*>(
        kIsOverAligned ? ::operator new(bytes, std::align_val_t{alignof(T)}) : ::operator new(bytes)));
    if (size_ > 0) {
      const std::uint32_t to_the_end = std::min(size_, mask_ + 1 - (head_ & mask_));
      std::copy_n(&front(), to_the_end, larger.get());
      std::copy_n(items(*this), size_ - to_the_end, larger.get() + to_the_end);
    }
    items_ = std::move(larger);
    mask_ = capacity - 1;
    head_ = 0;
  }

  std::unique_ptr<T, Free> items_;
  std::uint32_t mask_ = kInline - 1;  // the capacity, a power of two or zero, less one
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
  [[no_unique_address]] std::conditional_t<kInline == 0, None, std::array<T, kInline>> inline_{};
};

}  // namespace weft
