// A switch's IP routes: for each destination, the ports that lie on a shortest path to it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/ids.h"

namespace weft::topology {

class RouteTable {
 public:
  // Ports that the table holds once, however many blocks use them.
  struct Group {
    std::uint32_t offset = 0;
    std::uint32_t count = 0;
  };

  RouteTable() = default;
  // Routes are added for consecutive blocks of `block_size` addresses, from `first` on.
  RouteTable(NicAddress first, std::uint32_t block_size) : first_(first), block_size_(block_size) {}

  Group store(std::span<const std::uint16_t> ports) {
    const Group group{static_cast<std::uint32_t>(ports_.size()), static_cast<std::uint32_t>(ports.size())};
    ports_.insert(ports_.end(), ports.begin(), ports.end());
    return group;
  }
  void add_block(Group group) { blocks_.push_back(group); }
  void add_block(std::span<const std::uint16_t> ports) { add_block(store(ports)); }
  void set_default(std::span<const std::uint16_t> ports) { default_ = store(ports); }
  // Replaces the routes to the addresses from `first` to before `end`, which lie above earlier exceptions.
  void add_exception(NicAddress first, NicAddress end, std::span<const std::uint16_t> ports) {
    exceptions_.push_back({first, end, store(ports)});
  }

  // Empty if there is no route.
  std::span<const std::uint16_t> next_hops(NicAddress destination) const {
    const Group group = group_of(destination);
    return {ports_.data() + group.offset, group.count};
  }
  // In a Clos, whether the way to `destination` leads upwards.
  bool uses_default(NicAddress destination) const { return block_of(destination) >= blocks_.size(); }

 private:
  struct Exception {
    NicAddress first{};
    NicAddress end{};
    Group group;
  };

  // An address below the first wraps round to a block far beyond the last.
  std::uint32_t block_of(NicAddress destination) const {
    return (index_of(destination) - index_of(first_)) / block_size_;
  }

  Group group_of(NicAddress destination) const {
    if (!exceptions_.empty()) [[unlikely]] {
      const auto next = std::ranges::upper_bound(exceptions_, destination, {}, &Exception::end);
      if (next != exceptions_.end() && next->first <= destination) return next->group;
    }
    const std::uint32_t block = block_of(destination);
    return block < blocks_.size() ? blocks_[block] : default_;
  }

  NicAddress first_{};
  std::uint32_t block_size_ = 1;
  std::vector<Group> blocks_;
  Group default_;
  std::vector<Exception> exceptions_;
  std::vector<std::uint16_t> ports_;
};

}  // namespace weft::topology
