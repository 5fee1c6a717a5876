// Union-find over the numbers below a count.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace weft {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parent_(count) { std::iota(parent_.begin(), parent_.end(), 0U); }

  void join(std::uint32_t one, std::uint32_t other) {
    const std::uint32_t a = lowest_with(one);
    const std::uint32_t b = lowest_with(other);
    parent_[std::max(a, b)] = std::min(a, b);
  }

  // The lowest number in the same set as `member`, which serves as the name of the set.
  std::uint32_t lowest_with(std::uint32_t member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }

 private:
  std::vector<std::uint32_t> parent_;
};

}  // namespace weft
