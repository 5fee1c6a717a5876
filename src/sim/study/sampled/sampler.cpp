#include "sim/study/sampled/sampler.h"

#include <set>

#include "sim/study/sampled/samples/transitions.h"

namespace weft::study {
namespace {

// A step has many phases, so each may add only a small part of the tolerance.
constexpr double kNoticeableShareOfTolerance = 0.05;
// Samples that promise this much less than the best wait, as the best may be worth doubling again.
constexpr double kLeastShareOfBestGain = 0.25;
// New times bring new phases to light, so the first rounds leave some of the budget.
constexpr std::array kBudgetByRound{0.1, 0.4, 0.8, 1.0, 1.0};

}  // namespace

Sampler::Sampler(const sim::Setup& setup, const sim::RunOptions& options)
    : setup_(setup),
      // The members of a team must stop at the same point, which only a sample can agree on.
      interrupt_(options.team->size() == 1 ? options.interrupt : nullptr),
      catalogue_(setup),
      faults_(*setup.topology, catalogue_),
      evidence_(setup, catalogue_),
      trials_(setup, catalogue_, faults_, options) {}

Composition Sampler::compose(const Assignment& assignment) {
  return study::compose(setup_, catalogue_, faults_, evidence_, assignment, interrupt_);
}

// At another pace, a fault strikes another family first, which may never have met it in a sample.
Composition Sampler::compose_at_worst(Assignment assignment) {
  assignment.at_worst = true;
  assignment.time_limit.reset();
  for (;;) {
    Composition worst = compose(assignment);
    if (std::ranges::all_of(worst.jobs, [](const Composition::Job& job) { return job.end || job.failed_at; }))
      return worst;
    std::erase_if(worst.encounters, [](const Encounter& each) { return each.setback != nullptr; });
    if (!sample_transitions(setup_, catalogue_, worst.encounters, trials_, evidence_)) return worst;
  }
}

Composition Sampler::answer(const Assignment& assignment) {
  sample_new_exchanges({});
  for (std::size_t round = 0;;) {
    Composition composition = compose(assignment);
    if (sample_new_exchanges(composition)) continue;
    if (round > 0 && round < kBudgetByRound.size() && is_sure(assignment, composition)) return composition;
    bool lengthened = false;
    while (!lengthened && round < kBudgetByRound.size())
      lengthened = lengthen_samples(composition, kBudgetByRound.at(round++));
    const bool met_transitions =
        sample_transitions(setup_, catalogue_, composition.encounters, trials_, evidence_);
    if (!lengthened && !met_transitions) return composition;
  }
}

// Phases that compute hides need not settle. Faults are sampled in full, as their cost is a small difference.
bool Sampler::is_sure(Assignment assignment, const Composition& composition) {
  if (!assignment.outages.empty() || composition.met_time_limit) return false;
  const auto is_open = [&](const auto& each) { return is_worth_more(each.first, each.second); };
  if (std::ranges::none_of(composition.phases, is_open)) return false;
  assignment.at_worst = true;
  const Composition worst = compose(assignment);
  for (std::size_t job = 0; job < worst.jobs.size(); ++job) {
    const Time start = assignment.jobs[job].start;
    if (!composition.jobs[job].end || !worst.jobs[job].end) return false;
    const double error = relative_change(*worst.jobs[job].end - start, *composition.jobs[job].end - start);
    if (error > setup_.scenario.sampling.tolerance / 2) return false;
  }
  return true;
}

Sampler::Order Sampler::order_for(PhaseId phase, double weight) const {
  const auto& [id, company, conditions] = evidence_.phase(phase);
  const Measurement& known = evidence_.measurement(phase);
  const Measurement* healthy = healthy_twin(phase);
  Extent extent = healthy != nullptr ? healthy->extent() : trials_.first_extent(id);
  if (known.readings() > 0) extent = trials_.next_extent(id, known.extent());
  // The company runs all through a gap, so a long one would only cost time.
  const Time gap =
      company.empty() ? catalogue_[id].gap : std::min(catalogue_[id].gap, catalogue_[id].nominal);
  Trial trial{id, company, extent, Time(), gap};
  if (!conditions.empty()) {
    trial.start = long_after_faults(setup_).start;
    trial.laps_to_learn = trials_.laps_to_learn(id);
  }
  const Bytes effort = trials_.effort(trial);
  return {phase, trial, effort,
          weight * evidence_.source_of(phase).uncertainty / std::max(effort.real(), 1.0)};
}

// Whatever the budget, every exchange is sampled by itself, healthy and under each set of faults that it
// meets.
bool Sampler::sample_new_exchanges(const Composition& composition) {
  std::set<PhaseId> needed;
  for (std::uint32_t id = 0; id < catalogue_.exchanges().size(); ++id)
    needed.insert(evidence_.find_or_add({ExchangeId{id}}));
  for (const auto& [id, presence] : composition.phases) {
    const Phase& phase = evidence_.phase(id);
    needed.insert(evidence_.find_or_add({phase.exchange, {}, phase.conditions}));
  }
  std::vector<Order> orders;
  for (const PhaseId phase : needed) {
    if (evidence_.measurement(phase).readings() == 0) orders.push_back(order_for(phase, 0));
  }
  carry_out(orders);
  return !orders.empty();
}

bool Sampler::is_unsettled(PhaseId phase, const Presence& presence) const {
  // A sample that lasts longer than the phase does shows a state that the job never reaches.
  const Measurement& known = evidence_.measurement(phase);
  if (known.readings() > 1 && known.slowest().scaled(known.extent().amount()) >= presence.total) return false;
  const double tolerance = setup_.scenario.sampling.tolerance;
  const double uncertainty = evidence_.source_of(phase).uncertainty;
  return uncertainty > tolerance && uncertainty * presence.weight > tolerance * kNoticeableShareOfTolerance;
}

const Measurement* Sampler::healthy_twin(PhaseId phase) const {
  const auto& [id, company, conditions] = evidence_.phase(phase);
  const std::optional<PhaseId> healthy = conditions.empty() ? std::nullopt : evidence_.find({id, company});
  return healthy && evidence_.measurement(*healthy).readings() > 0 ? &evidence_.measurement(*healthy)
                                                                   : nullptr;
}

bool Sampler::is_worth_more(PhaseId phase, const Presence& presence) const {
  const Measurement& known = evidence_.measurement(phase);
  if (evidence_.source_of(phase).uncertainty == 0) return false;
  if (known.readings() > 0 && trials_.next_extent(evidence_.phase(phase).exchange, known.extent()).amount() <=
                                  known.extent().amount()) {
    return false;
  }
  const Measurement* healthy = healthy_twin(phase);
  if (healthy == nullptr || faults_.is_erratic(evidence_.phase(phase).conditions))
    return is_unsettled(phase, presence);
  // Unless the fault clearly matters, a longer sample than the healthy one would only invent a difference.
  return known.readings() == 0 ||
         (is_unsettled(phase, presence) &&
          relative_change(healthy->slowest(), known.slowest()) > healthy->uncertainty());
}

bool Sampler::lengthen_samples(const Composition& composition, double share_of_budget) {
  const double budget = setup_.scenario.sampling.budget->real() * setup_.topology->gpus() * share_of_budget;
  for (bool any = false;; any = true) {
    std::vector<Order> wanted;
    for (const auto& [phase, presence] : composition.phases) {
      if (is_worth_more(phase, presence)) wanted.push_back(order_for(phase, presence.weight));
    }
    std::ranges::stable_sort(wanted, std::greater(), &Order::gain);
    std::vector<Order> taken;
    std::map<Conditions, Bytes> spent = spent_;
    for (const Order& order : wanted) {
      if (!taken.empty() && order.gain < taken.front().gain * kLeastShareOfBestGain) break;
      Bytes& own = spent[evidence_.phase(order.phase).conditions];
      if ((own + order.effort).real() > budget) continue;
      own += order.effort;
      taken.push_back(order);
    }
    if (taken.empty()) return any;
    carry_out(taken);
  }
}

void Sampler::carry_out(const std::vector<Order>& orders) {
  std::map<Conditions, std::vector<const Order*>> by_conditions;
  for (const Order& order : orders) by_conditions[evidence_.phase(order.phase).conditions].push_back(&order);
  for (const auto& [conditions, alike] : by_conditions) {
    Circumstances circumstances;
    for (const FaultId fault : conditions) circumstances.outages.push_back({fault});
    if (!conditions.empty()) circumstances.warm_up_at = long_after_faults(setup_).warm_up;
    std::vector<Trial> planned;
    Bytes foreseen;
    for (const Order* order : alike) {
      planned.push_back(order->trial);
      foreseen += order->effort;
    }
    const std::uint64_t packets_before = trials_.counters().data_packets;
    std::vector<TrialResult> results = trials_.run(planned, circumstances);
    // Company runs for longer beside a subject that a fault slows.
    const auto packets = static_cast<std::int64_t>(trials_.counters().data_packets - packets_before);
    spent_[conditions] += std::max(foreseen, setup_.scenario.transport.mtu * packets);
    for (std::size_t index = 0; index < alike.size(); ++index) {
      Measurement& measurement = evidence_.measurement(alike[index]->phase);
      const Measurement* healthy = healthy_twin(alike[index]->phase);
      if (healthy != nullptr && measurement.readings() == 0) {
        measurement.add_like(*healthy, std::move(results[index].reading));
      } else {
        measurement.add(std::move(results[index].reading));
      }
      // Most of what a rare loss costs comes from the still rarer timeout.
      if (faults_.is_erratic(conditions)) measurement.allow_for_chance(results[index].timeouts);
    }
  }
}

}  // namespace weft::study
