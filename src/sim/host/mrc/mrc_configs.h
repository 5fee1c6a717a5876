// The attributes of each pair's QPs, where NICs differ in their rates or in the ports that lead to each
// other.
#pragma once

#include <map>
#include <utility>

#include "network/mrc/config.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

class MrcConfigs {
 public:
  explicit MrcConfigs(const Setup& setup);

  // What no pair changes.
  const mrc::Config& common() const { return common_; }
  // For the sender of one of the workload's connections. It has no EVs on ports without a route, and its
  // window follows the slower NIC.
  const mrc::Config& between(GpuId from, GpuId to) const;

 private:
  using Key = std::pair<PlaneMask, Rate>;

  Key key_of(GpuId from, GpuId to) const;

  const topology::Topology* topology_;
  mrc::Config common_;
  std::map<Key, mrc::Config> by_pair_;  // empty for a Clos, in which all pairs are alike
};

}  // namespace weft::sim
