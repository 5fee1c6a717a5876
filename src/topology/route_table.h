// A switch's IP routes: for each destination, the ports that lie on a shortest path to it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/ids.h"

namespace weft::topology {

class RouteTable {
 public:
  RouteTable() = default;
  // Routes are added for consecutive blocks of `block_size` addresses, from `first` on.
  RouteTable(NicAddress first, std::uint32_t block_size) : first_(first), block_size_(block_size) {}

  void add_block(std::span<const std::uint16_t> ports) { blocks_.push_back(store(ports)); }
  void set_default(std::span<const std::uint16_t> ports) { default_ = store(ports); }

  // Empty if there is no route.
  std::span<const std::uint16_t> next_hops(NicAddress destination) const {
    const std::uint32_t block = block_of(destination);
    const Group group = block < blocks_.size() ? blocks_[block] : default_;
    return {ports_.data() + group.offset, group.count};
  }
  // In a Clos, whether the way to `destination` leads upwards.
  bool uses_default(NicAddress destination) const { return block_of(destination) >= blocks_.size(); }

 private:
  struct Group {
    std::uint32_t offset = 0;
    std::uint32_t count = 0;
  };

  // An address below the first wraps round to a block far beyond the last.
  std::uint32_t block_of(NicAddress destination) const {
    return (index_of(destination) - index_of(first_)) / block_size_;
  }

  Group store(std::span<const std::uint16_t> ports) {
    const Group group{static_cast<std::uint32_t>(ports_.size()), static_cast<std::uint32_t>(ports.size())};
    ports_.insert(ports_.end(), ports.begin(), ports.end());
    return group;
  }

  NicAddress first_{};
  std::uint32_t block_size_ = 1;
  std::vector<Group> blocks_;
  Group default_;
  std::vector<std::uint16_t> ports_;
};

}  // namespace weft::topology
