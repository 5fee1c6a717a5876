// Keeps count of the phases that a composition's operations are in.
#pragma once

#include <map>
#include <vector>

#include "sim/flow/composer/phases.h"

namespace weft::flow {

class PhaseLog {
 public:
  struct Entry {
    PhaseUse use;
    JobId job{};
    std::uint64_t at_once = 0;
    Time since;
    Time in_step;
  };

  // `corrections` must outlive this object.
  explicit PhaseLog(const Corrections& corrections) : corrections_(corrections) {}

  Entry& entry_for(const Phase& phase, const Site& site);
  static void enter(Entry& entry, const Site& site, Time now);
  static void leave(Entry& entry, const Site& site, Time now);
  // None of the job's operations is under way.
  void end_step(JobId job, Time length);

  std::map<Phase, PhaseUse> take();

 private:
  const Corrections& corrections_;
  std::map<Phase, Entry> entries_;
  std::vector<Entry*> in_domain_;  // by exchange. Most operations are of these, which have one phase each
};

}  // namespace weft::flow
