// The operations under way in a composition. Each advances at the pace that was measured for its present
// phase, and changes pace when rivals or faults come and go.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "sim/study/sampled/composer/fault_schedule.h"
#include "sim/study/sampled/composer/payload_curve.h"
#include "sim/study/sampled/phases/due_list.h"

namespace weft::study {

// A family's first operation after a transition.
struct Encounter {
  Transition transition;
  Time at;
  const Setback* setback = nullptr;  // null without a sample
};

class Traffic {
 public:
  // With `at_worst`, every time is as long as its uncertainty allows.
  Traffic(const Catalogue& catalogue, Evidence& evidence, FaultSchedule& schedule, PayloadCurve& curve,
          bool at_worst);

  void begin(SiteId site, const workload::Collective& collective, Time now);
  void handle_new_conditions(const std::vector<FamilyId>& families);
  // Drops a job's operations.
  void abandon(JobId job, Time now);
  // Once all that happens at `now` has been told, sets the pace of what has changed.
  std::vector<Encounter> settle(Time now);

  Time deadline();
  std::optional<SiteId> poll_ended(Time now);

  // For how long each of a job's phases has run since the last call.
  std::map<PhaseId, Time> take_time_in_phases(JobId job);
  // An exchange of the job that is under way.
  std::optional<ExchangeId> any_of(JobId job) const;

 private:
  struct Flight {
    std::optional<ExchangeId> exchange;
    std::int64_t occurrence = 0;
    double left = 1;  // as of `since`
    Time since;
    Time duration = Time::never();  // of the whole, at its present pace
    Time held_until;
    std::uint32_t version = 0;
  };
  struct Activity {
    std::uint32_t flights = 0;
    std::optional<PhaseId> phase;
    Evidence::Source source;
    Time since;
    std::vector<std::int64_t> occurrences;  // by seat
  };
  struct Landing {
    SiteId site{};
    std::uint32_t version = 0;
  };

  void stir(FamilyId family);
  void stir_with_rivals(ExchangeId id);
  void remove(SiteId site, Time now);
  void account(SiteId site, Time now);
  void pace(SiteId site, Time now);
  void pace_all(FamilyId family, Time now);
  void enter_phase(ExchangeId id, std::optional<PhaseId> phase, Time now);
  Phase phase_now(ExchangeId id) const;
  Encounter meet(Transition transition, Time now);

  const Catalogue& catalogue_;
  Evidence& evidence_;
  FaultSchedule& schedule_;
  PayloadCurve& curve_;
  bool at_worst_;
  std::vector<Flight> flights_;       // by site
  std::vector<Activity> activities_;  // by exchange
  std::set<ExchangeId> stirred_;      // may be in another phase now
  std::vector<SiteId> begun_;
  DueList<Landing> landings_;
  std::map<JobId, std::map<PhaseId, Time>> time_in_phases_;
};

}  // namespace weft::study
