// A job as the user describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "workload/collective/collective.h"
#include "workload/flow_set.h"

namespace weft::workload {

// Flows listed in the scenario or read from a file. They reserve no GPU.
struct ListedFlows {
  std::shared_ptr<const FlowSet> set;
};

// Every GPU of the job sends to one other and receives from one other.
struct Permutation {
  Bytes size;
};

// Every other GPU of the job sends to its first.
struct Incast {
  Bytes size;
};

// One collective on all the job's GPUs.
struct CollectiveWork {
  Collective collective;
  std::uint32_t iterations = 1;
  Tuning tuning;
};

class Plan;

// Ranks whose operations are given, as by a trace. The job must take as many GPUs as the plan has ranks.
struct PlannedWork {
  std::shared_ptr<const Plan> plan;
  Tuning tuning;
};

struct JobSpec {
  std::string name;
  Time start;
  std::optional<std::uint32_t> gpus;  // default: all that are free
  std::vector<GpuId> on;              // or exactly these
  std::variant<ListedFlows, Permutation, Incast, CollectiveWork, PlannedWork> work;
};

}  // namespace weft::workload
