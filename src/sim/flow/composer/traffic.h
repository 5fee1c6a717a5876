// The operations under way in a composition. Each advances at its fair rate, which changes as others and
// faults come and go, and stands still while its packets are being lost.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/containers/lockstep_queue.h"
#include "sim/flow/composer/fault_routes.h"
#include "sim/flow/composer/payload_curve.h"
#include "sim/flow/composer/phase_log.h"
#include "sim/flow/composer/scale_up_links.h"
#include "sim/flow/fabric/class_rates.h"
#include "sim/flow/fabric/link_loads.h"
#include "sim/flow/fabric/pauses.h"

namespace weft::flow {

// What the traffic of a composition leaves behind.
struct TrafficRecord {
  struct Job {
    double variance = 0;       // of the waits that came by chance, in square seconds
    bool has_stalled = false;  // since the composer last cleared it
    Time first_on_links = Time::never();
    Time last_on_links;
  };

  PayloadCurve curve;
  LinkLoads loads;
  std::vector<Job> jobs;
  std::map<fabric::FaultIndex, Time> longest_stalls;  // Time::never() if a connection gave up
  std::map<Onset, OnsetUse> onsets;
  std::vector<std::uint64_t> runs;  // by exchange
};

class Traffic {
 public:
  // A job's own number for an operation.
  enum class Ticket : std::uint32_t {};

  struct Outcome {
    const Site* site = nullptr;
    Ticket ticket{};
    // It has left the links, and ends this much later.
    Time latency;
    // By how much later it might have come to this point, with all the uncertainty on its way there.
    Time doubt;
    bool gave_up = false;
    std::optional<fabric::FaultIndex> culprit;
  };

  // All must outlive this object.
  Traffic(Sites& sites, FaultRoutes& faults, const Corrections& corrections, TrafficRecord& record);

  // As if every connection knew of its dead paths already.
  void skip_searches() { searches_ = false; }
  // The site must stay where it is until its outcome.
  void begin(const Site& site, Ticket ticket, Time doubt, Time now);
  void abandon(JobId job, Time now);
  void advance_faults(Time now);
  // Sets the rates. Call it after all other changes at `now`.
  void update(Time now);

  Time deadline();
  std::optional<Outcome> poll(Time now);

  PhaseLog& phases() { return phases_; }
  // An operation of the job whose packets are being lost, and the fault that takes them.
  std::pair<const Site*, std::optional<fabric::FaultIndex>> stuck_operation(JobId job) const;

 private:
  enum class State : std::uint8_t { kFree, kRunning, kLosing, kRecovering };
  struct Operation {
    const Site* site = nullptr;
    Ticket ticket{};
    State state = State::kFree;
    std::uint32_t version = 0;
    std::shared_ptr<const FaultRoutes::Detour> detour;
    PhaseLog::Entry* phase = nullptr;
    Time begun;
    Time since;
    double left = 1;      // as of `since`
    double unbooked = 0;  // what it has done that the links' loads lack
    LinkId slowest_link{};
    Time on_links;  // what its slowest link takes for it alone
    Time alone;     // what the whole takes on its route, without rivals
    Time duration;  // of the whole at its present rate, without its latency
    double uncertainty = 0;
    double variance = 0;
    Time doubt;
    // Of a flow into an incast: the link at its receiver, and the factor by which it slows the others.
    LinkId incast{};
    double pauses = 1;
    // Of an outage.
    Time first_loss = Time::never();
    std::optional<fabric::FaultIndex> culprit;
    bool was_cut_off = false;
    std::uint32_t recoveries = 0;

    const Route& route() const { return detour ? detour->route : site->healthy; }
  };
  struct Due {
    DemandId id{};
    std::uint32_t version = 0;
  };

  Operation& operation(DemandId id) { return operations_[index_of(id)]; }
  ClassId class_of(const Site& site) const {
    return sites_.setup().scenario.jobs[index_of(site.job)].class_id;
  }
  Time next_event();
  void schedule(DemandId id, Time at);
  void place(DemandId id, Time now);
  void run(DemandId id, Time now);
  void lose_packets(DemandId id, std::optional<fabric::FaultIndex> culprit, Time now);
  bool may_have_escaped(const Operation& each, Time now) const;
  void recover(DemandId id, Delay delay, Time now);
  std::span<const DemandId> solve(Time now);
  void set_pauses(DemandId id, std::optional<LinkId> bottleneck);
  Contention contention_of(DemandId id, Time fair, std::optional<ExchangeId> rival) const;
  void set_pace(DemandId id, Time now);
  void enter_phase(DemandId id, const Phase& phase, Time now);
  std::optional<ExchangeId> rival_of(DemandId id) const;
  void record_progress(Operation& each, Time now);
  void stop(DemandId id, Time now);
  void release(DemandId id, Time now);
  void note_moment(PhaseLog::Entry& phase);

  Sites& sites_;
  FaultRoutes& faults_;
  const Corrections& corrections_;
  TrafficRecord& record_;
  ClassRates rates_;
  ScaleUpLinks scale_up_;
  std::vector<Pauses> pauses_;  // by ClassId
  std::set<DemandId> paused_anew_;
  PhaseLog phases_;
  bool searches_;
  // Operations that have begun or ended on the fabric since the rates were last solved. That is done again
  // when there are enough of them, or when it is due.
  std::size_t changes_ = 0;
  std::size_t enough_changes_ = 0;
  Time solve_due_;
  std::vector<Operation> operations_;
  std::vector<DemandId> free_;
  LockstepQueue<Due> events_;
  std::set<PhaseLog::Entry*> grown_;  // phases with more operations than their last moment shows
  std::set<std::tuple<std::uint64_t, fabric::FaultIndex, std::int64_t>> searched_;  // by lane, for each death
};

}  // namespace weft::flow
