// Gives consecutive numbers to the few keys that occur of many that could, at the cost of two array reads.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft::fabric::scheduled {

class SparseIndex {
 public:
  // A new key gets the number of keys before it.
  std::uint32_t number_of(std::uint32_t key) {
    Recent& recent = recent_[key % recent_.size()];
    if (recent.key != key) recent = {key, look_up(key)};
    return recent.number;
  }

 private:
  struct Recent {
    std::uint32_t key = ~std::uint32_t{0};
    std::uint32_t number = 0;
  };

  std::uint32_t look_up(std::uint32_t key) {
    const std::uint32_t page = key / kPageSize;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (!pages_[page]) pages_[page] = std::make_unique<Page>();
    std::uint32_t& entry = (*pages_[page])[key % kPageSize];
    if (entry == 0) entry = ++count_;
    return entry - 1;
  }

  static constexpr std::uint32_t kPageSize = 256;
  using Page = std::array<std::uint32_t, kPageSize>;

  std::vector<std::unique_ptr<Page>> pages_;
  std::uint32_t count_ = 0;
  std::array<Recent, 2> recent_;  // a NIC mostly has one key for data, and the next for control
};

}  // namespace weft::fabric::scheduled
