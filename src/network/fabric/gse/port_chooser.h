// Chooses a container's port: at random among those at the lowest level of load.
//
// That evens out this device's ports, but not what each of them carries to one destination, so the links at
// the far side of the next tier get random shares. In rounds, every port takes one container for an edge
// before any takes a second, and the load decides only their order, and which are left out.
#pragma once

#include <span>
#include <vector>

#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::gse {

class PortChooser {
 public:
  PortChooser(scheduled::Chip& chip, std::uint32_t levels);

  // kNoRoute if no port leads there.
  [[gnu::noinline]] PortIndex choose(NicAddress destination, ClassId id, bool in_rounds);

 private:
  using Candidates = std::span<const std::uint16_t>;

  std::int64_t backlog(PortIndex port) const { return backlogs_[port]; }
  std::int64_t least_backlog(Candidates ports) const;
  Candidates keep(Candidates ports, const auto& is_kept);
  Candidates unused_in_round(Candidates ports, std::uint8_t* used);
  PortIndex draw_lightest(Candidates ports);

  scheduled::Chip& chip_;
  std::uint32_t levels_;
  std::int64_t span_;  // the backlog that all the levels cover together
  Random random_;
  const std::int64_t* backlogs_ = nullptr;  // of the class that a port is being chosen for
  std::vector<std::uint16_t> kept_;
  std::vector<std::vector<std::uint8_t>>
      used_;  // in the current round: by edge, then by port. Made on first use.
};

}  // namespace weft::fabric::gse
