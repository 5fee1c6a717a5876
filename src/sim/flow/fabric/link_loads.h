// What each link has carried in a composition.
#pragma once

#include <map>
#include <vector>

#include "sim/analysis/readings.h"
#include "sim/flow/fabric/fault_view.h"

namespace weft::flow {

class LinkLoads {
 public:
  explicit LinkLoads(std::size_t jobs) : in_step_(jobs) {}

  void add(JobId job, const Demand& demand, double share);
  void begin_step(JobId job) { in_step_[index_of(job)].clear(); }
  // The job's last step is taken so many times more.
  void repeat_step(JobId job, std::int64_t times);
  // Gives the faulty links of each bundle their part of what it has carried since the last call.
  void share_out(const FaultView& view);

  sim::PortReadings readings(const topology::Topology& topology, LinkTable& links) const;

 private:
  struct FaultyPort {
    double bytes = 0;
    double seconds = 0;
  };
  struct FaultyBundle {
    double shared_out = 0;
    double on_faulty_ports = 0;
    std::uint32_t faulty_ports = 0;
  };

  double total(LinkId link) const { return index_of(link) < totals_.size() ? totals_[index_of(link)] : 0; }

  std::vector<double> totals_;                // by link
  std::vector<std::vector<double>> in_step_;  // by job and link
  std::map<std::pair<NodeId, PortIndex>, FaultyPort> ports_;
  std::map<LinkId, FaultyBundle> bundles_;
};

}  // namespace weft::flow
