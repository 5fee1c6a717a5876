// One deadline for each of a fixed number of things, with the earliest always at hand (a tournament tree).
// Of equal deadlines, the lowest index wins.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "core/units.h"

namespace weft {

class Deadlines {
 public:
  explicit Deadlines(std::uint32_t count) : leaves_(std::bit_ceil(count)), tree_(std::size_t{leaves_} * 2) {}

  Time earliest() const { return tree_[1].time; }
  std::uint32_t earliest_index() const { return tree_[1].index; }

  void set(std::uint32_t index, Time time) {
    std::uint32_t node = leaves_ + index;
    if (tree_[node].time == time) return;
    tree_[node] = {time, index};
    for (node /= 2; node != 0; node /= 2) {
      const Entry* children = &tree_[std::size_t{node} * 2];
      tree_[node] = children[children[1].time < children[0].time ? 1 : 0];
    }
  }

  // As set(), but it never makes a deadline later. That is cheaper, since it can stop at the first match that
  // the new deadline loses.
  void bring_forward(std::uint32_t index, Time time) {
    std::uint32_t node = leaves_ + index;
    if (tree_[node].time <= time) return;
    do {
      tree_[node] = {time, index};
      node /= 2;
    } while (node != 0 &&
             (time < tree_[node].time || (time == tree_[node].time && index < tree_[node].index)));
  }

 private:
  struct Entry {
    Time time = Time::never();
    std::uint32_t index = 0;
  };

  std::uint32_t leaves_;
  std::vector<Entry> tree_;
};

}  // namespace weft
