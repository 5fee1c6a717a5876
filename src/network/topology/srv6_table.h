// A switch's static SRv6 table, and the forwarding step that uses it (RFC 9800).
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/ids.h"
#include "core/usid.h"

namespace weft::topology {

struct Srv6Table {
  // uSID first + i x stride leads out of port first_port + i, for each i below count.
  struct Run {
    Usid first{};
    std::uint32_t stride = 1;
    std::uint32_t count = 0;
    PortIndex first_port = 0;
  };

  // With an own uSID (uN) the runs are routes to the neighbours' uSIDs.
  // Without, they are the switch's adjacency uSIDs (uA), one for each port.
  std::optional<Usid> own;
  std::array<Run, 2> runs;  // one may be empty

  // Consumes this switch's uSID and returns the port to leave by, or kNoRoute.
  PortIndex forward(UsidList& usids) const {
    const bool is_own = !own || usids.front() == *own;
    const Usid next = usids.at(own ? 1 : 0);
    usids.shift();
    return is_own ? look_up(next) : kNoRoute;
  }

  PortIndex look_up(Usid usid) const {
    const auto offset_in = [&](const Run& run) {
      return std::uint32_t{index_of(usid)} - index_of(run.first);
    };
    // Packets go up and down at random, so the run is chosen without a branch.
    const Run& run = runs[offset_in(runs[1]) < runs[1].count * runs[1].stride ? 1 : 0];
    const std::uint32_t number = offset_in(run) / run.stride;
    return number < run.count && offset_in(run) % run.stride == 0 ? run.first_port + number : kNoRoute;
  }
};

}  // namespace weft::topology
