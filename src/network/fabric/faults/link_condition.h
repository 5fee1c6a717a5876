// The health of one link as a function of time. It is computed when asked for and needs no events, so a
// flapping link that carries no traffic costs nothing to simulate.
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
  struct Errors {
    // The worse of the two for `bytes` on the wire. Only bit errors strike what does not count as a packet.
    Chance chance_for(std::uint32_t bytes, bool counts_as_packet = true) const;

    Chance per_packet;
    Chance per_bit;
  };

  std::optional<FaultIndex> dead;  // the fault by which the link carries nothing
  bool down = false;               // dead, and both ends have lost their carrier
  Errors loss;
  Errors corruption;
  std::optional<Rate> rate;
  Time until = Time::never();  // when any of this may next change
};

// Such a fault has always been there, so every device that can detect it has done so.
bool is_dead_from_start(const FaultSpec& fault);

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

  // The link as seen by a device that detects every change late: by `carrier_delay` if the link's ends lose
  // their carrier, and else by `silent_delay`. An outage that is over by then is never detected, and one that
  // is there from the start has been.
  struct DetectedOutage {
    bool dead = false;
    Time until = Time::never();  // when `dead` may next change
  };
  DetectedOutage detected_outage(Time time, Time carrier_delay, Time silent_delay) const;

 private:
  std::vector<Effect> effects_;
};

}  // namespace weft::fabric
