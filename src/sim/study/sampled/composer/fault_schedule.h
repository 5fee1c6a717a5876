// Which faults are in force as a composition goes on, and which communicator sets have not run since the last
// change.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "sim/study/sampled/phases/phase.h"

namespace weft::study {

class FaultSchedule {
 public:
  FaultSchedule(const Catalogue& catalogue, const FaultList& faults, std::vector<Outage> outages);

  Time next_change() const;
  // Applies the changes that are due, and returns the sets that they touch.
  std::vector<CommSetId> change(Time now);
  // The set's job restarts on other hardware, and so leaves behind the faults that can have broken the set's
  // connection. Returns the sets that are freed, or nothing if a fault is too wide to leave.
  std::optional<std::vector<CommSetId>> leave_behind(CommSetId comm_set);

  const ActiveFaults& active_faults(CommSetId comm_set) const { return active_faults_[index_of(comm_set)]; }
  bool touches(JobId job) const;
  // The latest transition since the set last ran, if there is one.
  std::optional<Transition> take_transition(CommSetId comm_set);

 private:
  enum class State : std::uint8_t { kAhead, kInForce, kOver };

  ActiveFaults in_force_for(CommSetId comm_set) const;
  void await(Transition transition);

  const Catalogue& catalogue_;
  const FaultList& faults_;
  std::vector<Outage> outages_;  // in order of fault
  std::vector<State> states_;
  std::set<std::pair<JobId, FaultId>> left_behind_;
  std::vector<ActiveFaults> active_faults_;          // by communicator set
  std::vector<std::optional<Transition>> awaiting_;  // by communicator set
};

}  // namespace weft::study
