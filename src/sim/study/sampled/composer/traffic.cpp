#include "sim/study/sampled/composer/traffic.h"

#include <utility>

namespace weft::study {
namespace {

// A stall ends with a retry, whose time is drawn.
constexpr double kUncertaintyOfDelay = 0.25;

Time lengthened(Time time, double share) {
  return time >= Time::never().scaled(1 / (1 + share)) ? Time::never() : time + time.scaled(share);
}

}  // namespace

Traffic::Traffic(const Catalogue& catalogue, Evidence& evidence, FaultSchedule& schedule, PayloadCurve& curve,
                 bool at_worst)
    : catalogue_(catalogue),
      evidence_(evidence),
      schedule_(schedule),
      curve_(curve),
      at_worst_(at_worst),
      flights_(catalogue.sites().size()) {
  for (const Exchange& exchange : catalogue.exchanges())
    activities_.push_back({.occurrences = std::vector<std::int64_t>(exchange.payload.size())});
}

void Traffic::begin(SiteId site, const workload::Collective& collective, Time now) {
  const ExchangeId id = catalogue_.exchange_at(site, collective);
  Activity& activity = activities_[index_of(id)];
  Flight& flight = flights_[index_of(site)];
  flight.exchange = id;
  flight.occurrence = activity.occurrences[catalogue_.place_of(site).seat]++;
  flight.left = 1;
  flight.since = now;
  flight.duration = Time::never();
  begun_.push_back(site);
  if (activity.flights++ == 0) stir_with_rivals(id);
}

void Traffic::stir(FamilyId family) {
  for (const ExchangeId id : catalogue_[family].exchanges) {
    if (activities_[index_of(id)].flights > 0) stirred_.insert(id);
  }
}

void Traffic::stir_with_rivals(ExchangeId id) {
  stirred_.insert(id);
  for (const FamilyId rival : catalogue_.family_of(id).rivals) stir(rival);
}

void Traffic::handle_new_conditions(const std::vector<FamilyId>& families) {
  for (const FamilyId family : families) stir(family);
}

void Traffic::abandon(JobId job, Time now) {
  for (std::uint32_t index = 0; index < flights_.size(); ++index) {
    if (catalogue_.sites()[SiteId{index}].job != job) continue;
    if (flights_[index].exchange) remove(SiteId{index}, now);
    flights_[index].held_until = Time();
  }
}

void Traffic::remove(SiteId site, Time now) {
  account(site, now);
  Flight& flight = flights_[index_of(site)];
  const ExchangeId id = *std::exchange(flight.exchange, std::nullopt);
  ++flight.version;
  if (--activities_[index_of(id)].flights > 0) return;
  enter_phase(id, std::nullopt, now);
  stir_with_rivals(id);
}

void Traffic::account(SiteId site, Time now) {
  Flight& flight = flights_[index_of(site)];
  if (now <= flight.since || flight.duration == Time::never()) return;
  const double done = std::min(ratio(now - flight.since, flight.duration), flight.left);
  const Bytes payload = catalogue_[*flight.exchange].payload[catalogue_.place_of(site).seat];
  curve_.add(catalogue_.sites()[site].job, flight.since, now, payload.real() * done);
  flight.left -= done;
  flight.since = now;
}

void Traffic::pace(SiteId site, Time now) {
  Flight& flight = flights_[index_of(site)];
  if (!flight.exchange) return;
  account(site, now);
  const auto [measurement, uncertainty] = activities_[index_of(*flight.exchange)].source;
  const Time duration = measurement != nullptr
                            ? measurement->duration(catalogue_.place_of(site).seat, flight.occurrence)
                            : catalogue_[*flight.exchange].nominal;
  flight.duration = std::max(lengthened(duration, at_worst_ ? uncertainty : 0), Time::ps(1));
  flight.since = std::max(now, flight.held_until);
  ++flight.version;
  if (flight.duration < Time::never() && flight.since < Time::never())
    landings_.add(flight.since + flight.duration.scaled(flight.left), {site, flight.version});
}

void Traffic::pace_all(FamilyId family, Time now) {
  for (const SiteId site : catalogue_[family].sites) pace(site, now);
}

void Traffic::enter_phase(ExchangeId id, std::optional<PhaseId> phase, Time now) {
  Activity& activity = activities_[index_of(id)];
  if (activity.phase) time_in_phases_[catalogue_.family_of(id).job][*activity.phase] += now - activity.since;
  activity.phase = phase;
  activity.since = now;
  if (phase) activity.source = evidence_.source_of(*phase);
}

Phase Traffic::phase_now(ExchangeId id) const {
  Phase phase{id, {}, schedule_.conditions(catalogue_[id].family)};
  for (const FamilyId rival : catalogue_.family_of(id).rivals) {
    // A sample can run only one exchange of a family, so the one at most sites stands for it.
    const auto flights = [&](ExchangeId each) { return activities_[index_of(each)].flights; };
    const std::vector<ExchangeId>& exchanges = catalogue_[rival].exchanges;
    const auto busiest = std::ranges::max_element(exchanges, {}, flights);
    if (busiest != exchanges.end() && flights(*busiest) > 0) phase.company.push_back(*busiest);
  }
  return phase;
}

Encounter Traffic::meet(Transition transition, Time now) {
  const Setback* setback = evidence_.setback(transition);
  const std::vector<SiteId>& sites = catalogue_[transition.family].sites;
  for (std::size_t seat = 0; seat < sites.size(); ++seat) {
    Time& held_until = flights_[index_of(sites[seat])].held_until;
    // A site that could not get through has another chance now.
    if (held_until == Time::never()) held_until = Time();
    if (setback == nullptr) continue;
    Time delay = lengthened(setback->delays[seat], at_worst_ ? kUncertaintyOfDelay : 0);
    if (delay == Time::never()) delay = setback->gives_up_after.value_or(delay);
    held_until = std::max(held_until, std::min(now + delay, Time::never()));
  }
  return {std::move(transition), now, setback};
}

std::vector<Encounter> Traffic::settle(Time now) {
  std::vector<Encounter> encounters;
  std::set<FamilyId> changed;
  for (const ExchangeId id : std::exchange(stirred_, {})) {
    const Activity& activity = activities_[index_of(id)];
    if (activity.flights == 0) continue;
    const FamilyId family = catalogue_[id].family;
    if (auto transition = schedule_.take_transition(family))
      encounters.push_back(meet(std::move(*transition), now));
    const PhaseId phase = evidence_.find_or_add(phase_now(id));
    if (phase == activity.phase) continue;
    enter_phase(id, phase, now);
    changed.insert(family);
  }
  for (const FamilyId family : changed) pace_all(family, now);
  for (const SiteId site : begun_) {
    if (!changed.contains(catalogue_.place_of(site).family)) pace(site, now);
  }
  begun_.clear();
  return encounters;
}

Time Traffic::deadline() {
  while (landings_.next() < Time::never() &&
         flights_[index_of(landings_.peek().site)].version != landings_.peek().version)
    landings_.take_due(Time::never());
  return landings_.next();
}

std::optional<SiteId> Traffic::poll_ended(Time now) {
  if (deadline() > now) return std::nullopt;
  const SiteId site = landings_.take_due(now)->site;
  remove(site, now);
  return site;
}

std::map<PhaseId, Time> Traffic::take_time_in_phases(JobId job) {
  return std::exchange(time_in_phases_[job], {});
}

std::optional<ExchangeId> Traffic::any_of(JobId job) const {
  for (std::uint32_t index = 0; index < activities_.size(); ++index) {
    if (activities_[index].flights > 0 && catalogue_.family_of(ExchangeId{index}).job == job)
      return ExchangeId{index};
  }
  return std::nullopt;
}

}  // namespace weft::study
