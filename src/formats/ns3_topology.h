// The link lists of the ns-3 RDMA simulators: the classic header of DCQCN and HPCC, PowerTCP's and SimAI's.
#pragma once

#include "formats/text_file.h"
#include "topology/link_list.h"

namespace weft::formats {

bool looks_like_ns3_topology(const TextFile& file);

topology::LinkList read_ns3_topology(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
