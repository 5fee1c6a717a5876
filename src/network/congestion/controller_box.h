// Holds any controller in place, so that a QP and its controller are one piece of memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include "network/congestion/controller.h"

namespace weft::congestion {

// A controller moves as plain bytes, so it must hold no pointer into itself, as a std::map would. One that
// needs more room than the box has keeps the rest in a std::vector.
class ControllerBox {
 public:
  ControllerBox() = default;
  ControllerBox(ControllerBox&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ControllerBox& operator=(ControllerBox&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~ControllerBox() {
    if (*this) (*this)->~Controller();
  }

  template <class Kind, class... Arguments>
  static ControllerBox of(Arguments&&... arguments) {
    static_assert(sizeof(Kind) <= kRoom && alignof(Kind) <= alignof(ControllerBox));
    ControllerBox box;
    new (box.bytes_.data()) Kind(std::forward<Arguments>(arguments)...);
    return box;
  }

  // A controller begins with the address of its virtual functions, which is never null.
  explicit operator bool() const {
    std::uintptr_t first = 0;
    std::memcpy(&first, bytes_.data(), sizeof first);
    return first != 0;
  }
  Controller* operator->() { return std::launder(reinterpret_cast<Controller*>(bytes_.data())); }
  Controller& operator*() { return *operator->(); }
  const Controller* operator->() const {
    return std::launder(reinterpret_cast<const Controller*>(bytes_.data()));
  }

 private:
  static constexpr std::size_t kRoom = 136;

  alignas(std::uint64_t) std::array<std::byte, kRoom> bytes_{};
};

}  // namespace weft::congestion
