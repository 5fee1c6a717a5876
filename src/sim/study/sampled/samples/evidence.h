// All that the samples have shown, for the composition to look up.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "sim/study/sampled/samples/fault_list.h"
#include "sim/study/sampled/samples/measurement.h"

namespace weft::study {

enum class PhaseId : std::uint32_t {};

// An exchange, with the rival exchanges that run beside it and the faults that touch it.
struct Phase {
  ExchangeId exchange{};
  std::vector<ExchangeId> company;  // in order
  Conditions conditions;

  auto operator<=>(const Phase&) const = default;
};

// A moment at which faults begin or end, as one family meets it.
struct Transition {
  struct Fault {
    FaultId id{};
    bool is_new = false;        // the family has not run under it yet
    std::int64_t age_ps = 0;    // before this moment
    std::int64_t lasts_ps = 0;  // from this moment: zero if it ends here

    auto operator<=>(const Fault&) const = default;
  };

  std::int64_t at_ps = 0;
  std::vector<Fault> faults;
  FamilyId family{};

  auto operator<=>(const Transition&) const = default;
};

// What the family's first operation after a transition suffered. Its times count from that operation.
struct Setback {
  Time offset;               // from the transition to the operation, in the sample
  std::vector<Time> delays;  // by seat; Time::never() if the site did not get through
  std::optional<Time> gives_up_after;
  std::uint32_t samples = 0;
};

class Evidence {
 public:
  struct Source {
    const Measurement* measurement = nullptr;  // null until the exchange has any
    double uncertainty = 0;
  };

  Evidence(const sim::Setup& setup, const Catalogue& catalogue);

  PhaseId find_or_add(const Phase& phase);
  std::optional<PhaseId> find(const Phase& phase) const;
  const Phase& phase(PhaseId id) const { return entries_[index_of(id)].phase; }
  Measurement& measurement(PhaseId id) { return entries_[index_of(id)].measurement; }
  const Measurement& measurement(PhaseId id) const { return entries_[index_of(id)].measurement; }
  // A phase without samples borrows from the slowest that has a part of its company and faults.
  Source source_of(PhaseId id) const;

  const Setback* setback(const Transition& transition) const;
  void record(const Transition& transition, Setback setback);

 private:
  struct Entry {
    Phase phase;
    Measurement measurement;
  };

  const sim::Setup& setup_;
  const Catalogue& catalogue_;
  std::deque<Entry> entries_;
  std::map<Phase, PhaseId> ids_;
  std::vector<std::vector<PhaseId>> by_exchange_;
  std::map<Transition, Setback> setbacks_;
};

}  // namespace weft::study
