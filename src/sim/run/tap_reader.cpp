#include "sim/run/tap_reader.h"

#include <algorithm>
#include <tuple>

namespace weft::sim {

TapReader::TapReader(const Tap& tap, const topology::Topology& topology, Network& network)
    : tap_(tap), team_(network.team()) {
  for (PortIndex port = 0; port < topology.ports(tap.node); ++port) {
    const topology::Cable cable = topology.cable(tap.node, port);
    if (tap.neighbour && cable.peer != *tap.neighbour) continue;
    if (network.holds(tap.node)) {
      sources_.push_back({&network.link(tap.node, port), tap.node, cable.peer, port});
      sources_.back().link->tap(fabric::TapEnd::kNear);
    }
    if (network.holds(cable.peer)) {
      sources_.push_back({&network.link(cable.peer, cable.peer_port), cable.peer, tap.node, cable.peer_port});
      sources_.back().link->tap(fabric::TapEnd::kFar);
    }
  }
}

void TapReader::flush(Time end) {
  std::vector<TappedPacket> fresh;
  for (const Source& source : sources_) {
    for (const Packet& packet : source.link->take_tapped()) {
      fresh.push_back({source.from, source.to, source.port, packet});
    }
  }
  fresh = team_.gather_all(std::move(fresh));
  waiting_.insert(waiting_.end(), fresh.begin(), fresh.end());
  // What a node receives comes before what it sends in answer.
  std::ranges::sort(waiting_, {}, [&](const TappedPacket& seen) {
    return std::tuple(seen.packet.arrival, seen.from == tap_.node, seen.from, seen.port);
  });
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->packet.arrival < end; ++next) tap_.on_packet(*next);
  waiting_.erase(waiting_.begin(), next);
}

}  // namespace weft::sim
