// The states in which operations run. A composition lists those that it met, and takes corrections for them
// from packet-level samples.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sim/flow/composer/sites.h"

namespace weft::flow {

// The operations of one exchange that full links slow about equally, for the same reason.
struct Phase {
  ExchangeId exchange{};
  std::uint64_t faults = 0;  // a digest of those in force that touch it, or zero
  std::optional<ExchangeId> rival;
  int slowdown = 0;  // rounded to half doublings

  auto operator<=>(const Phase&) const = default;
};

// The time of packets over that of fair rates.
struct Correction {
  std::map<std::uint64_t, double> by_lane;  // never empty
  std::vector<double> factors;              // the same, from which other lanes draw theirs
  double uncertainty = 0;
  double amount = 0;  // of an operation, in the longest sample
  bool never_finishes = false;

  double factor_for(const Site& site) const;
  double mean() const;
};

// The operations of one exchange that one outage hits.
struct Onset {
  ExchangeId exchange{};
  std::uint64_t fault = 0;  // a digest
  Time when;  // the paths were whole again; for NICs that search for live paths, when the link died

  bool operator<(const Onset& other) const {
    return std::tie(exchange, fault, when) < std::tie(other.exchange, other.fault, other.when);
  }
};

struct Corrections {
  std::map<Phase, Correction> phases;
  std::map<Onset, Time> recoveries;  // from when the paths are whole again until the operations go on

  struct Found {
    const Correction* correction = nullptr;
    bool is_own = false;
  };
  // A phase without a sample borrows from the most similar phase of its exchange.
  Found find(const Phase& phase) const;
};

// What a composition saw of a phase.
struct PhaseUse {
  struct Running {
    const Site* site = nullptr;
    Time duration;
  };

  Corrections::Found source;
  std::vector<fabric::FaultIndex> faults;
  double weight = 0;  // the largest share of a step for which it ran
  Time longest;
  double uncertainty = 0;   // the mean over its runs
  double doubt_of_job = 1;  // the share of its job's time that all phases together leave uncertain
  std::uint64_t runs = 0;
  std::uint64_t most_at_once = 0;  // communicators
  bool is_contended = false;
  // Some of its operations at one moment, and the others that competed with them.
  std::vector<Running> measured;
  std::vector<Running> rivals;
};

struct OnsetUse {
  std::vector<const Site*> sites;
  // Of the first of them.
  Time begun;
  Time first_loss;
  Time whole_again;
};

}  // namespace weft::flow
