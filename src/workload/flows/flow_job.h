// The job that sends a set of flows, each at its start time or when its trigger fires.
#pragma once

#include <memory>

#include "network/topology/topology.h"
#include "workload/flows/flow_set.h"
#include "workload/program/job.h"

namespace weft::workload {

// Throws an InputError at the line of a flow whose GPU the cluster lacks.
std::unique_ptr<Job> make_flow_job(std::shared_ptr<const FlowSet> set, const topology::Topology& topology);

}  // namespace weft::workload
