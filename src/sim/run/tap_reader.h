// Collects what the tapped links have recorded, and hands it on in time order.
#pragma once

#include <vector>

#include "sim/assembly/network.h"
#include "sim/run/run.h"

namespace weft::sim {

class TapReader {
 public:
  TapReader(const Tap& tap, const topology::Topology& topology, Network& network);

  // Hands on what was seen before `end`, up to which the run must have got.
  void flush(Time end);

 private:
  struct Source {
    fabric::Link* link;
    NodeId from;
    NodeId to;
    PortIndex port;
  };

  const Tap& tap_;
  engine::Team& team_;
  std::vector<Source> sources_;
  std::vector<TappedPacket> waiting_;
};

}  // namespace weft::sim
