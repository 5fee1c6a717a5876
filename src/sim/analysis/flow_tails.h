// The tails of a job's flows: their slowdown by size, and the latency of requests that are several flows.
#pragma once

#include <span>

#include "sim/result/result.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// `flows` are all those of the job, in its own order.
void add_flow_tails(JobResult& job, const Setup& setup, JobId id, std::span<const FlowResult> flows);

}  // namespace weft::sim
