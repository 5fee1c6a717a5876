// A unit with ports, as the code that builds and measures a run sees it.
#pragma once

#include <cstdint>
#include <vector>

#include "core/unit/unit.h"
#include "network/fabric/ports/link.h"
#include "network/fabric/scheduled/stats.h"

namespace weft::fabric {

struct PortStats {
  Bytes queue;
  Bytes peak_queue;
  Time paused;  // or out of credit
  std::uint64_t ecn_marks = 0;
  std::uint64_t trims = 0;
  std::uint64_t drops = 0;

  bool operator==(const PortStats&) const = default;
};

// Data that came in by one port waits for another, which flow control holds up. A cycle of these
// is a deadlock.
struct BufferDependency {
  PortIndex ingress = 0;
  PortIndex egress = 0;
};

class Device : public Unit {
 public:
  // `port` is numbered as in Packet::ingress.
  virtual Link& link(std::uint32_t port) = 0;
  virtual PortStats stats(std::uint32_t port, Time now) const = 0;
  // The dependencies that have lasted since `since` or longer.
  virtual std::vector<BufferDependency> buffer_dependencies(Time /*since*/) const { return {}; }
  virtual std::uint64_t packets_queued() const = 0;
  virtual SchedulingStats scheduling() const { return {}; }
};

}  // namespace weft::fabric
