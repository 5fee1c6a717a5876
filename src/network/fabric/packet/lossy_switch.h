// A store-and-forward switch with static routes and without flow control, whose ports each have their own
// queues. The ports share nothing, so each goes through the whole window by itself, one after another.
// That makes it the cheapest switch to simulate.
#pragma once

#include <memory>
#include <vector>

#include "network/fabric/ports/queued_port.h"
#include "network/fabric/routers.h"

namespace weft::fabric {

struct LossySwitchSpec {
  std::vector<QueuedPortSpec> ports;
  AnyRouter router;
};

std::unique_ptr<Device> make_lossy_switch(LossySwitchSpec spec);

}  // namespace weft::fabric
