// Reads any input file, recognising its format by content.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "app/formats/sites/site.h"
#include "app/formats/text/text_file.h"
#include "app/formats/traces/trace_file.h"
#include "core/text/value.h"
#include "network/fabric/faults/fault_spec.h"
#include "network/topology/link_list.h"
#include "workload/flows/flow_set.h"
#include "workload/flows/size_cdf.h"
#include "workload/training/model.h"

namespace weft::formats {

// A scenario file, parsed but not yet checked against the settings.
struct ScenarioTree {
  Value root;
};

struct Traffic {
  std::shared_ptr<const workload::FlowSet> flows;
  std::vector<fabric::FaultSpec> faults;
  bool names_nodes = false;  // with a link list, its numbers are those of the list's nodes and not of GPUs
};

struct Input {
  using Content = std::variant<ScenarioTree, topology::ClosShape, topology::LinkList, Traffic,
                               workload::SizeCdf, TraceFile, workload::GroupTable, workload::Model, Site>;
  std::string_view format;  // "an htsim topology"
  Content content;
};

// A path in a file is relative to that file, and one in an option to the working directory.
std::string resolve(const Value& path);

// `named_at` is where the user gave the path.
Input read_input(const std::string& path, const Location& named_at, Warnings& warnings);

// The same, where only one kind will do.
ScenarioTree read_scenario_tree(const std::string& path, Warnings& warnings);
using TopologyFile = std::variant<topology::ClosShape, topology::LinkList, Site>;
TopologyFile read_topology(const Value& path, Warnings& warnings);
Site read_site(const std::string& path, Warnings& warnings);
std::variant<Traffic, TraceFile> read_work(const Value& path, Warnings& warnings);
workload::GroupTable read_groups(const Value& path, Warnings& warnings);
workload::SizeCdf read_sizes(const Value& path, Warnings& warnings);

}  // namespace weft::formats
