// Srv6Router in half the instructions, for the usual table, in which each run's uSIDs are consecutive.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/packet.h"
#include "network/topology/srv6_table.h"

namespace weft::fabric {

class DenseSrv6Router {
 public:
  static bool suits(const topology::Srv6Table& table) {
    return std::ranges::all_of(table.runs, [](const auto& run) { return run.stride == 1; });
  }

  explicit DenseSrv6Router(const topology::Srv6Table& table)
      : own_(index_of(table.own.value_or(Usid::kNone))),
        own_mask_(table.own ? 0xFFFF : 0),
        shift_(table.own ? 16 : 0) {
    const bool in_order = table.runs[0].first <= table.runs[1].first;
    for (std::size_t index = 0; index < table.runs.size(); ++index) {
      const topology::Srv6Table::Run& run = table.runs[in_order ? index : 1 - index];
      first_[index] = index_of(run.first);
      count_[index] = run.count;
      first_port_[index] = run.first_port;
    }
  }

  PortIndex route(Packet& packet) const {
    const std::uint32_t two = packet.usids.first_two();
    packet.usids.shift();
    const std::uint32_t next = (two >> shift_) & 0xFFFF;
    const std::size_t run = next >= first_[1] ? 1 : 0;
    const std::uint32_t number = next - first_[run];
    if ((two & own_mask_) != own_ || number >= count_[run]) return kNoRoute;
    return first_port_[run] + number;
  }

 private:
  std::uint32_t own_;
  std::uint32_t own_mask_;
  std::uint32_t shift_;  // to the uSID that names the port
  // By run, the one with the lower uSIDs first.
  std::array<std::uint32_t, 2> first_{};
  std::array<std::uint32_t, 2> count_{};
  std::array<PortIndex, 2> first_port_{};
};

}  // namespace weft::fabric
