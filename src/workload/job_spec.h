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

struct JobSpec {
  std::string name;
  Time start;
  std::optional<std::uint32_t> gpus;  // default: all that are free
  std::vector<GpuId> on;              // or exactly these
  std::variant<ListedFlows, Permutation, Incast> work;
};

}  // namespace weft::workload
