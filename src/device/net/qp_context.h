// What the two halves of a QP share.
#pragma once

#include <cstdint>
#include <memory>

#include "device/net/memory.h"
#include "device/net/peer.h"
#include "device/net/receive_load.h"
#include "device/net/sockets/system.h"
#include "device/net/work.h"

namespace weft::net {

// What a round trip may gain because its ends are threads, which must wake and find a core.
inline constexpr Time kHostDelay = Time::ms(1);

inline constexpr std::uint32_t kUsualMpr = 32;
inline constexpr std::uint32_t kMostImmediates = 128;

// On a link of unknown rate the processors are the limit, and a SACK costs them about as much as a data
// packet.
inline std::uint32_t sack_threshold(const Attachment& attachment, std::uint32_t mtu) {
  return std::max(mrc::Config().sack_threshold, attachment.packets_per_ev * mtu - 1);
}

// What the specification leaves to each connection.
struct QpFeatures {
  bool dynamic_mpr = false;  // both ends must have it
  bool service_time = true;
  bool penalties = true;
};

struct QpContext {
  const Options& options;
  const Stopwatch& clock;
  ReceiveLoad& load;
  Ports& ports;
  const Memory& memory;
  Domain domain{};
  Listener listener;
  std::uint32_t number = 0;
  QpStatistics statistics;
  QpFeatures features;

  // These are set once the QP is ready to receive.
  std::shared_ptr<Peer> peer;
  std::uint32_t peer_number = 0;
  std::uint32_t mtu = 0;
};

}  // namespace weft::net
