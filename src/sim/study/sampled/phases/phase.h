// The two things that are sampled: a phase, in which an exchange runs at a steady rate, and a transition, at
// which faults begin or end.
#pragma once

#include <vector>

#include "sim/study/sampled/phases/fault_list.h"

namespace weft::study {

enum class PhaseId : std::uint32_t {};

// An exchange, with the contenders' exchanges that run beside it and the faults that touch it.
struct Phase {
  ExchangeId exchange{};
  std::vector<ExchangeId> cross_traffic;  // in order
  ActiveFaults active_faults;

  auto operator<=>(const Phase&) const = default;
};

// A moment at which faults begin or end, as it affects one communicator set.
struct Transition {
  struct Fault {
    FaultId id{};
    bool is_new = false;        // the set has not run under it yet
    std::int64_t age_ps = 0;    // before this moment
    std::int64_t lasts_ps = 0;  // from this moment: zero if it ends here

    auto operator<=>(const Fault&) const = default;
  };

  std::int64_t at_ps = 0;
  std::vector<Fault> faults;
  CommSetId comm_set{};

  auto operator<=>(const Transition&) const = default;
};

}  // namespace weft::study
