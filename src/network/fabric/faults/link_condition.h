// The health of one link as a function of time. It needs no events, so a link that nobody uses flaps for
// free.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "network/fabric/faults/fault_spec.h"

namespace weft::fabric {

// A position in the scenario's list of faults.
enum class FaultIndex : std::uint32_t {};

// Of overlapping faults, the worst of each kind holds.
struct LinkState {
  struct Chance {
    double probability = 0;
    FaultIndex fault{};
  };

  std::optional<FaultIndex> dead;  // carries nothing
  bool down = false;               // and both ends know
  Chance loss;
  Chance corruption;
  std::optional<Rate> rate;
  Time until = Time::never();  // when any of this may next change
};

class LinkCondition {
 public:
  struct Effect {
    FaultIndex fault{};
    const FaultSpec* spec = nullptr;
    Time phase;  // by which a flap's first outage follows the fault's start
  };

  void add(const Effect& effect) { effects_.push_back(effect); }
  bool always_healthy() const { return effects_.empty(); }

  LinkState at(Time time) const;

  // What is believed by someone who learns of every change late: after `noticed` if the link's ends see it,
  // and else after `silent`. An outage that is over by then is never believed.
  struct Belief {
    bool dead = false;
    Time until = Time::never();
  };
  Belief believed_dead(Time time, Time noticed, Time silent) const;

 private:
  std::vector<Effect> effects_;
};

}  // namespace weft::fabric
