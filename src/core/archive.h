// Values to bytes and back, between processes of one build of the program. The bytes are not a file format.
//
// A value is trivially copyable and holds no pointer, or is a standard container, or lists its members in
// `static void members(auto& self, auto& archive)`.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/error.h"

namespace weft {

using Buffer = std::vector<std::byte>;

class Packer {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (pack(values), ...);
  }
  void append(std::span<const std::byte> bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  std::size_t size() const { return bytes_.size(); }
  Buffer take() { return std::exchange(bytes_, {}); }

 private:
  template <class T>
  void pack(const T& value) {
    if constexpr (requires { typename T::first_type; }) {
      (*this)(value.first, value.second);
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      append(std::as_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.begin(); }) {
      pack(value.size());
      for (const auto& element : value) pack(element);
    } else {
      T::members(value, *this);
    }
  }

  Buffer bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (unpack(values), ...);
  }
  template <class T>
  T next() {
    T value{};
    unpack(value);
    return value;
  }

  bool done() const { return rest_.empty(); }

 private:
  template <class T>
  void unpack(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      ensure(sizeof value <= rest_.size(), "what is unpacked was packed");
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_ = rest_.subspan(sizeof value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto left = next<std::size_t>(); left > 0; --left) unpack(value[next<typename T::key_type>()]);
    } else if constexpr (requires { value.begin(); }) {
      for (auto left = next<std::size_t>(); left > 0; --left)
        value.insert(value.end(), next<typename T::value_type>());
    } else {
      T::members(value, *this);
    }
  }

  std::span<const std::byte> rest_;
};

}  // namespace weft
