// A switch's static SRv6 table, and the forwarding step that uses it (RFC 9800).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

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
  std::vector<Run> runs;

  // Consumes this switch's uSID and returns the port to leave by, or kNoRoute.
  PortIndex forward(UsidList& usids) const {
    const Usid active = usids.front();
    usids.shift();
    if (!own) return look_up(active);
    return active == *own ? look_up(usids.front()) : kNoRoute;
  }

  PortIndex look_up(Usid usid) const {
    for (const Run& run : runs) {
      const std::uint32_t offset = std::uint32_t{index_of(usid)} - index_of(run.first);
      if (offset < run.count * run.stride && offset % run.stride == 0)
        return run.first_port + offset / run.stride;
    }
    return kNoRoute;
  }
};

}  // namespace weft::topology
