// Synthetic traffic among a job's GPUs.
#pragma once

#include <span>

#include "core/random.h"
#include "workload/flows/flow_set.h"

namespace weft::workload {

// Drawn evenly from the permutations in which no GPU sends to itself. Needs two GPUs or more.
FlowSet permutation_flows(std::span<const GpuId> gpus, Bytes size, Random random);

FlowSet incast_flows(std::span<const GpuId> gpus, Bytes size);

}  // namespace weft::workload
