// What an empty path adds to a transfer's sending time.
#pragma once

#include <span>

#include "network/topology/topology.h"
#include "sim/scenario/setup.h"

namespace weft::flow {

struct PathDelay {
  Time one_way;
  Time grant;       // in a scheduled fabric a request and its grant first cross between the edges
  Time way_back;    // of an acknowledgement, which waits for a grant too if its NIC is the edge
  Time forwarding;  // what the switches take to send a full packet on

  Time until_arrival(Bytes size, Bytes mtu) const {
    return one_way + grant + forwarding.scaled(std::min(ratio(size, mtu), 1.0));
  }
};

inline PathDelay delay_of(std::span<const topology::Hop> hops, const sim::Setup& setup) {
  const fabric::SwitchingSettings& switching = setup.scenario.switching;
  const bool edges_are_nics =
      switching.kind == fabric::SwitchingKind::kContainer && switching.container.in_nic;
  PathDelay delay;
  for (const topology::Hop& hop : hops) {
    const bool is_at_nic = &hop == &hops.front() || &hop == &hops.back();
    const bool has_grants = fabric::is_scheduled(switching.kind) && (edges_are_nics || !is_at_nic);
    delay.one_way += hop.delay;
    if (has_grants) delay.grant += hop.delay * 2;
    if (&hop != &hops.front()) delay.forwarding += hop.rate.time_for(setup.largest_packet);
  }
  delay.way_back = delay.one_way + (edges_are_nics ? delay.grant : Time());
  return delay;
}

}  // namespace weft::flow
