// What the reports of one run are made from.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/text/value.h"
#include "sim/scenario/setup.h"
#include "sim/study/answer.h"
#include "sim/study/job_study.h"

namespace weft::report {

struct RunRecord {
  std::string design;
  std::uint64_t seed = 0;
  Value settings;  // all that were in force
  sim::Result result;
  std::function<std::string(NodeId)> node_name;
  std::vector<std::vector<std::string>>
      servers;                           // by job and in the order of its ranks; empty unless on a site
  std::vector<study::JobStudy> studies;  // by job, or none
  std::optional<study::Sampling> sampling;
  std::vector<study::Operations> operations;  // by job, or none

  std::vector<GpuId> nic_owners;  // by GPU; empty unless on a site

  // Whether the node is a site's GPU that uses another's NIC.
  bool lacks_cable(NodeId node) const {
    return index_of(node) < nic_owners.size() && node_of(nic_owners[index_of(node)]) != node;
  }
  void take(study::Answer answer);
};

// A record that has no result yet. `setup` must outlive it.
RunRecord record_of(const sim::Setup& setup, Value settings);

std::string_view name_of(sim::Status status);

// The job's time over its time alone, if both are known.
std::optional<double> slowdown(const sim::JobResult& job, const study::JobStudy& study);

// Payload over time; empty if no time passed.
std::optional<double> goodput_gbps(Bytes payload, std::optional<Time> span);

}  // namespace weft::report
