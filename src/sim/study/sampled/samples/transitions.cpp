#include "sim/study/sampled/samples/transitions.h"

#include <map>

namespace weft::study {
namespace {

// The fault strikes in one of the first two, and the last shows what they would have taken without the
// change.
constexpr std::uint32_t kLapsOverTransition = 3;
constexpr std::uint32_t kMostSamplesOfTransition = 3;
constexpr std::int64_t kRoundTripsOfBriefDelay = 100;

Time offset_of(const Encounter& encounter) { return encounter.at - Time::ps(encounter.transition.at_ps); }

// A brief delay is the transport's own, and the same whenever it comes. A long one depends on the timers of
// the routing and of the retries.
bool needs_sample(const Encounter& encounter, Time round_trip) {
  const Setback* known = encounter.setback;
  if (known == nullptr) return true;
  const Time brief = round_trip * kRoundTripsOfBriefDelay;
  const Time leeway = std::max(known->offset / 10, brief);
  const Time offset = offset_of(encounter);
  const bool is_later = offset > known->offset + leeway && std::ranges::max(known->delays) > brief;
  return known->samples < kMostSamplesOfTransition && (is_later || offset < known->offset - leeway);
}

Setback setback_from(const TrialResult& result, const Trial& trial, Time offset) {
  Setback setback{offset};
  if (result.failed_at) setback.gives_up_after = std::max(*result.failed_at - trial.start, Time::ps(1));
  for (const Reading::Seat& seat : result.reading.seats) {
    const std::vector<Time>& laps = seat.laps;
    setback.delays.push_back(laps.empty() ? Time::never()
                                          : std::max(laps[0] + laps[1] - laps[2] * 2, Time()));
  }
  return setback;
}

// An MRC connection without a path keeps trying at a high rate. Its sample ends as stuck, and it waits for
// the repair's sample instead.
Time longest_outage_sampled(const sim::Setup& setup) {
  return setup.scenario.transport.kind == sim::TransportKind::kMrc ? Time::ms(100)
                                                                   : Time::seconds(Period::kSecondsInDay);
}

// All are of one moment, and new to the same faults.
void sample_moment(const sim::Setup& setup, const Catalogue& catalogue,
                   std::span<const Encounter* const> encounters, Trials& trials, Evidence& evidence) {
  const LongAfter clock = long_after_faults(setup);
  const auto lead_of = [&](const Encounter* each) {
    return nominal_time(setup, catalogue[each->transition.family].job, {});
  };
  const Time moment = clock.start + lead_of(std::ranges::max(encounters, {}, lead_of));
  Circumstances circumstances;
  for (const Transition::Fault& fault : encounters.front()->transition.faults) {
    const Time lasts = Time::ps(fault.lasts_ps);
    circumstances.outages.push_back({fault.id, std::max(moment - Time::ps(fault.age_ps), Time()),
                                     lasts > longest_outage_sampled(setup) ? Time::never() : moment + lasts});
    if (!fault.is_new) circumstances.warm_up_at = clock.warm_up;
  }
  std::vector<Trial> planned;
  for (const Encounter* encounter : encounters) {
    // The largest uses all the family's connections.
    const ExchangeId subject = std::ranges::max(catalogue[encounter->transition.family].exchanges, {},
                                                [&](ExchangeId id) { return catalogue[id].collective.size; });
    // One that was under way has packets in flight.
    const Time start =
        offset_of(*encounter) == Time() ? moment - lead_of(encounter) : moment + offset_of(*encounter);
    planned.push_back({subject, {}, {trials.first_extent(subject).share, kLapsOverTransition}, start});
  }
  const std::vector<TrialResult> results = trials.run(planned, circumstances);
  for (std::size_t index = 0; index < results.size(); ++index) {
    evidence.record(encounters[index]->transition,
                    setback_from(results[index], planned[index], offset_of(*encounters[index])));
  }
}

}  // namespace

LongAfter long_after_faults(const sim::Setup& setup) {
  constexpr std::int64_t kRoundTripsToLearn = 200;
  const fabric::RoutingSettings& routing = setup.scenario.switching.routing;
  const Time learning = setup.round_trip * kRoundTripsToLearn;
  if (setup.scenario.transport.kind == sim::TransportKind::kMrc) return {setup.round_trip, learning};
  const Time routed =
      std::max({routing.convergence, routing.silent_convergence, routing.local_repair.value_or(Time())});
  // DCQCN has forgotten the warm-up by then.
  return {routed + learning, routed + learning + Time::seconds(1)};
}

bool sample_transitions(const sim::Setup& setup, const Catalogue& catalogue,
                        std::span<const Encounter> encounters, Trials& trials, Evidence& evidence) {
  std::map<std::pair<std::int64_t, std::vector<Transition::Fault>>, std::vector<const Encounter*>> by_moment;
  for (const Encounter& encounter : encounters) {
    if (needs_sample(encounter, setup.round_trip))
      by_moment[{encounter.transition.at_ps, encounter.transition.faults}].push_back(&encounter);
  }
  for (const auto& [moment, same] : by_moment) sample_moment(setup, catalogue, same, trials, evidence);
  return !by_moment.empty();
}

}  // namespace weft::study
