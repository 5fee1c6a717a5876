#include "sim/study/sampled/composer/composition.h"

#include "sim/host/goodput.h"
#include "sim/study/sampled/phases/step_run.h"
#include "sim/study/sampled/samples/trials.h"

namespace weft::study {
namespace {

constexpr Time kLatestComposed = Time::seconds(Period::kSecondsInDay * 10);
constexpr std::size_t kCurveSteps = 1000;
// Either is enough for a mean step time.
constexpr std::int64_t kStepsForMean = 64;
constexpr std::uint64_t kOperationsForMean = 200'000;

// A job's steps since the last thing that changed their pace.
struct Streak {
  std::int64_t steps = 0;
  Time time;
  workload::GpuTime gpu_time;

  Time mean() const { return std::max(time / steps, Time::ps(1)); }
};

class Composer {
 public:
  Composer(const sim::Setup& setup, const Catalogue& catalogue, const FaultList& faults, Evidence& evidence,
           const Assignment& assignment)
      : setup_(setup),
        catalogue_(catalogue),
        assignment_(assignment),
        limit_(std::min(assignment.time_limit.value_or(kLatestComposed), kLatestComposed)),
        schedule_(catalogue, faults, assignment.outages),
        curve_(assignment.jobs.size(), setup.scenario.timeline_step.value_or(Time::us(1)),
               setup.scenario.timeline_step ? sim::Goodput::kMostSteps : kCurveSteps),
        traffic_(catalogue, evidence, schedule_, curve_, assignment.at_worst),
        states_(assignment.jobs.size()) {
    for (std::uint32_t job = 0; job < states_.size(); ++job) {
      const auto [start, steps] = assignment.jobs[job];
      result_.jobs.push_back({JobCourse(start), steps == 0 ? std::optional(start) : std::nullopt});
      if (steps > 0) states_[job].wakes_at = start;
    }
  }

  Composition run(const std::atomic<bool>* interrupt) && {
    while (!is_over()) {
      if (interrupt != nullptr && *interrupt) throw SamplingInterrupted();
      const Time next = next_event();
      if (next == Time::never()) break;
      result_.met_time_limit = next > limit_;
      now_ = std::min(next, limit_);
      if (result_.met_time_limit) break;
      advance();
    }
    for (std::uint32_t job = 0; job < states_.size(); ++job) {
      result_.jobs[job].waits_for = traffic_.any_of(JobId{job});
      if (states_[job].step) drop_step(JobId{job});
    }
    result_.end = now_;
    result_.timeline = curve_.timeline(now_);
    return std::move(result_);
  }

 private:
  struct State {
    std::optional<StepRun> step;
    Time step_start;
    Stretch::Kind kind{};  // of the step under way
    Time wakes_at = Time::never();
    bool is_running = false;  // it has begun, and has neither ended nor failed
    Time fails_at = Time::never();
    FamilyId failing{};
    Streak streak;
  };

  bool is_over() const {
    return std::ranges::all_of(result_.jobs,
                               [&](const Composition::Job& job) { return job.end || job.failed_at; });
  }

  Time next_event() {
    Time next = std::min(traffic_.deadline(), schedule_.next_change());
    for (const State& state : states_)
      next = std::min({next, state.wakes_at, state.fails_at, state.step ? state.step->deadline() : next});
    return next;
  }

  void advance() {
    while (const std::optional<SiteId> site = traffic_.poll_ended(now_))
      states_[index_of(catalogue_.sites()[*site].job)].step->handle_end(*site, now_);
    if (schedule_.next_change() <= now_) {
      traffic_.handle_new_conditions(schedule_.change(now_));
      disturb(now_);
    }
    for (std::uint32_t job = 0; job < states_.size(); ++job) advance(JobId{job});
    for (Encounter& encounter : traffic_.settle(now_)) note(std::move(encounter));
  }

  void advance(JobId job) {
    State& state = states_[index_of(job)];
    if (state.fails_at <= now_) fail(job);
    if (state.step) state.step->handle_deadline(now_);
    if (state.step && state.step->has_ended()) end_step(job);
    if (state.wakes_at <= now_) wake(job);
    if (!state.step) return;
    // A step without any work has ended already.
    if (state.step->has_ended()) state.wakes_at = now_;
    while (const auto ready = state.step->poll_ready()) traffic_.begin(ready->site, ready->collective, now_);
  }

  void note(Encounter encounter) {
    const Transition& transition = encounter.transition;
    State& state = states_[index_of(catalogue_[transition.family].job)];
    const bool is_onset = std::ranges::any_of(transition.faults, &Transition::Fault::is_new);
    state.kind = std::max(state.kind, is_onset ? Stretch::Kind::kOnset : Stretch::Kind::kRepair);
    disturb(now_ + Time::ps(1));
    const Setback* setback = encounter.setback;
    if (setback != nullptr && setback->gives_up_after && now_ + *setback->gives_up_after < state.fails_at) {
      state.fails_at = now_ + *setback->gives_up_after;
      state.failing = transition.family;
    }
    result_.encounters.push_back(std::move(encounter));
  }

  // No step that begins before `until` tells the pace of those to come.
  void disturb(Time until) {
    steady_since_ = std::max(steady_since_, until);
    operations_since_ = 0;
    for (State& state : states_) state.streak = {};
  }

  std::int64_t steps_left(JobId job) const {
    return assignment_.jobs[index_of(job)].steps - result_.jobs[index_of(job)].course.steps_done();
  }

  void wake(JobId job) {
    State& state = states_[index_of(job)];
    state.wakes_at = Time::never();
    if (!state.is_running || steps_left(job) == 0) disturb(now_);
    state.is_running = steps_left(job) > 0;
    if (!state.is_running) {
      result_.jobs[index_of(job)].end = now_;
      state.fails_at = Time::never();
      return;
    }
    state.kind = schedule_.touches(job) ? Stretch::Kind::kDegraded : Stretch::Kind::kHealthy;
    if (is_steady() && stretch(job)) return;
    state.step_start = now_;
    state.step.emplace(*setup_.workload->job(job).layout(), job, catalogue_.sites(), now_);
  }

  void weigh_phases(JobId job) {
    const Time length = std::max(now_ - states_[index_of(job)].step_start, Time::ps(1));
    const std::int64_t steps = assignment_.jobs[index_of(job)].steps;
    for (const auto& [phase, time] : traffic_.take_time_in_phases(job)) {
      Presence& presence = result_.phases[phase];
      presence.weight = std::max(presence.weight, ratio(time, length));
      presence.total = std::max(presence.total, std::min(time, Time::never() / steps) * steps);
    }
  }

  void end_step(JobId job) {
    State& state = states_[index_of(job)];
    const Time length = now_ - state.step_start;
    const workload::GpuTime spent = state.step->gpu_time(length);
    weigh_phases(job);
    result_.jobs[index_of(job)].course.add({state.kind, state.step_start, now_, 1}, spent);
    ++result_.jobs[index_of(job)].steps_walked;
    // Once the pace is known it stays, since a job that is being stretched no longer competes with this one.
    if (state.step_start >= steady_since_ && !is_steady()) {
      ++state.streak.steps;
      state.streak.time += length;
      std::ranges::transform(state.streak.gpu_time.by_purpose, spent.by_purpose,
                             state.streak.gpu_time.by_purpose.begin(), std::plus());
      operations_since_ += state.step->operations();
    }
    state.step.reset();
    state.wakes_at = now_;
  }

  bool is_steady() const {
    const std::int64_t enough = operations_since_ >= kOperationsForMean ? 1 : kStepsForMean;
    return std::ranges::all_of(states_, [&](const State& state) {
      return !state.is_running || (state.streak.steps >= enough && state.fails_at == Time::never());
    });
  }

  // When the pace of some job may change.
  Time horizon() const {
    Time until = std::min(schedule_.next_change(), limit_);
    for (std::uint32_t job = 0; job < states_.size(); ++job) {
      const State& state = states_[job];
      if (!state.is_running) {
        until = std::min(until, state.wakes_at);
        continue;
      }
      const Time from = state.step                        ? state.step_start
                        : state.wakes_at == Time::never() ? now_
                                                          : state.wakes_at;
      const std::int64_t left = steps_left(JobId{job});
      if (left <= (until - from) / state.streak.mean())
        until = std::min(until, from + state.streak.mean() * left);
    }
    return until;
  }

  // Takes as many steps at the streak's pace as fit before the horizon, without walking through them.
  bool stretch(JobId job) {
    State& state = states_[index_of(job)];
    const Streak& streak = state.streak;
    const std::int64_t steps = streak.time == Time()
                                   ? steps_left(job)
                                   : std::min((horizon() - now_) / streak.mean(), steps_left(job));
    if (steps <= 0) return false;
    workload::GpuTime each = streak.gpu_time;
    for (Time& part : each.by_purpose) part = part / streak.steps;
    state.wakes_at = now_ + streak.time / streak.steps * steps;
    result_.jobs[index_of(job)].course.add({state.kind, now_, state.wakes_at, steps}, each);
    curve_.add(job, now_, state.wakes_at,
               setup_.workload->job(job).payload().real() * static_cast<double>(steps));
    return true;
  }

  void drop_step(JobId job) {
    traffic_.abandon(job, now_);
    weigh_phases(job);
    states_[index_of(job)].step.reset();
  }

  void fail(JobId job) {
    State& state = states_[index_of(job)];
    const sim::OperationsSettings& operations = setup_.scenario.operations;
    drop_step(job);
    state.fails_at = Time::never();
    state.is_running = false;
    disturb(now_);
    const auto freed = assignment_.ends_at_failure ? std::nullopt : schedule_.leave_behind(state.failing);
    if (!freed) {
      result_.jobs[index_of(job)].failed_at = now_;
      return;
    }
    traffic_.handle_new_conditions(*freed);
    state.wakes_at = std::min(now_ + operations.restart_time, Time::never() - Time::ps(1));
    result_.jobs[index_of(job)].course.restart(now_, state.wakes_at, operations.checkpoint_every);
  }

  const sim::Setup& setup_;
  const Catalogue& catalogue_;
  const Assignment& assignment_;
  Time limit_;
  FaultSchedule schedule_;
  PayloadCurve curve_;
  Traffic traffic_;
  std::vector<State> states_;  // by job
  Time now_;
  Time steady_since_;
  std::uint64_t operations_since_ = 0;
  Composition result_;
};

}  // namespace

Composition compose(const sim::Setup& setup, const Catalogue& catalogue, const FaultList& faults,
                    Evidence& evidence, const Assignment& assignment, const std::atomic<bool>* interrupt) {
  return Composer(setup, catalogue, faults, evidence, assignment).run(interrupt);
}

}  // namespace weft::study
