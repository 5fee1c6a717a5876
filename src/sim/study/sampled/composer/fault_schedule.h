// Which faults are in force as a composition goes on, and which families have yet to meet a change.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "sim/study/sampled/samples/evidence.h"

namespace weft::study {

class FaultSchedule {
 public:
  FaultSchedule(const Catalogue& catalogue, const FaultList& faults, std::vector<Outage> outages);

  Time next_change() const;
  // Returns the families that it touches.
  std::vector<FamilyId> change(Time now);
  // The family's job restarts on other hardware, and so leaves behind the faults that can have broken the
  // family's connection. Returns the families that it frees, or nothing if a fault is too wide to leave.
  std::optional<std::vector<FamilyId>> leave_behind(FamilyId family);

  const Conditions& conditions(FamilyId family) const { return conditions_[index_of(family)]; }
  bool touches(JobId job) const;
  // The latest that the family has not met yet.
  std::optional<Transition> take_transition(FamilyId family);

 private:
  enum class State : std::uint8_t { kAhead, kInForce, kOver };

  Conditions in_force_for(FamilyId family) const;
  void await(Transition transition);

  const Catalogue& catalogue_;
  const FaultList& faults_;
  std::vector<Outage> outages_;  // in order of fault
  std::vector<State> states_;
  std::set<std::pair<JobId, FaultId>> left_behind_;
  std::vector<Conditions> conditions_;               // by family
  std::vector<std::optional<Transition>> awaiting_;  // by family
};

}  // namespace weft::study
