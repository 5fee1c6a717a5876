// Hosts and the leaves that short cables join them to, run as one unit.
//
// The engine's windows then need be no shorter than the links between racks. Within one of them the hosts and
// the leaves take turns, while their state is in cache. No cable joins two members of one side, so a side can
// run ahead of the other by the delay of the cables that lead to it, and a turn spans both delays.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/unit/unit.h"
#include "sim/engine/inbox_sorter.h"

namespace weft::engine {

class Rack final : public Unit {
 public:
  // The least times from the start of a transmission to its arrival, on the cables of every rack.
  struct Delays {
    Time to_leaf = Time::never();
    Time to_host = Time::never();

    Time turn() const { return to_leaf + to_host; }
    Time longest_window() const { return turn() * (kTurns / 2 - 1); }
  };

  // What a thread needs while it runs a rack.
  class alignas(64) Scratch {
    friend class Rack;

    struct Waiting {
      Packet* packet;
      std::uint32_t earlier;
    };

    std::vector<Waiting> waiting_;      // lists, one for each turn and member
    std::vector<std::uint32_t> lists_;  // their latest entries
    std::vector<std::uint64_t> due_;    // one bit for each turn and member
    std::vector<const Packet*> late_;   // that arrive after the window
    std::vector<InboxEntry> arrivals_;
    InboxSorter sorter_;
  };

  // Packets for any member go to the rack, with the member's number in their `ingress`.
  static constexpr std::uint32_t kMostMembers = 1U << 16;
  static constexpr std::uint32_t kMostPorts = 1U << 16;
  static constexpr std::uint32_t ingress(std::uint32_t member, std::uint32_t port) {
    return member * kMostPorts + port;
  }

  // The first `hosts` members are hosts, and the others leaves. `scratch` has an entry for each thread.
  Rack(UnitId id, std::vector<Unit*> members, std::uint32_t hosts, Delays delays, std::span<Scratch> scratch);

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override;
  void prefetch_state(std::size_t arrivals) const override;

 private:
  class Turns;

  // Of both sides in one window.
  static constexpr std::uint32_t kTurns = 64;

  UnitId id_;
  std::vector<Unit*> members_;
  std::vector<Time> deadlines_;  // by member
  Time earliest_;                // of those
  std::uint32_t hosts_;
  Delays delays_;
  std::span<Scratch> scratch_;
};

}  // namespace weft::engine
