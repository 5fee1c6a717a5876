// Which faults touch a job or an operation, and the operation's route under them.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "sim/flow/composer/sites.h"

namespace weft::flow {

class FaultRoutes {
 public:
  struct Detour {
    Route route;
    std::vector<fabric::FaultIndex> faults;  // those in force whose effect is steady
    std::uint64_t digest = 0;                // of those
  };

  // `sites` must outlive this object.
  FaultRoutes(Sites& sites, std::shared_ptr<const fabric::FaultPlan> plan);

  const FaultView& view() const { return view_; }
  void advance(Time now);

  bool touches(fabric::FaultIndex fault, JobId job) const;
  // The same for the same kind of fault on the same links, whenever it comes.
  std::uint64_t digest_of(fabric::FaultIndex fault) const { return faults_[index_of(fault)].digest; }
  // Null if no fault touches the site now.
  std::shared_ptr<const Detour> detour_of(const Site& site);
  // The job restarts on other hardware, away from the faults that touch the site. False if the one that broke
  // its connection hits more than one NIC's or switch's links.
  bool leave_behind(const Site& site, fabric::FaultIndex culprit);

 private:
  struct Fault {
    PartSet parts;
    std::uint64_t digest = 0;
    bool is_local = false;
    std::vector<bool> touches;  // by job
  };

  Sites& sites_;
  FaultView view_;
  std::vector<Fault> faults_;
  std::vector<std::set<fabric::FaultIndex>> left_behind_;  // by job
  std::unordered_map<const Site*, std::shared_ptr<const Detour>> detours_;
};

}  // namespace weft::flow
