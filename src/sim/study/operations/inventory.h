// The parts of the fabric whose failure a job can meet.
#pragma once

#include <map>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "sim/flow/composer/sites.h"

namespace weft::study {

// The ports of one node that fail together: all of a switch, or those of one module.
struct Element {
  NodeId node{};
  PortIndex first = 0;
  PortIndex end = 0;
};

// Modules and switches by tier. Each link has a module at either end.
struct Inventory {
  std::vector<Element> nic_modules;  // that hold several links; others are among the modules of tier 0
  std::map<std::uint32_t, std::vector<Element>> modules;
  std::map<std::uint32_t, std::vector<Element>> switches;
};

Inventory elements_used_by(JobId job, flow::Sites& sites);

}  // namespace weft::study
