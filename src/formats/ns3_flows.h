// The flow files of the ns-3 RDMA simulators, in the dialects of HPCC, ConWeave, DCQCN and Parsimon.
#pragma once

#include "formats/input_file.h"
#include "formats/text_file.h"

namespace weft::formats {

bool looks_like_ns3_flows(const TextFile& file);

// The flows are in order of their starts, and the first starts at 0.
Traffic read_ns3_flows(const TextFile& file, Warnings& warnings);

// With the GPUs that `list` has for the node numbers in `set`.
workload::FlowSet on_gpus_of(const topology::LinkList& list, workload::FlowSet set);

}  // namespace weft::formats
