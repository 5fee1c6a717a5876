// An output port whose data the far end can hold back. Control packets go first and are never held.
// The owner keeps the queue of data, since each kind of switch stores and counts it differently.
#pragma once

#include <algorithm>

#include "network/fabric/ports/link.h"
#include "network/fabric/ports/link_gate.h"

namespace weft::fabric {

struct GatedPort {
  bool can_send_data(Time now) const { return link.free_at() <= now && gate.is_open(now); }

  // Data leaves its queue only when the link is free, so this is strict priority.
  void send_control(const Packet& packet, Time now, UnitContext& context) {
    link.transmit(packet, std::max(now, link.free_at()), context);
  }

  // For the first packet of an empty queue.
  void serve_when_free(Time now) { serve_at = std::max(now, link.free_at()); }

  // Calls `send_next` if the queue's first packet can go now, and notes when to try again. If only the gate
  // stops it, `hold` is called instead, and must set serve_at.
  void serve(const auto& queue, Time now, const auto& send_next, const auto& hold) {
    if (!queue.empty() && link.free_at() <= now) {
      if (!gate.is_open(now)) return hold();
      send_next();
    }
    serve_at = queue.empty() ? Time::never() : link.free_at();
  }

  Link link;
  LinkGate gate;
  Time serve_at = Time::never();
};

}  // namespace weft::fabric
