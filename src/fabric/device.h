// A unit with ports, as the code that builds and measures a run sees it.
#pragma once

#include <cstdint>

#include "engine/unit.h"
#include "fabric/wire.h"

namespace weft::fabric {

struct PortStats {
  Bytes peak_queue;
  std::uint64_t ecn_marks = 0;
  std::uint64_t trims = 0;
  std::uint64_t drops = 0;
};

class Device : public engine::Unit {
 public:
  // `port` is numbered as in Packet::ingress.
  virtual Wire& wire(std::uint32_t port) = 0;
  virtual PortStats stats(std::uint32_t port) const = 0;
  virtual std::uint64_t packets_queued() const = 0;
};

}  // namespace weft::fabric
