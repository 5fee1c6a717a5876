// The pace of the operations that run on the fabric, and the phases that they are in.
#include <cmath>
#include <utility>

#include "sim/flow/composer/traffic.h"
#include "sim/flow/fabric/seconds.h"

namespace weft::flow {
namespace {

// In a job, members arrive one by one and connections have a past, and rivals come and go. No sample shows
// that.
constexpr double kLeastUncertaintyAlone = 0.03;
constexpr double kLeastUncertaintyInCompany = 0.1;
// A sample of a phase needs about so many transfers to show how they differ.
constexpr std::size_t kTransfersInMoment = 128;

}  // namespace

void Traffic::run(DemandId id, Time now) {
  Operation& each = operation(id);
  const Route& route = each.route();
  each.state = State::kRunning;
  each.first_loss = Time::never();
  each.was_cut_off = false;
  each.since = now;
  const FairRates::Slowest slowest = rates_.slowest_link(route.demand, class_of(*each.site));
  each.slowest_link = slowest.link;
  each.on_links = from_seconds(slowest.seconds);
  // The steps of a ring or a tree overlap, so the library's own time hides behind a slow link's. The parts of
  // an all-to-all follow each other.
  const Site& site = *each.site;
  const bool is_all_to_all = site.work.collective.kind == workload::CollectiveKind::kAllToAll;
  each.alone = site.alone + (is_all_to_all ? std::max(each.on_links - site.at_nics, Time()) : Time());
  ++changes_;
  rates_.add(id, route.demand, class_of(site), (each.alone - site.latency).in_seconds());
}

// Among thousands of operations that share links, each change moves every rate a little. Solving for each
// would take longer than packets do, so changes then wait for a small part of the operations' time.
std::span<const DemandId> Traffic::solve(Time now) {
  constexpr std::size_t kLeastWorthWaitingFor = 64;
  constexpr std::size_t kOperationsForEachChange = 16;
  constexpr double kShareOfTime = 0.02;
  if (changes_ == 0) return {};
  if (changes_ < enough_changes_ && now < solve_due_) return rates_.admit();
  const std::span<const DemandId> changed = rates_.update();
  // Ranks in lockstep change many at once, and lose nothing by being solved each time.
  const bool is_worth_waiting = changed.size() >= kLeastWorthWaitingFor && changes_ < changed.size() / 4;
  changes_ = 0;
  enough_changes_ = is_worth_waiting ? changed.size() / kOperationsForEachChange : 0;
  if (!is_worth_waiting) return changed;
  double rates = 0;
  for (const DemandId id : changed)
    rates += 1 / (rates_.seconds(id) + operation(id).site->latency.in_seconds());
  solve_due_ = now + from_seconds(kShareOfTime * static_cast<double>(changed.size()) / rates);
  return changed;
}

void Traffic::update(Time now) {
  std::vector<DemandId> stuck;
  const std::span<const DemandId> changed = solve(now);
  for (const DemandId id : changed) set_pauses(id, rates_.bottleneck(id));
  for (const DemandId id : std::exchange(paused_anew_, {})) {
    if (operation(id).state == State::kRunning && !operation(id).site->transfers.empty()) set_pace(id, now);
  }
  for (const DemandId id : changed) {
    set_pace(id, now);
    const Correction* correction = operation(id).phase->use.source.correction;
    if (correction != nullptr && correction->never_finishes) stuck.push_back(id);
  }
  for (PhaseLog::Entry* phase : std::exchange(grown_, {})) note_moment(*phase);
  for (const DemandId id : stuck) {
    const std::vector<fabric::FaultIndex>& faults = operation(id).phase->use.faults;
    const auto culprit = faults.empty() ? std::nullopt : std::optional(faults.back());
    stop(id, now);
    lose_packets(id, culprit, now);
  }
  if (!stuck.empty()) update(now);
}

// Of those that share its bottleneck, or else meet it on some link, one of another exchange if there is any.
std::optional<ExchangeId> Traffic::rival_of(DemandId id) const {
  constexpr std::size_t kMostLookedAt = 32;
  std::optional<LinkId> link = rates_.bottleneck(id);
  if (!link) {
    const std::vector<LinkLoad>& loads = operations_[index_of(id)].route().demand.loads;
    const auto crowded =
        std::ranges::find_if(loads, [&](const LinkLoad& load) { return rates_.is_crowded(load.link); });
    if (crowded == loads.end()) return std::nullopt;
    link = crowded->link;
  }
  const ExchangeId own = operations_[index_of(id)].site->exchange;
  const auto users = rates_.users(*link);
  for (const FairRates::User user : users.first(std::min(users.size(), kMostLookedAt))) {
    if (const ExchangeId other = operations_[index_of(user.demand)].site->exchange; other != own)
      return other;
  }
  return own;
}

// A collective or a message sends only what its receiver has cleared, and so builds no deep queue.
void Traffic::set_pauses(DemandId id, std::optional<LinkId> bottleneck) {
  Operation& each = operation(id);
  const bool is_in_incast = bottleneck && each.site->is_flow() &&
                            sites_.paths().links().place_of(*bottleneck) == LinkTable::Place::kToNic;
  const double pauses =
      is_in_incast ? sites_.transport().slowdown_by_pauses(class_of(*each.site), each.site->payload,
                                                           rates_.seconds(id) / each.on_links.in_seconds())
                   : 1;
  if (pauses == each.pauses) return;
  if (each.pauses == 1) each.incast = *bottleneck;
  for (const LinkId link : pauses_[index_of(class_of(*each.site))].change(
           each.route().demand, each.incast, std::exchange(each.pauses, pauses), pauses)) {
    for (const FairRates::User user : rates_.users(link)) paused_anew_.insert(user.demand);
  }
}

Contention Traffic::contention_of(DemandId id, Time fair, std::optional<ExchangeId> rival) const {
  const Operation& each = operations_[index_of(id)];
  const Site& site = *each.site;
  const Time at_nics = std::max(site.at_nics, Time::ps(1));
  const double nic_bytes = sites_.setup().scenario.cluster.nic_rate.bytes_in(at_nics).real();
  const Time paused = from_seconds(at_nics.in_seconds() * pauses_[index_of(class_of(site))].slowdown(
                                                              each.route().demand, std::max(nic_bytes, 1.0)));
  const Time unpaused = std::max(each.alone, fair + site.latency);
  const Time time = std::max(unpaused, paused + site.latency);
  return {.at_nics = at_nics,
          .on_links = fair,
          .by_pauses = time - unpaused,
          .on_empty_fabric = site.alone,
          .time = time,
          .is_held_in_fabric = sites_.paths().links().place_of(rates_.bottleneck(id).value_or(
                                   each.slowest_link)) == LinkTable::Place::kBetweenSwitches,
          .has_rivals = rival.has_value(),
          .converges = site.converges,
          .is_chain = workload::is_chain(site.work.collective.kind),
          .has_faults = each.detour != nullptr,
          .is_flow = site.is_flow(),
          .mixes_with_flows = rival && sites_[*rival].lanes.empty() != site.is_flow(),
          .slowest_path = each.route().slowest_path,
          .class_id = class_of(site)};
}

void Traffic::set_pace(DemandId id, Time now) {
  Operation& each = operation(id);
  const Site& site = *each.site;
  const TransportModel& transport = sites_.transport();
  record_progress(each, now);
  const Time fair = rates_.bottleneck(id) ? from_seconds(rates_.seconds(id)) : each.on_links;
  const std::optional<ExchangeId> rival = rival_of(id);
  const Contention contention = contention_of(id, fair, rival);
  const Time lossless =
      std::max(contention.time, fair + transport.congestion_loss(contention) + site.latency);
  const Delay losses = transport.cost_of_losses(each.route(), site.message);
  Time time = lossless + losses.mean;
  each.uncertainty = (transport.uncertainty(contention) * lossless.in_seconds() + losses.doubt.in_seconds()) /
                     time.in_seconds();
  each.variance = losses.variance;

  const Phase phase{site.exchange, each.detour ? each.detour->digest : 0, rival,
                    static_cast<int>(std::lround(2 * std::log2(contention.slowdown())))};
  const auto [correction, is_own] = phases_.entry_for(phase, site).use.source;
  if (correction != nullptr) {
    const double factor = correction->factor_for(site);
    time = from_seconds(is_own ? time.in_seconds() * factor
                               : lossless.in_seconds() * factor + losses.mean.in_seconds());
    const bool is_in_company = (rival && rival != site.exchange) || each.detour;
    // Samples leave out flows.
    const bool meets_flows = contention.by_pauses > Time() || contention.mixes_with_flows;
    if (is_own && !meets_flows)
      each.uncertainty = std::max(correction->uncertainty,
                                  is_in_company ? kLeastUncertaintyInCompany : kLeastUncertaintyAlone);
  }
  // No sample makes an operation faster than its links.
  each.duration = std::max({time - site.latency, fair, site.bound, Time::ps(1)});
  enter_phase(id, phase, now);
  PhaseUse& use = each.phase->use;
  use.is_contended |= phase.slowdown > 0 || rival || site.converges || each.detour;
  if (each.detour) use.faults = each.detour->faults;
  if (!site.is_flow() && each.phase->at_once >= 2 * use.measured.size() * site.communicators.size() &&
      use.measured.size() * site.transfers.size() < kTransfersInMoment)
    grown_.insert(each.phase);
  schedule(id, now + each.duration.scaled(each.left));
}

void Traffic::enter_phase(DemandId id, const Phase& phase, Time now) {
  Operation& each = operation(id);
  PhaseLog::Entry& entry = phases_.entry_for(phase, *each.site);
  PhaseUse& use = entry.use;
  use.longest = std::max(use.longest, each.duration + each.site->latency);
  if (each.phase == &entry) return;
  use.uncertainty += (each.uncertainty - use.uncertainty) / static_cast<double>(++use.runs);
  if (each.phase != nullptr) PhaseLog::leave(*each.phase, *each.site, now);
  PhaseLog::enter(entry, *each.site, now);
  each.phase = &entry;
}

void Traffic::note_moment(PhaseLog::Entry& phase) {
  std::set<DemandId> measured;
  std::set<DemandId> rivals;
  for (std::size_t index = 0, transfers = 0; index < operations_.size() && transfers < kTransfersInMoment;
       ++index) {
    if (operations_[index].phase != &phase) continue;
    measured.insert(DemandId{static_cast<std::uint32_t>(index)});
    transfers += operations_[index].site->transfers.size();
    for (const auto& [link, bytes] : operations_[index].route().demand.loads) {
      if (!rates_.is_crowded(link)) continue;
      for (const FairRates::User user : rates_.users(link)) rivals.insert(user.demand);
    }
  }
  rivals.insert(measured.begin(), measured.end());
  phase.use.measured.clear();
  phase.use.rivals.clear();
  for (const DemandId id : rivals) {
    const Operation& each = operation(id);
    if (each.site->is_flow()) continue;
    (each.phase == &phase ? phase.use.measured : phase.use.rivals)
        .push_back({each.site, each.duration + each.site->latency});
  }
}

}  // namespace weft::flow
