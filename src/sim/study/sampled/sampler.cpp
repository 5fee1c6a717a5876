#include "sim/study/sampled/sampler.h"

#include <set>

#include "sim/study/sampled/samples/transitions.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

// A step has many phases, so each may add only a small part of the tolerance.
constexpr double kNoticeableShareOfTolerance = 0.05;
// A sample waits if its gain is below this share of the best, as the best may be worth doubling again.
constexpr double kLeastShareOfBestGain = 0.25;
// New times bring new phases to light, so the first rounds leave some of the budget.
constexpr std::array kBudgetByRound{0.1, 0.4, 0.8, 1.0, 1.0};

// Routing has converged round a fault that lasts, as it has round one that was there from the start. But
// SHARP's trees are laid only round the latter.
Time onset_in_samples(const sim::Setup& setup, FaultId fault) {
  const std::vector<fabric::ResolvedFault>& own = setup.faults->faults();
  const bool is_from_start = index_of(fault) < own.size() && own[index_of(fault)].spec.at == Time();
  return is_from_start || setup.workload->sharp_trees().empty() ? Time() : Time::ps(1);
}

}  // namespace

Sampler::Sampler(const sim::Setup& setup, const sim::RunOptions& options)
    : setup_(setup),
      // The members of a team must stop at the same point, which only a sample can agree on.
      interrupt_(options.team->size() == 1 ? options.interrupt : nullptr),
      catalogue_(setup),
      faults_(*setup.topology, catalogue_),
      store_(setup, catalogue_),
      runner_(setup, catalogue_, faults_, options) {
  for (const fabric::ResolvedFault& fault : setup.faults->faults()) faults_.add(fault);
}

Composition Sampler::compose(const CompositionRequest& request) {
  return study::compose(setup_, catalogue_, faults_, store_, request, interrupt_);
}

// With longer times a fault may strike another communicator set first, for which there is no sample yet.
Composition Sampler::compose_at_worst(CompositionRequest request) {
  request.caution = Caution::kAll;
  request.traces_ranks = false;
  request.time_limit.reset();
  for (;;) {
    Composition worst = compose(request);
    if (std::ranges::all_of(worst.jobs, [](const Composition::Job& job) { return job.end || job.failed_at; }))
      return worst;
    std::erase_if(worst.transitions, [](const ObservedTransition& each) { return each.cost != nullptr; });
    if (!sample_transitions(setup_, catalogue_, worst.transitions, runner_, store_)) return worst;
  }
}

Composition Sampler::answer(const CompositionRequest& request) {
  if (setup_.scenario.fidelity == sim::Fidelity::kFlow) return compose(request);
  sample_new_exchanges({});
  for (std::size_t round = 0;;) {
    Composition composition = compose(request);
    if (sample_new_exchanges(composition)) continue;
    if (round > 0 && round < kBudgetByRound.size() && is_within_tolerance(request, composition))
      return composition;
    bool lengthened = false;
    while (!lengthened && round < kBudgetByRound.size())
      lengthened = lengthen_samples(composition, kBudgetByRound.at(round++));
    const bool met_transitions =
        sample_transitions(setup_, catalogue_, composition.transitions, runner_, store_);
    if (!lengthened && !met_transitions) return composition;
  }
}

// Phases that are hidden behind compute need not converge. Faults are sampled in full, as their cost is a
// small difference.
bool Sampler::is_within_tolerance(CompositionRequest request, const Composition& composition) {
  if (!request.outages.empty() || composition.met_time_limit) return false;
  const auto is_open = [&](const auto& each) { return is_worth_more(each.first, each.second); };
  if (std::ranges::none_of(composition.phases, is_open)) return false;
  request.caution = Caution::kSamples;
  request.traces_ranks = false;
  const Composition worst = compose(request);
  for (std::size_t job = 0; job < worst.jobs.size(); ++job) {
    const Time start = request.jobs[job].start;
    if (!composition.jobs[job].end || !worst.jobs[job].end) return false;
    const double error = relative_change(*worst.jobs[job].end - start, *composition.jobs[job].end - start);
    if (error > setup_.scenario.sampling.tolerance / 2) return false;
  }
  return true;
}

Sampler::Candidate Sampler::candidate_for(PhaseId phase, double weight) const {
  const auto& [id, cross_traffic, active_faults] = store_.phase(phase);
  const Measurement& known = store_.measurement(phase);
  const Measurement* healthy = healthy_baseline(phase);
  Extent extent = healthy != nullptr ? healthy->extent() : runner_.first_extent(id);
  if (known.sample_count() > 0) extent = runner_.next_extent(id, known.extent());
  // Cross traffic runs all through a gap, so a long gap would only cost time.
  const Time gap =
      cross_traffic.empty() ? catalogue_[id].gap : std::min(catalogue_[id].gap, catalogue_[id].nominal);
  SampleSpec sample{id, cross_traffic, extent, Time(), gap};
  if (!active_faults.empty()) {
    sample.start = steady_state_times(setup_).start;
    sample.learning_iterations = runner_.learning_iterations(id);
  }
  const Bytes effort = runner_.effort(sample);
  return {phase, sample, effort, weight * store_.source_of(phase).uncertainty / std::max(effort.real(), 1.0)};
}

// Whatever the budget, every exchange on the fabric is sampled by itself, healthy and under each set of
// faults that it meets.
bool Sampler::sample_new_exchanges(const Composition& composition) {
  std::set<PhaseId> needed;
  for (std::uint32_t id = 0; id < catalogue_.exchanges().size(); ++id)
    needed.insert(store_.find_or_add({ExchangeId{id}}));
  for (const auto& [id, usage] : composition.phases) {
    const Phase& phase = store_.phase(id);
    needed.insert(store_.find_or_add({phase.exchange, {}, phase.active_faults}));
  }
  std::vector<Candidate> candidates;
  for (const PhaseId phase : needed) {
    if (store_.needs_samples(store_.phase(phase).exchange) && store_.measurement(phase).sample_count() == 0)
      candidates.push_back(candidate_for(phase, 0));
  }
  take_samples(candidates);
  return !candidates.empty();
}

bool Sampler::is_unsettled(PhaseId phase, const PhaseUsage& usage) const {
  if (!store_.needs_samples(store_.phase(phase).exchange)) return false;
  // A sample that lasts longer than the phase does shows a state that the job never reaches.
  const Measurement& known = store_.measurement(phase);
  if (known.sample_count() > 1 && known.slowest().scaled(known.extent().amount()) >= usage.total)
    return false;
  const double tolerance = setup_.scenario.sampling.tolerance;
  const double uncertainty = store_.source_of(phase).uncertainty;
  return uncertainty > tolerance && uncertainty * usage.weight > tolerance * kNoticeableShareOfTolerance;
}

const Measurement* Sampler::healthy_baseline(PhaseId phase) const {
  const auto& [id, cross_traffic, active_faults] = store_.phase(phase);
  const std::optional<PhaseId> healthy =
      active_faults.empty() ? std::nullopt : store_.find({id, cross_traffic});
  return healthy && store_.measurement(*healthy).sample_count() > 0 ? &store_.measurement(*healthy) : nullptr;
}

bool Sampler::is_worth_more(PhaseId phase, const PhaseUsage& usage) const {
  const Measurement& known = store_.measurement(phase);
  if (!store_.needs_samples(store_.phase(phase).exchange) || store_.source_of(phase).uncertainty == 0)
    return false;
  if (known.sample_count() > 0 &&
      runner_.next_extent(store_.phase(phase).exchange, known.extent()).amount() <= known.extent().amount()) {
    return false;
  }
  const Measurement* healthy = healthy_baseline(phase);
  if (healthy == nullptr || faults_.is_intermittent(store_.phase(phase).active_faults))
    return is_unsettled(phase, usage);
  // Unless the fault clearly matters, a longer sample than the healthy one would only invent a difference.
  return known.sample_count() == 0 ||
         (is_unsettled(phase, usage) &&
          relative_change(healthy->slowest(), known.slowest()) > healthy->uncertainty());
}

bool Sampler::lengthen_samples(const Composition& composition, double share_of_budget) {
  const double budget = setup_.scenario.sampling.budget->real() * setup_.topology->gpus() * share_of_budget;
  for (bool any = false;; any = true) {
    std::vector<Candidate> wanted;
    for (const auto& [phase, usage] : composition.phases) {
      if (is_worth_more(phase, usage)) wanted.push_back(candidate_for(phase, usage.weight));
    }
    std::ranges::stable_sort(wanted, std::greater(), &Candidate::gain);
    std::vector<Candidate> taken;
    std::map<ActiveFaults, Bytes> spent = spent_;
    for (const Candidate& candidate : wanted) {
      if (!taken.empty() && candidate.gain < taken.front().gain * kLeastShareOfBestGain) break;
      Bytes& own = spent[store_.phase(candidate.phase).active_faults];
      if ((own + candidate.effort).real() > budget) continue;
      own += candidate.effort;
      taken.push_back(candidate);
    }
    if (taken.empty()) return any;
    take_samples(taken);
  }
}

void Sampler::take_samples(const std::vector<Candidate>& candidates) {
  std::map<ActiveFaults, std::vector<const Candidate*>> by_faults;
  for (const Candidate& candidate : candidates)
    by_faults[store_.phase(candidate.phase).active_faults].push_back(&candidate);
  for (const auto& [active_faults, alike] : by_faults) {
    SampleFaults sample_faults;
    for (const FaultId fault : active_faults)
      sample_faults.outages.push_back({fault, onset_in_samples(setup_, fault)});
    if (!active_faults.empty()) sample_faults.warm_up_at = steady_state_times(setup_).warm_up;
    std::vector<SampleSpec> planned;
    Bytes foreseen;
    for (const Candidate* candidate : alike) {
      planned.push_back(candidate->sample);
      foreseen += candidate->effort;
    }
    const std::uint64_t packets_before = runner_.counters().data_packets;
    std::vector<SampleResult> results = runner_.run(planned, sample_faults);
    // Cross traffic runs for longer than foreseen when a fault slows the measured exchange.
    const auto packets = static_cast<std::int64_t>(runner_.counters().data_packets - packets_before);
    spent_[active_faults] += std::max(foreseen, setup_.scenario.transport.mtu * packets);
    for (std::size_t index = 0; index < alike.size(); ++index) {
      Measurement& measurement = store_.measurement(alike[index]->phase);
      const Measurement* healthy = healthy_baseline(alike[index]->phase);
      if (healthy != nullptr && measurement.sample_count() == 0) {
        measurement.add_like(*healthy, std::move(results[index].timings));
      } else {
        measurement.add(std::move(results[index].timings));
      }
      // Most of what a rare loss costs comes from the still rarer timeout.
      if (faults_.is_intermittent(active_faults)) measurement.allow_for_chance(results[index].timeouts);
    }
  }
}

}  // namespace weft::study
