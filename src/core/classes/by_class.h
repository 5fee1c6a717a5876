// One T for each class of traffic. Where only the default class is used, it costs one pointer more than a T.
#pragma once

#include <array>
#include <memory>

#include "core/classes/turns.h"

namespace weft {

template <class T>
class ByClass {
 public:
  T& operator[](ClassId id) {
    if (id == kDefaultClass) [[likely]] {
      return first_;
    }
    return other(id);
  }
  // As a copy, since the class may not have been used.
  T find(ClassId id) const {
    if (id == kDefaultClass) return first_;
    return others_ ? (*others_)[index_of(id) - 1U] : T();
  }
  const T& of_default() const { return first_; }
  // Whether any class but the default one has been asked for.
  bool has_others() const { return others_ != nullptr; }

  // For a T that is a queue.
  ClassMask backlogged() const {
    ClassMask mask = first_.empty() ? 0 : class_bit(kDefaultClass);
    for (std::uint8_t index = 1; others_ && index < kMaxClasses; ++index) {
      if (!(*others_)[index - 1U].empty()) mask |= class_bit(ClassId{index});
    }
    return mask;
  }
  bool empty() const { return first_.empty() && (!others_ || backlogged() == 0); }

 private:
  using Others = std::array<T, kMaxClasses - 1>;

  [[gnu::noinline]] T& other(ClassId id) {
    if (!others_) others_ = std::make_unique<Others>();
    return (*others_)[index_of(id) - 1U];
  }

  T first_;
  std::unique_ptr<Others> others_;
};

}  // namespace weft
