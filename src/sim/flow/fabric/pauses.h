// The links that flow control holds up behind an incast. Whatever else crosses them is slowed with it.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "sim/flow/fabric/fair_rates.h"

namespace weft::flow {

class Pauses {
 public:
  // A flow on these links slows them by the factor `after`, in place of `before`. A factor of 1 is no pause.
  // Returns the links whose worst factor has changed.
  std::vector<LinkId> change(const Demand& flow, LinkId bottleneck, double before, double after) {
    std::vector<LinkId> changed;
    for (const auto& [link, bytes] : flow.loads) {
      if (link == bottleneck) continue;
      std::multiset<double>& factors = factors_[link];
      const double worst = worst_of(factors);
      if (before > 1) factors.erase(factors.find(before));
      if (after > 1) factors.insert(after);
      if (worst_of(factors) != worst) changed.push_back(link);
      if (factors.empty()) factors_.erase(link);
    }
    return changed;
  }

  // By what factor they slow a demand whose busiest NIC has `at_nic` bytes. It is that of the worst of them,
  // unless only a small part of the demand crosses any.
  double slowdown(const Demand& demand, double at_nic) const {
    if (factors_.empty()) return 1;
    double worst = 1;
    double paused = 0;
    for (const auto& [link, bytes] : demand.loads) {
      const auto found = factors_.find(link);
      if (found == factors_.end()) continue;
      worst = std::max(worst, worst_of(found->second));
      paused += bytes;
    }
    return std::max(worst * std::min(paused / at_nic, 1.0), 1.0);
  }

 private:
  static double worst_of(const std::multiset<double>& factors) {
    return factors.empty() ? 1 : *factors.rbegin();
  }

  std::unordered_map<LinkId, std::multiset<double>> factors_;
};

}  // namespace weft::flow
