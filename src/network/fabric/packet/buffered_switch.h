// A store-and-forward switch with a shared buffer, as RoCE and InfiniBand use.
//
// Data waits in one queue for each port, and is marked as it leaves. Control packets go first and are never
// paused. The ports share the buffer and see each other's load, so everything happens in one order of time.
#pragma once

#include <memory>
#include <vector>

#include "network/fabric/device.h"
#include "network/fabric/packet/balancer.h"
#include "network/fabric/packet/dynamic_routes.h"
#include "network/fabric/ports/ecn.h"
#include "network/fabric/ports/shared_buffer.h"

namespace weft::fabric {

struct BufferedSwitchSpec {
  struct Port {
    LinkSpec link;
    LinkGate gate;
    EcnRule ecn;
    bool leaf_uplink = false;
  };

  std::vector<Port> ports;
  BufferSpec buffer;
  DynamicRoutes routes;
  Balancer balancer;
  // A port that is held up for this long drops its data for as long again. Time::never() turns that off.
  Time watchdog = Time::never();
  std::uint64_t random_key = 0;
};

std::unique_ptr<Device> make_buffered_switch(BufferedSwitchSpec spec);

}  // namespace weft::fabric
