// A QueuedPort that can be held, or shares a buffer with others. It must be served in time order with them:
// at serve_at(), and after each link frame.
#pragma once

#include <algorithm>

#include "network/fabric/ports/queued_port.h"

namespace weft::fabric {

class ServedPort : public QueuedPort {
 public:
  using QueuedPort::QueuedPort;

  Time serve_at() const { return serve_at_; }

  // Call it before enqueue(). True if the packet brings serve_at() forward.
  bool wake_for(const Packet& packet, Time now) {
    if (has_waiting(packet.class_id)) return false;
    serve_at_ = std::min(serve_at_, std::max(now, free_at()));
    return true;
  }

  // Sends the next packet if the link is free, and then calls on_sent(packet). If every class that has data
  // is held, it calls on_held() instead, which returns when to try again.
  void serve(PacketPool& pool, Time now, UnitContext& context, const auto& on_sent, const auto& on_held) {
    if (!idle() && free_at() <= now) {
      const Packet* packet = send_next(pool, now, context);
      if (packet == nullptr) {
        serve_at_ = on_held();
        return;
      }
      on_sent(*packet);
    }
    serve_at_ = idle() ? Time::never() : free_at();
  }
  void serve(PacketPool& pool, Time now, UnitContext& context, const auto& on_sent) {
    serve(pool, now, context, on_sent, [&] { return wait(backlogged(), now, context); });
  }

 private:
  Time serve_at_ = Time::never();
};

}  // namespace weft::fabric
