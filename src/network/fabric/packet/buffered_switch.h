// A store-and-forward switch whose ports depend on each other: they share a buffer, pause or grant credit to
// their neighbours, or are chosen by their load. So everything in it happens in one order of time.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "network/fabric/packet/aggregation_node.h"
#include "network/fabric/packet/balancer.h"
#include "network/fabric/packet/dynamic_routes.h"
#include "network/fabric/packet/telemetry_writer.h"
#include "network/fabric/ports/queued_port.h"
#include "network/fabric/ports/shared_buffer.h"

namespace weft::fabric {

struct BufferedSwitchSpec {
  std::vector<QueuedPortSpec> ports;
  BufferSpec buffer;
  // A routing protocol's next hops, among which the balancer chooses, or a table that never changes.
  std::variant<DynamicRoutes, AnyRouter> routes;
  Balancer balancer;
  // A class that is held up at a port for this long drops its data there for as long again. Time::never()
  // turns that off.
  Time watchdog = Time::never();
  std::unique_ptr<AggregationNode> aggregation;  // null unless the switch is in a SHARP tree
  std::unique_ptr<TelemetryWriter> telemetry;    // null unless the NICs ask for it
};

std::unique_ptr<Device> make_buffered_switch(BufferedSwitchSpec spec);

}  // namespace weft::fabric
