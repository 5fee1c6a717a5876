// What the two halves of a QP share.
#pragma once

#include <cstdint>
#include <memory>

#include "device/net/memory.h"
#include "device/net/peer.h"
#include "device/net/work.h"

namespace weft::net {

// What a round trip may gain because its ends are threads, which must wake and find a core.
inline constexpr Time kHostDelay = Time::ms(1);

inline constexpr std::uint32_t kUsualMpr = 32;
inline constexpr std::uint32_t kMostImmediates = 128;

struct QpContext {
  const Options& options;
  Ports& ports;
  const Memory& memory;
  Domain domain{};
  Listener listener;
  std::uint32_t number = 0;
  QpStatistics statistics;

  // These are set once the QP is ready to receive.
  std::shared_ptr<Peer> peer;
  std::uint32_t peer_number = 0;
  std::uint32_t mtu = 0;
};

}  // namespace weft::net
