// The parameters of a RoCE connection. Both ends use the same, and many QPs share one copy.
#pragma once

#include <cstdint>

#include "core/psn.h"
#include "core/units.h"
#include "network/congestion/controller.h"
#include "network/roce/messages.h"

namespace weft::roce {

// A quarter of the PSN space, so that a stale packet cannot be taken for a new one.
inline constexpr std::uint32_t kMaxWindow = 1U << 22;

struct Config {
  Framing framing = Framing::kIpv4;
  Ordering ordering = Ordering::kInOrder;
  std::uint32_t mtu = 4096;  // payload of a full packet
  Psn first_psn;
  std::uint32_t ack_interval = 16;  // packets from one ack request to the next

  Time timeout = Time::ms(1);
  bool double_timeout = true;              // after each expiry, until there is progress
  Time timer_slack;                        // a retry's timer expires late by up to this much
  Time give_up_after = Time::seconds(30);  // without progress

  std::uint32_t reorder_window = 1024;  // packets, 1 to kMaxWindow
  Time gap_timeout = Time::us(100);     // from the first sight of a gap until it counts as lost

  congestion::Config congestion = congestion::default_config(congestion::kDcqcn, Rate::gbps(400));

  // Packets that may be unacknowledged.
  std::uint32_t window() const { return ordering == Ordering::kOutOfOrder ? reorder_window : kMaxWindow; }
  // A QP that moves slowly is acknowledged this often, whatever `ack_interval` says.
  Time ack_delay() const { return timeout / 4; }
};

}  // namespace weft::roce
