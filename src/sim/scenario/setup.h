// A scenario made ready to run: checked, with its fabric built, its jobs placed and its defaults derived.
#pragma once

#include <memory>
#include <string>
#include <vector>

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
  std::shared_ptr<const workload::Workload> workload;  // of a sampled scenario: one step of each job
  std::shared_ptr<const fabric::FaultPlan> faults;
  Time round_trip;  // of a full packet over the longest path, without queues
  std::vector<std::string> notes;
};

FabricSummary summarize_fabric(const Setup& setup);

// "h17" or "p0.t1.2".
std::string node_name(const Setup& setup, NodeId node);

}  // namespace weft::sim
