// One deadline for each of a fixed number of things, with the earliest always at hand (a tournament tree).
// Of equal deadlines, the lowest index wins.
#pragma once

#include <algorithm>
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
    Entry winner{time, index};
    for (; node != 1; node /= 2) {
      tree_[node] = winner;
      // Written without a branch, which would be wrong half the time. The left one, which is even, wins a
      // tie.
      const Entry rival = tree_[node ^ 1];
      const bool loses = rival.time < winner.time + Time::ps(node & 1);
      winner.index ^= (winner.index ^ rival.index) & (0U - static_cast<std::uint32_t>(loses));
      winner.time = std::min(winner.time, rival.time);
    }
    tree_[1] = winner;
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
