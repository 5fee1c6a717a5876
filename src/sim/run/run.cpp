#include "sim/run/run.h"

#include <algorithm>
#include <chrono>

#include "network/fabric/faults/fault_plan.h"
#include "sim/analysis/deadlock.h"
#include "sim/analysis/fault_impact.h"
#include "sim/analysis/measure.h"
#include "sim/assembly/network.h"
#include "sim/engine/engine.h"
#include "sim/engine/threads.h"
#include "sim/run/link_meter.h"
#include "sim/run/tap_reader.h"
#include "sim/run/watcher.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

constexpr std::int64_t kTimeoutsUntilStalled = 1000;
// Links that have held each other up for this many round trips will not stop by themselves.
constexpr std::int64_t kRoundTripsUntilDeadlock = 500;
constexpr std::int64_t kRoundTripsBetweenStopChecks = 2;
// Keeps every sum of times far from overflow.
constexpr Time kLatestEnd = Time::seconds(86'400) * 10;

// A thread gains more than its barriers cost once it has about kSendersPerThread sending hosts. The processes
// of a team are taken to have one core each.
unsigned default_threads(const Setup& setup, const engine::Team& team) {
  if (team.size() > 1) return 1;
  constexpr unsigned kSendersPerThread = 128;
  unsigned senders = 0;
  for (std::uint32_t gpu = 0; gpu < setup.topology->gpus(); ++gpu) {
    if (setup.workload->outgoing(GpuId{gpu}) > 0) ++senders;
  }
  return std::clamp(senders / kSendersPerThread, 1U, engine::usable_cores());
}

// How long nothing may be delivered before a run counts as stalled.
Time stall_timeout(const Setup& setup) {
  const TransportSettings& transport = setup.scenario.transport;
  Time step = std::max(*transport.timeout, setup.round_trip);
  for (const fabric::FaultSpec& fault : setup.scenario.faults) {
    if (fault.kind == fabric::FaultKind::kSlow) step = std::max(step, fault.rate.time_for(transport.mtu));
  }
  return std::min(step, kLatestEnd / kTimeoutsUntilStalled) * kTimeoutsUntilStalled +
         setup.faults->longest_flap_period() * 2;
}

// Drives the scheduler until the run is over. It decides only at simulated times that follow from the run
// itself, so the wall clock, which sets the length of the slices in between, cannot change a result.
class Supervisor {
 public:
  Supervisor(const Setup& setup, const RunOptions& options, Network& network, engine::Scheduler& scheduler,
             Watcher& watcher, LinkMeter* meter, std::function<bool()> should_stop = {})
      : setup_(setup),
        options_(options),
        network_(network),
        scheduler_(scheduler),
        watcher_(watcher),
        meter_(meter),
        should_stop_(std::move(should_stop)),
        slice_(network.lookahead()) {
    if (options.tap) tap_.emplace(*options.tap, *setup.topology, network);
  }

  Stop run() {
    try {
      return run_to_the_end();
    } catch (const Interrupted&) {
      return {*scheduler_.interrupted_at(), Status::kInterrupted, deadlock_};
    } catch (const StoppedEarly&) {
      return {reached_, Status::kFinished, deadlock_};
    }
  }

 private:
  struct Interrupted : std::exception {};
  struct StoppedEarly : std::exception {};

  Stop run_to_the_end() {
    const Time limit =
        should_stop_ ? kLatestEnd : std::min(setup_.scenario.time_limit.value_or(kLatestEnd), kLatestEnd);
    const Time wait = stall_timeout(setup_);
    for (Time checkpoint;;) {
      const Time next = recovery_deadline(checkpoint) + wait;
      if (next <= checkpoint) return {checkpoint, Status::kStalled, deadlock_};
      checkpoint = std::min(next, limit + Time::ps(1));
      if (const auto stuck = advance_checking_for_deadlock(checkpoint))
        return {*stuck, Status::kStalled, deadlock_};
      if (next > limit) return {limit, Status::kTimeLimit, deadlock_};
    }
  }

  // Looks for a deadlock at regular times. Returns the time of the check if the run can go no further.
  std::optional<Time> advance_checking_for_deadlock(Time end) {
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    const Time period = setup_.round_trip * kRoundTripsUntilDeadlock;
    while (has_flow_control(setup_.scenario) && scheduler_.next_event() < end) {
      // A deadlock keeps renewing its pauses, so there is none in a period without events.
      const Time check = period * (scheduler_.next_event() / period + 1);
      if (only_keep_alives_remain(check - period, period)) return std::min(check, end);
      if (check >= end) break;
      advance(check);
      const auto cycle = find_deadlock(*setup_.topology, network_, check - period);
      if (!deadlock_) deadlock_ = cycle;
      if (cycle && !switching.pfc.watchdog && last_progress() < check - period) return check;
    }
    advance(end);
    return std::nullopt;
  }

  // The devices of a scheduled fabric would follow a link that flaps for good long after the jobs have ended.
  bool only_keep_alives_remain(Time now, Time quiet) const {
    return fabric::is_scheduled(setup_.scenario.switching.kind) && last_progress() + quiet < now &&
           network_.unfinished().empty();
  }

  // The last delivery, or the last thing still to come that could lead to one.
  Time last_progress() const {
    Time last = setup_.faults->last_change();
    for (const Goodput& tally : network_.goodput()) last = std::max(last, tally.last_delivery());
    for (const HostGroup* hosts : network_.hosts()) last = std::max(last, hosts->last_wake());
    for (const Time theirs : network_.team().gather(last)) last = std::max(last, theirs);
    return last;
  }

  // The time by which the route changes, watchdogs and retries that follow the last progress have all acted.
  Time recovery_deadline(Time now) const {
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    const bool pauses = has_flow_control(setup_.scenario);
    Time last = last_progress();
    if (runs_routing_protocol(setup_.scenario) || (pauses && !fabric::is_scheduled(switching.kind))) {
      last += std::max({switching.routing.convergence, switching.routing.silent_convergence,
                        switching.pfc.watchdog ? switching.pfc.watchdog_time * 2 : Time()});
    }
    const bool retrying = std::ranges::any_of(network_.unfinished(), &Unfinished::retry_limit_pending);
    return retrying ? std::max(last, now) : last;
  }

  void advance(Time end) {
    const Time period = setup_.round_trip * kRoundTripsBetweenStopChecks;
    while (should_stop_ && scheduler_.next_event() < end) {
      reached_ = std::min(period * (scheduler_.next_event() / period + 1), end);
      run_until(reached_);
      if (should_stop_()) throw StoppedEarly();
    }
    while (watcher_.next_sample() < end) {
      advance_in_slices(watcher_.next_sample());
      watcher_.sample();
    }
    advance_in_slices(end);
  }

  void advance_in_slices(Time end) {
    using namespace std::chrono_literals;
    while ((options_.on_progress || tap_) && scheduler_.next_event() + slice_ < end) {
      const Time slice_end = scheduler_.next_event() + slice_;
      const auto started = std::chrono::steady_clock::now();
      run_until(slice_end);
      // A team keeps in step by its first member's clock.
      const auto took = network_.team().gather(std::chrono::steady_clock::now() - started).front();
      if (took < 50ms) slice_ = std::min(slice_ * 2, network_.lookahead() * 1024);
      if (took > 200ms) slice_ = std::max(slice_ / 2, network_.lookahead());

      const Time limit = setup_.scenario.time_limit.value_or(kLatestEnd) + Time::ps(1);
      if (options_.on_progress)
        options_.on_progress({slice_end, share_delivered(), false, ratio(slice_end, limit)});
    }
    run_until(end);
  }

  void run_until(Time end) {
    while (meter_ != nullptr) {
      const Time look = meter_->next_look(scheduler_.next_event());
      if (look > end) break;
      run_scheduler_until(look);
      meter_->look(look);
    }
    run_scheduler_until(end);
  }

  void run_scheduler_until(Time end) {
    scheduler_.run_until(end);
    if (scheduler_.interrupted_at()) throw Interrupted();
    if (tap_) tap_->flush(end);
  }

  double share_delivered() const {
    Bytes here;
    for (const Goodput& tally : network_.goodput()) here += tally.total();
    Bytes delivered;
    for (const Bytes part : network_.team().gather(here)) delivered += part;
    const Bytes all = setup_.workload->payload();
    return all == Bytes() ? 0 : ratio(delivered, all);
  }

  const Setup& setup_;
  const RunOptions& options_;
  Network& network_;
  engine::Scheduler& scheduler_;
  Watcher& watcher_;
  LinkMeter* meter_;  // null for a sample, which reports no links
  std::function<bool()> should_stop_;
  std::optional<TapReader> tap_;
  Time slice_;
  Time reached_;
  std::optional<std::string> deadlock_;
};

// Racks are a part of the engine, so a scheduler that takes its place does without them.
Network::Racks racks_for(const RunOptions& options) {
  return options.make_scheduler ? Network::Racks::kNever : Network::Racks::kWhereQuicker;
}

std::unique_ptr<engine::Scheduler> make_scheduler(const Network& network, unsigned threads,
                                                  const RunOptions& options) {
  const std::vector<Unit*> units = network.units();
  if (options.make_scheduler) return options.make_scheduler(units, network.lookahead());
  return std::make_unique<engine::Engine>(units, engine::EngineOptions{.lookahead = network.lookahead(),
                                                                       .threads = threads,
                                                                       .places = network.places(),
                                                                       .team = options.team,
                                                                       .interrupt = options.interrupt});
}

}  // namespace

unsigned threads_for(const Setup& setup, const RunOptions& options) {
  return options.threads ? *options.threads : default_threads(setup, *options.team);
}

Sample run_sample(const Setup& setup, const RunOptions& options, const std::function<bool()>& should_stop) {
  const unsigned threads = threads_for(setup, options);
  Network network(setup, threads, *options.team, racks_for(options));
  const std::unique_ptr<engine::Scheduler> scheduler = make_scheduler(network, threads, options);
  Watcher watcher(setup, network, {});
  const Stop stop = Supervisor(setup, options, network, *scheduler, watcher, nullptr, should_stop).run();
  return {.interrupted = stop.unfinished_as == Status::kInterrupted,
          .counters = count_packets(network, *scheduler),
          .fault_losses = collect_fault_losses(setup, network)};
}

Result run(const Setup& setup, const RunOptions& options) {
  ensure(setup.scenario.fidelity == Fidelity::kPacket, "a sampled scenario is run by a study");
  const unsigned threads = threads_for(setup, options);
  Network network(setup, threads, *options.team, racks_for(options));
  std::unique_ptr<engine::Scheduler> scheduler = make_scheduler(network, threads, options);
  Watcher watcher(setup, network, options.watches);
  LinkMeter meter(setup, network, *scheduler);
  const Stop stop = Supervisor(setup, options, network, *scheduler, watcher, &meter).run();
  const Counters counters = count_packets(network, *scheduler);
  scheduler.reset();  // which frees its memory for the readings
  NetworkReadings readings = take_readings(setup, network, counters, meter.finish(stop.time), stop.time);
  watcher.stop(stop.time);
  network.free_devices();
  // A list of millions of links would take seconds to write.
  const bool list_links = options.list_links && stop.unfinished_as != Status::kInterrupted;
  Result result = measure(setup, std::move(readings), stop, list_links);
  result.watches = watcher.finish(result.time);
  return result;
}

}  // namespace weft::sim
