// A store-and-forward switch without flow control, as MRC wants it (UEC section 4.1).
//
// Each port has three queues. Control packets go first; trimmed packets and data share the rest equally, so
// that headers cannot starve data. Data is marked as it leaves, and trimmed or dropped if its queue is full.
// The ports share nothing, so each is drained only when the next packet reaches it or the window ends.
#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "network/fabric/device.h"
#include "network/fabric/ports/ecn.h"
#include "network/fabric/routers.h"

namespace weft::fabric {

struct QueuePolicy {
  std::uint32_t data_limit = 0;
  std::uint32_t priority_limit = 0;
  EcnRule ecn;
  bool faces_nic = false;
  bool leaf_uplink = false;
};

struct LossySwitchSpec {
  struct Port {
    LinkSpec link;
    QueuePolicy policy;
  };

  std::vector<Port> ports;
  AnyRouter router;
  std::uint16_t trimmed_wire_bytes = 0;
  std::uint64_t random_key = 0;
};

std::unique_ptr<Device> make_lossy_switch(LossySwitchSpec spec);

}  // namespace weft::fabric
