// Everything that decides the result of a run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"
#include "network/fabric/faults/fault_spec.h"
#include "network/fabric/settings.h"
#include "network/fabric/traffic_class.h"
#include "network/topology/link_list.h"
#include "network/topology/settings.h"
#include "sim/scenario/study_settings.h"
#include "sim/scenario/transport_settings.h"
#include "workload/jobs/job_spec.h"

namespace weft::sim {

struct Scenario {
  std::string design = "mrc";  // a label: the design's settings are already in the other fields
  std::uint64_t seed = 1;
  std::optional<Time> time_limit;
  std::optional<Time> timeline_step;  // default: the shortest that gives at most 1,000 steps
  bool slowdown = false;              // a study is to run each job alone too
  Fidelity fidelity = Fidelity::kPacket;
  SamplingSettings sampling;
  OperationsSettings operations;
  topology::ClusterSettings cluster;
  std::optional<std::string> gpu;  // a label, like the design
  workload::Library library;
  workload::GpuSpec compute;
  topology::FabricSettings fabric;
  std::optional<topology::GivenFabric> given_fabric;  // from a topology file
  TransportSettings transport;
  fabric::SwitchingSettings switching;
  std::vector<fabric::TrafficClass> classes{fabric::TrafficClass()};  // by ClassId
  std::vector<workload::JobSpec> jobs;
  std::vector<fabric::FaultSpec> faults;

  // The given fabric, or null unless there is one of this kind.
  template <class Kind>
  const Kind* given() const {
    return given_fabric ? std::get_if<Kind>(&*given_fabric) : nullptr;
  }
};

}  // namespace weft::sim
