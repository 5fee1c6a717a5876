// Most of a large run's state is out of the cache by the time that it is needed again. Asking for all of an
// object at once lets the misses overlap.
#pragma once

#include <cstddef>
#include <span>

namespace weft {

inline constexpr std::size_t kCacheLine = 64;

inline void prefetch_bytes(const void* first, std::size_t size) {
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < size; offset += kCacheLine)
    __builtin_prefetch(static_cast<const std::byte*>(first) + offset);
}

template <class T>
void prefetch(const T* object) {
  const auto* const bytes = reinterpret_cast<const std::byte*>(object);
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < sizeof(T); offset += kCacheLine) __builtin_prefetch(bytes + offset);
  // Unless it begins a line, it may reach into one more.
  if constexpr (alignof(T) < kCacheLine && sizeof(T) > alignof(T)) __builtin_prefetch(bytes + sizeof(T) - 1);
}

template <class Range>
void prefetch_all(const Range& objects) {
  const std::span all(objects);
  prefetch_bytes(all.data(), all.size_bytes());
}

}  // namespace weft
