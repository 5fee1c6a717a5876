#include "sim/flow/composer/composition.h"

#include <cmath>

#include "sim/flow/composer/checkpoint_schedule.h"
#include "sim/flow/composer/flow_run.h"
#include "sim/flow/composer/step_run.h"
#include "sim/flow/fabric/seconds.h"
#include "sim/host/goodput.h"
#include "workload/jobs/workload.h"

namespace weft::flow {
namespace {

constexpr Time kLatestComposed = Time::seconds(Period::kSecondsInDay * 10);
constexpr std::size_t kCurveSteps = 1000;
// So many steps, or so many operations, are enough to know the mean time of a step.
constexpr std::int64_t kStepsForMean = 64;
constexpr std::uint64_t kOperationsForMean = 200'000;
// Nineteen draws in twenty lie within so many standard deviations.
constexpr double kDeviations = 2;

// A job's steps since the last thing that changed their time.
struct SteadySteps {
  std::int64_t steps = 0;
  Time time;
  workload::GpuTime gpu_time;
  Time doubt;
  double variance = 0;

  Time mean() const { return std::max(time / steps, Time::ps(1)); }
};

class Composer {
 public:
  Composer(Sites& sites, const Corrections& corrections, const Request& request)
      : sites_(sites),
        setup_(sites.setup()),
        request_(request),
        limit_(std::min(request.time_limit.value_or(kLatestComposed), kLatestComposed)),
        result_{make_record(setup_)},
        faults_(sites, request.faults),
        traffic_(sites, faults_, corrections, result_.traffic),
        states_(request.jobs.size()) {
    for (std::uint32_t job = 0; job < states_.size(); ++job) {
      const auto [start, steps] = request.jobs[job];
      result_.jobs.push_back({JobProgress(start), steps == 0 ? std::optional(start) : std::nullopt});
      if (steps > 0) states_[job].wakes_at = start;
      const std::optional<JobId> training = training_job_of(JobId{job});
      if (!training || steps == 0) continue;
      const workload::Checkpoints& given =
          std::get<workload::TrainingWork>(setup_.scenario.jobs[index_of(*training)].work).checkpoints;
      states_[index_of(*training)].checkpoints.emplace(JobId{job}, *given.every, *given.blocking);
      states_[job].wakes_at = Time::never();
    }
  }

  Composition run(const std::atomic<bool>* interrupt) && {
    while (!is_over()) {
      if (interrupt != nullptr && *interrupt) throw Interrupted();
      const Time next = next_event();
      if (next == Time::never()) break;
      result_.met_time_limit = next > limit_;
      now_ = std::min(next, limit_);
      if (result_.met_time_limit) break;
      advance();
    }
    for (std::uint32_t index = 0; index < states_.size(); ++index) {
      Composition::Job& job = result_.jobs[index];
      if (const auto [site, culprit] = traffic_.stuck_operation(JobId{index}); site != nullptr) {
        job.stuck = site->exchange;
        job.culprit = culprit;
      }
      if (states_[index].checkpoints) job.waited_for_checkpoints = states_[index].checkpoints->waited();
      if (states_[index].run() != nullptr) drop_step(JobId{index});
      job.chance = from_seconds(kDeviations * std::sqrt(result_.traffic.jobs[index].variance));
    }
    result_.traffic.loads.share_out(faults_.view());
    result_.phases = traffic_.phases().take();
    for (auto& [phase, use] : result_.phases) {
      const std::size_t job = index_of(sites_[phase.exchange].job);
      if (const std::optional<Time> end = result_.jobs[job].end)
        use.doubt_of_job = ratio(result_.jobs[job].doubt, *end - request_.jobs[job].start);
    }
    result_.end = now_;
    return std::move(result_);
  }

 private:
  struct State {
    std::optional<StepRun> step;
    std::optional<FlowRun> flows;
    Time step_start;
    double variance_before = 0;
    Stretch::Kind kind{};  // of the step under way
    Time wakes_at = Time::never();
    bool is_running = false;  // it has begun, and has neither ended nor failed
    SteadySteps steady;
    std::optional<CheckpointSchedule> checkpoints;  // of a training job
    std::vector<Time> compute_by_rank;              // in the last step that was walked

    JobRun* run() {
      if (flows) return &*flows;
      return step ? &*step : nullptr;
    }
  };

  // Of a job that writes checkpoints.
  std::optional<JobId> training_job_of(JobId job) const {
    return layout_of(job) == nullptr ? setup_.workload->partner_of(job) : std::nullopt;
  }

  bool is_over() const {
    return std::ranges::all_of(result_.jobs,
                               [&](const Composition::Job& job) { return job.end || job.failed_at; });
  }

  Time next_event() {
    Time next = traffic_.deadline();
    for (State& state : states_)
      next = std::min({next, state.wakes_at, state.run() != nullptr ? state.run()->deadline() : next});
    if (next < Time::never()) last_hope_ = now_;
    // A link that flaps for good has shown all that it does after a few periods.
    const fabric::FaultPlan& plan = faults_.view().plan();
    const bool is_hopeless =
        next == Time::never() && plan.longest_flap_period() > Time() &&
        now_ > std::max(last_hope_, plan.last_change() + faults_.view().longest_delay()) +
                   plan.longest_flap_period() * 4;
    return is_hopeless ? next : std::min(next, faults_.view().next_change());
  }

  void advance() {
    while (const std::optional<Traffic::Outcome> outcome = traffic_.poll(now_)) {
      if (outcome->gave_up) {
        fail(*outcome);
      } else {
        states_[index_of(outcome->site->job)].run()->handle_sent(*outcome, now_);
      }
    }
    if (faults_.view().next_change() <= now_) change_faults();
    for (std::uint32_t job = 0; job < states_.size(); ++job) advance(JobId{job});
    traffic_.update(now_);
  }

  void advance(JobId job) {
    State& state = states_[index_of(job)];
    if (JobRun* run = state.run()) {
      run->handle_deadline(now_);
      if (run->has_ended()) end_step(job);
    }
    if (state.wakes_at <= now_) wake(job);
    // A step without any work has ended already.
    if (state.run() != nullptr && state.run()->has_ended()) state.wakes_at = now_;
  }

  void change_faults() {
    traffic_.advance_faults(now_);
    reset_steady_state(now_);
    const std::vector<fabric::ResolvedFault>& faults = request_.faults->faults();
    for (std::uint32_t index = 0; index < faults.size(); ++index) {
      const fabric::FaultSpec& spec = faults[index].spec;
      if (spec.at != now_ && spec.until != now_) continue;
      for (std::uint32_t job = 0; job < states_.size(); ++job) {
        if (!faults_.touches(fabric::FaultIndex{index}, JobId{job})) continue;
        Stretch::Kind& kind = states_[job].kind;
        kind = std::max(kind, spec.at == now_ ? Stretch::Kind::kOnset : Stretch::Kind::kRepair);
      }
    }
  }

  bool is_degraded(JobId job) const {
    for (std::uint32_t index = 0; index < request_.faults->faults().size(); ++index) {
      const fabric::FaultIndex fault{index};
      if (faults_.view().is_in_force(fault) && faults_.touches(fault, job)) return true;
    }
    return layout_of(job) != nullptr && pace_of(job).has_straggler_between(now_, now_);
  }

  // Steps that begin before `until` do not count towards the mean from which later ones are extrapolated.
  void reset_steady_state(Time until) {
    steady_since_ = std::max(steady_since_, until);
    operations_since_ = 0;
    for (State& state : states_) state.steady = {};
  }

  std::int64_t steps_left(JobId job) const {
    return request_.jobs[index_of(job)].steps - result_.jobs[index_of(job)].progress.steps_done();
  }

  bool waits_for_checkpoint(JobId job) {
    CheckpointSchedule& schedule = *states_[index_of(job)].checkpoints;
    const std::int64_t done = result_.jobs[index_of(job)].progress.steps_done();
    if (schedule.begins(done, steps_left(job) == 0)) {
      // It is running from now on, so that no step is extrapolated before it has woken.
      State& writer = states_[index_of(schedule.writer())];
      writer.wakes_at = now_;
      writer.is_running = true;
      ++checkpoints_under_way_;
    }
    return schedule.holds(done, steps_left(job) == 0, now_);
  }

  // The steps beside a checkpoint say nothing of the others, whose mean stays as it is.
  void end_checkpoint(JobId writer, JobId training) {
    State& state = states_[index_of(writer)];
    state.is_running = false;
    if (steps_left(writer) > 0) state.wakes_at = Time::never();
    --checkpoints_under_way_;
    steady_since_ = std::max(steady_since_, now_);
    if (states_[index_of(training)].checkpoints->end(now_)) states_[index_of(training)].wakes_at = now_;
  }

  void wake(JobId job) {
    State& state = states_[index_of(job)];
    state.wakes_at = Time::never();
    if (state.checkpoints && waits_for_checkpoint(job)) return;
    if ((!state.is_running || steps_left(job) == 0) && !training_job_of(job)) reset_steady_state(now_);
    state.is_running = steps_left(job) > 0;
    if (!state.is_running) {
      result_.jobs[index_of(job)].end = now_;
      return;
    }
    state.kind = is_degraded(job) ? Stretch::Kind::kDegraded : Stretch::Kind::kHealthy;
    if (is_steady() && extrapolate(job)) return;
    state.step_start = now_;
    state.variance_before = result_.traffic.jobs[index_of(job)].variance;
    result_.traffic.loads.begin_step(job);
    if (layout_of(job) == nullptr) {
      state.flows.emplace(sites_, traffic_, job, now_);
      return;
    }
    const std::vector<workload::RankTimeline>& timelines = result_.jobs[index_of(job)].timelines;
    state.step.emplace(sites_, traffic_, job, now_,
                       StepRun::Options{pace_of(job),
                                        request_.traces_ranks &&
                                            std::ranges::none_of(timelines, &workload::RankTimeline::is_full),
                                        is_chain(job) && result_.jobs[index_of(job)].steps_walked > 0});
  }

  // The first members of a chain end long before the last, and go on to the next iteration.
  bool is_chain(JobId job) const {
    const auto* work = std::get_if<workload::CollectiveWork>(&setup_.scenario.jobs[index_of(job)].work);
    return work != nullptr && workload::is_chain(work->collective.kind);
  }

  const workload::Layout* layout_of(JobId job) const { return setup_.workload->job(job).layout(); }

  // Each step has its own jitter. Stragglers are faults, which a request may leave out.
  workload::Pace pace_of(JobId job) const {
    workload::Pace pace = layout_of(job)->pace();
    const std::int64_t step = result_.jobs[index_of(job)].steps_walked;
    if (step > 0) pace.key = mix(pace.key, static_cast<std::uint64_t>(step));
    if (request_.faults != setup_.faults) pace.stragglers.clear();
    return pace;
  }

  void add_compute(JobId job, std::int64_t steps) {
    const std::vector<Time>& each = states_[index_of(job)].compute_by_rank;
    std::vector<Time>& sums = result_.jobs[index_of(job)].compute_by_rank;
    sums.resize(each.size());
    for (std::size_t rank = 0; rank < each.size(); ++rank) sums[rank] += each[rank] * steps;
  }

  void extend_timelines(JobId job) {
    if (!request_.traces_ranks) return;
    const std::vector<workload::Rank>& ranks = layout_of(job)->traced_ranks();
    std::vector<workload::RankTimeline>& timelines = result_.jobs[index_of(job)].timelines;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      if (index == timelines.size())
        timelines.push_back({index_of(ranks[index]), layout_of(job)->gpu_of(ranks[index])});
      for (const auto& span : states_[index_of(job)].step->spans_of(ranks[index])) {
        if (!timelines[index].is_full()) timelines[index].spans.push_back(span);
      }
    }
  }

  void end_step(JobId id) {
    State& state = states_[index_of(id)];
    Composition::Job& job = result_.jobs[index_of(id)];
    TrafficRecord::Job& traffic = result_.traffic.jobs[index_of(id)];
    const Time length = now_ - state.step_start;
    const Time doubt = std::max(state.run()->latest() - now_, Time());
    const workload::GpuTime spent = state.step ? state.step->gpu_time(length) : workload::GpuTime();
    if (state.step) {
      state.compute_by_rank = state.step->compute_by_rank();
      add_compute(id, 1);
      if (pace_of(id).has_straggler_between(state.step_start, now_))
        state.kind = std::max(state.kind, Stretch::Kind::kDegraded);
    }
    if (std::exchange(traffic.has_stalled, false)) {
      if (state.kind != Stretch::Kind::kRepair) state.kind = Stretch::Kind::kOnset;
      reset_steady_state(now_);
    }
    job.progress.add({state.kind, state.step_start, now_, 1}, spent);
    job.doubt += doubt;
    ++job.steps_walked;
    // The mean is frozen once it is known, since a job that is being extrapolated no longer competes with
    // this one.
    if (state.step && state.step_start >= steady_since_ && checkpoints_under_way_ == 0 &&
        (job.steps_walked > 1 || !is_chain(id)) && !is_steady()) {
      SteadySteps& steady = state.steady;
      ++steady.steps;
      steady.time += length;
      steady.doubt += doubt;
      steady.variance += traffic.variance - state.variance_before;
      std::ranges::transform(steady.gpu_time.by_purpose, spent.by_purpose, steady.gpu_time.by_purpose.begin(),
                             std::plus());
      operations_since_ += state.step->operations();
    }
    close_step(id);
    state.wakes_at = now_;
    if (const std::optional<JobId> training = training_job_of(id)) end_checkpoint(id, *training);
  }

  void close_step(JobId job) {
    State& state = states_[index_of(job)];
    traffic_.phases().end_step(job, now_ - state.step_start);
    if (state.step) extend_timelines(job);
    if (state.flows) result_.jobs[index_of(job)].transfers = state.flows->transfers();
    state.step.reset();
    state.flows.reset();
  }

  void drop_step(JobId job) {
    traffic_.abandon(job, now_);
    close_step(job);
  }

  bool is_steady() const {
    const std::int64_t enough = operations_since_ >= kOperationsForMean ? 1 : kStepsForMean;
    return std::ranges::all_of(
        states_, [&](const State& state) { return !state.is_running || state.steady.steps >= enough; });
  }

  // Until its end, or its next checkpoint.
  std::int64_t steps_alike(JobId job) const {
    const std::optional<CheckpointSchedule>& checkpoints = states_[index_of(job)].checkpoints;
    if (!checkpoints) return steps_left(job);
    return std::min(steps_left(job),
                    checkpoints->steps_until_next(result_.jobs[index_of(job)].progress.steps_done()));
  }

  // When the step time of some job may change.
  Time horizon() const {
    Time until = std::min(faults_.view().next_change(), limit_);
    for (std::uint32_t job = 0; job < states_.size(); ++job) {
      const State& state = states_[job];
      if (!state.is_running) {
        until = std::min(until, state.wakes_at);
        continue;
      }
      const Time from = state.step                        ? state.step_start
                        : state.wakes_at == Time::never() ? now_
                                                          : state.wakes_at;
      const std::int64_t left = steps_alike(JobId{job});
      if (left <= (until - from) / state.steady.mean())
        until = std::min(until, from + state.steady.mean() * left);
    }
    return until;
  }

  // Takes as many steps of the mean time as fit before the horizon, without walking through them.
  bool extrapolate(JobId job) {
    State& state = states_[index_of(job)];
    const SteadySteps& steady = state.steady;
    const std::int64_t steps = steady.time == Time()
                                   ? steps_alike(job)
                                   : std::min((horizon() - now_) / steady.mean(), steps_alike(job));
    if (steps <= 0) return false;
    workload::GpuTime each = steady.gpu_time;
    for (Time& part : each.by_purpose) part = part / steady.steps;
    state.wakes_at = now_ + steady.time / steady.steps * steps;
    result_.jobs[index_of(job)].progress.add({state.kind, now_, state.wakes_at, steps}, each);
    result_.jobs[index_of(job)].doubt += steady.doubt / steady.steps * steps;
    add_compute(job, steps);
    TrafficRecord& record = result_.traffic;
    TrafficRecord::Job& own = record.jobs[index_of(job)];
    own.variance += steady.variance / static_cast<double>(steady.steps) * static_cast<double>(steps);
    own.last_on_links += state.wakes_at - now_;
    record.curve.add(job, now_, state.wakes_at,
                     setup_.workload->job(job).payload().real() * static_cast<double>(steps));
    record.loads.repeat_step(job, steps);
    return true;
  }

  // A job of flows has no checkpoints.
  void fail(const Traffic::Outcome& outcome) {
    const JobId id = outcome.site->job;
    State& state = states_[index_of(id)];
    Composition::Job& job = result_.jobs[index_of(id)];
    const bool restarts = !request_.ends_at_failure && state.step && outcome.culprit &&
                          faults_.leave_behind(*outcome.site, *outcome.culprit);
    if (!restarts) {
      if (training_job_of(id)) --checkpoints_under_way_;
      job.failed_at = now_;
      job.stuck = outcome.site->exchange;
      job.culprit = outcome.culprit;
    }
    drop_step(id);
    state.is_running = false;
    result_.traffic.jobs[index_of(id)].has_stalled = false;
    reset_steady_state(now_);
    if (!restarts) return;
    const sim::OperationsSettings& operations = setup_.scenario.operations;
    state.wakes_at = std::min(now_ + operations.restart_time, Time::never() - Time::ps(1));
    job.progress.restart(now_, state.wakes_at, operations.checkpoint_every);
  }

  Sites& sites_;
  const sim::Setup& setup_;
  const Request& request_;
  Time limit_;
  Composition result_;
  FaultRoutes faults_;
  Traffic traffic_;
  std::vector<State> states_;  // by job
  Time now_;
  Time last_hope_;  // when something other than a fault was last still to come
  Time steady_since_;
  std::uint64_t operations_since_ = 0;
  int checkpoints_under_way_ = 0;
};

}  // namespace

std::int64_t Composition::times_run(const Sites& sites, ExchangeId exchange, const Request& request) const {
  const std::size_t job = index_of(sites[exchange].job);
  const double in_step = static_cast<double>(traffic.runs[index_of(exchange)]) /
                         static_cast<double>(std::max<std::size_t>(sites[exchange].lanes.size(), 1)) /
                         static_cast<double>(std::max<std::int64_t>(jobs[job].steps_walked, 1));
  return std::max<std::int64_t>(std::llround(in_step), 1) * request.jobs[job].steps;
}

Request healthy_request(const sim::Setup& setup) {
  Request request{.faults = std::make_shared<fabric::FaultPlan>(std::span<const fabric::FaultSpec>(),
                                                                *setup.topology, 0)};
  for (std::uint32_t index = 0; index < setup.workload->job_count(); ++index) {
    const workload::Job& job = setup.workload->job(JobId{index});
    // A job without ranks or flows has been taken out, so that another runs alone.
    const bool is_empty = job.layout() == nullptr && job.transfers() == 0;
    request.jobs.push_back(
        {setup.workload->start_of(JobId{index}), is_empty ? 0 : steps_of(setup.scenario.jobs[index])});
  }
  return request;
}

TrafficRecord make_record(const sim::Setup& setup) {
  const std::optional<Time> step = setup.scenario.timeline_step;
  const std::size_t jobs = setup.workload->job_count();
  return {PayloadCurve(jobs, step.value_or(Time::us(1)), step ? sim::Goodput::kMostSteps : kCurveSteps),
          LinkLoads(jobs), std::vector<TrafficRecord::Job>(jobs)};
}

Composition compose(Sites& sites, const Corrections& corrections, const Request& request,
                    const std::atomic<bool>* interrupt) {
  return Composer(sites, corrections, request).run(interrupt);
}

}  // namespace weft::flow
