// The flow files of the ns-3 RDMA simulators, in the dialects of HPCC, ConWeave, DCQCN and Parsimon.
#pragma once

#include "network/topology/link_list.h"
#include "workload/flows/flow_set.h"

namespace weft::formats {

// With the GPUs that `list` has for the node numbers in `set`.
workload::FlowSet on_gpus_of(const topology::LinkList& list, workload::FlowSet set);

}  // namespace weft::formats
