// The members of a communicator, arranged by scale-up domain. Algorithms call a domain a host.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/ids.h"
#include "network/topology/settings.h"
#include "workload/library/collective.h"

namespace weft::workload {

// Hosts are numbered in the order of their first members. A host's seats are in the order of its GPUs, so
// that equal seats of full servers are on one rail.
class Group {
 public:
  struct Seat {
    std::uint32_t host = 0;
    std::uint32_t local = 0;
  };

  // `gpus` are by member.
  Group(std::span<const GpuId> gpus, const topology::ClusterSettings& cluster);

  std::uint32_t size() const { return static_cast<std::uint32_t>(seats_.size()); }
  std::uint32_t hosts() const { return static_cast<std::uint32_t>(first_.size() - 1); }
  std::uint32_t width(std::uint32_t host) const { return first_[host + 1] - first_[host]; }
  std::uint32_t widest() const { return widest_; }
  // Every host has the same number of members.
  bool is_even() const { return std::uint64_t{widest_} * hosts() == size(); }

  Seat seat_of(Member member) const { return seats_[member]; }
  Member at(Seat seat) const { return order_[first_[seat.host] + seat.local]; }
  // Seats counted through, host after host.
  std::uint32_t number_of(Seat seat) const { return first_[seat.host] + seat.local; }
  Seat numbered(std::uint32_t number) const { return seats_[order_[number]]; }

 private:
  std::vector<Seat> seats_;
  std::vector<Member> order_;
  std::vector<std::uint32_t> first_;  // in order_, by host, and then its size
  std::uint32_t widest_ = 0;
};

}  // namespace weft::workload
