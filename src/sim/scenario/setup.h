// A scenario made ready to run: checked, with its fabric built, its jobs placed and its defaults derived.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/packet.h"
#include "sim/result/result.h"
#include "sim/scenario/scenario.h"

namespace weft::topology {
class Topology;
}
namespace weft::workload {
class Workload;
}
namespace weft::fabric {
class FaultPlan;
}

namespace weft::sim {

// Never changed once made, so that units on any thread may read it.
struct Setup {
  Scenario scenario;  // with every derived setting filled in
  std::shared_ptr<const topology::Topology> topology;
  std::shared_ptr<const workload::Workload> workload;  // unless every packet is run: one step of each job
  std::shared_ptr<const fabric::FaultPlan> faults;
  Bytes largest_packet;                      // in link time, with every header that the transport can give it
  Bytes smallest_packet{kSmallestWireSize};  // on a link, whose time adds to the engine's lookahead
  Bytes trimmed_packet;  // what a switch leaves of it; zero where the transport handles no trims
  Time round_trip;       // of a full packet over the longest path, without queues
  std::vector<std::string> notes;
  std::vector<std::string> warnings;  // those notes that should not wait for the result
};

// Gives a setting its derived default, unless the user has set it.
template <class T>
void fill(std::optional<T>& setting, T value) {
  if (!setting) setting = std::move(value);
}

FabricSummary summarize_fabric(const Setup& setup);

// "h17" or "p0.t1.2".
std::string node_name(const Setup& setup, NodeId node);

}  // namespace weft::sim
