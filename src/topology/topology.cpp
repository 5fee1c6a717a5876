#include "topology/topology.h"

namespace weft::topology {

Rate Topology::nic_rate(GpuId gpu) const {
  Rate sum;
  for (PortIndex port = 0; port < ports(node_of(gpu)); ++port) sum += cable(node_of(gpu), port).rate;
  return sum;
}

}  // namespace weft::topology
