// The attributes of each pair's QPs, where NICs differ in their rates or in the ports that lead to each
// other.
#pragma once

#include <map>
#include <utility>

#include "network/mrc/config.h"
#include "sim/scenario/setup.h"
#include "workload/jobs/workload.h"

namespace weft::sim {

class MrcConfigs {
 public:
  explicit MrcConfigs(const Setup& setup);

  // For the receiver of a connection.
  const mrc::Config& common() const { return common_; }
  // For the sender of one of the workload's connections. It has no EVs on ports without a route, and its
  // window follows the slower NIC.
  const mrc::Config& of_sender(const workload::Connection& connection) const;
  // For the pacer of a NIC that grants credits.
  const congestion::Config& of_pacer(GpuId gpu) const;

 private:
  using Key = std::tuple<PlaneMask, Rate, ClassId>;

  Key key_of(const workload::Connection& connection) const;

  const topology::Topology* topology_;
  mrc::Config common_;
  std::map<Key, mrc::Config> by_pair_;  // empty for a Clos with one class, in which all pairs are alike
  std::map<Rate, congestion::Config> by_nic_rate_;  // empty without credits
};

}  // namespace weft::sim
