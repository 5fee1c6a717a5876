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

// The timeout that NCCL gives its QPs: 4.096 us x 2^20.
inline constexpr Time kNcclTimeout = Time::ns(4096) * (1 << 20);

struct Config {
  Framing framing = Framing::kIpv4;
  Ordering ordering = Ordering::kInOrder;
  std::uint32_t mtu = 4096;  // payload of a full packet
  Psn first_psn;
  std::uint32_t ack_interval = 16;  // packets from one ack request to the next

  // The least. It is fitted to the MRC paper's RoCE under loss, as NVIDIA does not publish its NICs' range.
  Time timeout = Time::ms(16);
  double timer_spread = 0;                 // a wait is longer by a random share, up to this one
  bool double_timeout = true;              // while there is no progress
  Time max_timeout = kNcclTimeout;         // doubling stops here
  Time give_up_after = Time::seconds(30);  // without progress; NCCL's 7 retries take as long

  std::uint32_t reorder_window = 1024;  // packets, 1 to kMaxWindow
  Time gap_timeout = Time::us(100);     // from the first sight of a gap until it counts as lost

  congestion::Config congestion = congestion::default_config(congestion::kDcqcn, Rate::gbps(400));

  // In every Write and ACK.
  std::uint32_t telemetry_bytes() const {
    return congestion.needs_telemetry ? PathTelemetry::kHeaderBytes : 0;
  }
  // Packets that may be unacknowledged.
  std::uint32_t window() const { return ordering == Ordering::kOutOfOrder ? reorder_window : kMaxWindow; }
  // A QP that moves slowly is acknowledged this often, whatever `ack_interval` says.
  Time ack_delay() const { return timeout / 4; }
};

}  // namespace weft::roce
