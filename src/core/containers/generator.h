// A sequence that a coroutine produces as it is read, with co_yield.
#pragma once

#include <coroutine>
#include <memory>
#include <utility>

#include "core/prefetch.h"

namespace weft {

template <class T>
class Generator {
 public:
  struct Promise {
    const T* value = nullptr;

    Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() const { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    std::suspend_always yield_value(const T& next) {
      value = std::addressof(next);
      return {};
    }
    void return_void() { value = nullptr; }
    [[noreturn]] void unhandled_exception() const { throw; }
  };
  using promise_type = Promise;

  Generator(Generator&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Generator& operator=(Generator&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Generator() {
    if (handle_) handle_.destroy();
  }

  // Null at the end. The value lasts until the next call.
  const T* next() {
    if (handle_.done()) return nullptr;
    handle_.resume();
    return handle_.promise().value;
  }

  void prefetch_state() const {
    constexpr std::size_t kUsualFrame = 4 * kCacheLine;
    prefetch_bytes(handle_.address(), kUsualFrame);
  }

 private:
  using Handle = std::coroutine_handle<Promise>;

  explicit Generator(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace weft
