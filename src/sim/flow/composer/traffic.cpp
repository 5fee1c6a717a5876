#include "sim/flow/composer/traffic.h"

#include <cmath>
#include <utility>

namespace weft::flow {
namespace {

using fabric::FaultIndex;

// The library's time is extrapolated from short runs, and a GPU's operations do not compete for its link.
constexpr double kUncertaintyInDomain = 0.02;
// In a job, members arrive one by one and connections have a past, and rivals come and go. No sample shows
// that.
constexpr double kLeastUncertaintyAlone = 0.03;
constexpr double kLeastUncertaintyInCompany = 0.1;
// A sample of a phase needs about so many transfers to show how they differ.
constexpr std::size_t kTransfersInMoment = 128;

}  // namespace

Traffic::Traffic(Sites& sites, FaultRoutes& faults, const Corrections& corrections, TrafficRecord& record)
    : sites_(sites),
      faults_(faults),
      corrections_(corrections),
      record_(record),
      rates_(sites.paths().links().rates()),
      phases_(corrections),
      searches_(sites.transport().search_for_live_paths().mean > Time()) {}

void Traffic::begin(const Site& site, Ticket ticket, Time doubt, Time now) {
  if (free_.empty()) {
    free_.push_back(DemandId{static_cast<std::uint32_t>(operations_.size())});
    operations_.emplace_back();
  }
  const DemandId id = free_.back();
  free_.pop_back();
  Operation& added = operation(id);
  added = {
      .site = &site, .ticket = ticket, .version = added.version, .begun = now, .since = now, .doubt = doubt};
  if (index_of(site.exchange) >= record_.runs.size()) record_.runs.resize(index_of(site.exchange) + 1);
  ++record_.runs[index_of(site.exchange)];
  if (!site.transfers.empty()) {
    Time& first = record_.jobs[index_of(site.job)].first_on_links;
    first = std::min(first, now);
    return place(id, now);
  }
  added.state = State::kRunning;
  added.duration = std::max(site.alone, Time::ps(1));
  added.uncertainty = kUncertaintyInDomain;
  enter_phase(id, {site.exchange}, now);
  schedule(id, now + added.duration);
}

void Traffic::schedule(DemandId id, Time at) {
  const std::uint32_t version = ++operation(id).version;
  if (at < Time::never()) events_.add(at, {id, version});
}

void Traffic::place(DemandId id, Time now) {
  Operation& each = operation(id);
  each.detour = faults_.detour_of(*each.site);
  const Route& route = each.route();
  const TransportModel& transport = sites_.transport();
  if (route.broken_by) return lose_packets(id, route.broken_by, now);
  if (each.state == State::kLosing && each.culprit)
    return recover(id, transport.recovery(now - each.first_loss, each.was_cut_off, each.recoveries++), now);
  if (route.avoided && searches_ &&
      searched_.emplace(each.site->lane, *route.avoided, faults_.view().last_death(*route.avoided).in_ps())
          .second) {
    each.culprit = route.avoided;
    each.first_loss = now;
    return recover(id, transport.search_for_live_paths(), now);
  }
  each.state = State::kRunning;
  each.first_loss = Time::never();
  each.was_cut_off = false;
  each.since = now;
  const FairRates::Slowest slowest = rates_.slowest_link(route.demand);
  each.slowest_link = slowest.link;
  each.on_links = from_seconds(slowest.seconds);
  // The steps of a ring or a tree overlap, so the library's own time hides behind a slow link's. The parts of
  // an all-to-all follow each other.
  const Site& site = *each.site;
  const bool is_all_to_all = site.work.collective.kind == workload::CollectiveKind::kAllToAll;
  each.alone = site.alone + (is_all_to_all ? std::max(each.on_links - site.at_nics, Time()) : Time());
  rates_.add(id, route.demand, (each.alone - site.latency).in_seconds());
}

void Traffic::lose_packets(DemandId id, std::optional<FaultIndex> culprit, Time now) {
  Operation& each = operation(id);
  each.state = State::kLosing;
  each.culprit = culprit;
  each.first_loss = std::min(each.first_loss, now);
  each.was_cut_off |= each.route().is_cut_off;
  record_.jobs[index_of(each.site->job)].has_stalled = true;
  schedule(id, std::max(each.first_loss + sites_.transport().gives_up_after(), now));
}

void Traffic::recover(DemandId id, Delay delay, Time now) {
  Operation& each = operation(id);
  const FaultIndex culprit = each.culprit.value();
  const Onset onset{each.site->exchange, faults_.digest_of(culprit),
                    each.state == State::kLosing ? now : faults_.view().last_death(culprit)};
  if (const auto sampled = corrections_.recoveries.find(onset); sampled != corrections_.recoveries.end()) {
    // A sample is one draw of the timers, and the operation gets another.
    delay.doubt = std::max(delay.doubt, std::max(sampled->second - delay.mean, delay.mean - sampled->second));
    delay.mean = sampled->second;
  }
  if (!each.site->is_flow()) {
    OnsetUse& use =
        record_.onsets.try_emplace(onset, OnsetUse{{}, each.begun, each.first_loss, now}).first->second;
    if (use.first_loss == each.first_loss && use.whole_again == now) use.sites.push_back(each.site);
  }
  TrafficRecord::Job& job = record_.jobs[index_of(each.site->job)];
  job.has_stalled = true;
  job.variance = std::max(job.variance, delay.variance);
  Time& longest = record_.longest_stalls[culprit];
  longest = std::max(longest, now + delay.mean - each.first_loss);
  // Whether a retry finds a flapping link up is chance.
  if (faults_.view().plan().faults()[index_of(culprit)].spec.kind == fabric::FaultKind::kFlap)
    delay.doubt = std::max(delay.doubt, now + delay.mean - each.first_loss);
  each.doubt += delay.doubt;
  each.state = State::kRecovering;
  schedule(id, now + delay.mean);
}

void Traffic::advance_faults(Time now) {
  std::vector<DemandId> hit;
  for (std::uint32_t index = 0; index < operations_.size(); ++index) {
    Operation& each = operations_[index];
    if (each.state == State::kFree || each.site->transfers.empty()) continue;
    // The loads of the old routes are shared out by the old rates.
    if (each.state == State::kRunning) record_progress(each, now);
    record_.loads.add(each.site->job, each.route().demand, std::exchange(each.unbooked, 0));
    if (each.state != State::kRecovering) hit.push_back(DemandId{index});
  }
  record_.loads.share_out(faults_.view());
  faults_.advance(now);
  std::erase_if(
      hit, [&](DemandId id) { return !operation(id).detour && !faults_.detour_of(*operation(id).site); });
  for (const DemandId id : hit) stop(id, now);
  for (const auto& [link, damage] : faults_.view().damage()) rates_.set_rate(link, damage.rate);
  for (const DemandId id : hit) place(id, now);
}

void Traffic::update(Time now) {
  std::vector<DemandId> stuck;
  const std::span<const DemandId> changed = rates_.update();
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
    const std::vector<FaultIndex>& faults = operation(id).phase->use.faults;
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
  const double pauses = is_in_incast
                            ? sites_.transport().slowdown_by_pauses(
                                  each.site->payload, rates_.seconds(id) / each.on_links.in_seconds())
                            : 1;
  if (pauses == each.pauses) return;
  if (each.pauses == 1) each.incast = *bottleneck;
  for (const LinkId link :
       pauses_.change(each.route().demand, each.incast, std::exchange(each.pauses, pauses), pauses)) {
    for (const FairRates::User user : rates_.users(link)) paused_anew_.insert(user.demand);
  }
}

Contention Traffic::contention_of(DemandId id, Time fair, bool has_rivals) const {
  const Operation& each = operations_[index_of(id)];
  const Site& site = *each.site;
  const Time at_nics = std::max(site.at_nics, Time::ps(1));
  const double nic_bytes = sites_.setup().scenario.cluster.nic_rate.bytes_in(at_nics).real();
  const Time paused =
      from_seconds(at_nics.in_seconds() * pauses_.slowdown(each.route().demand, std::max(nic_bytes, 1.0)));
  const Time unpaused = std::max(each.alone, fair + site.latency);
  const Time time = std::max(unpaused, paused + site.latency);
  return {.at_nics = at_nics,
          .on_links = fair,
          .by_pauses = time - unpaused,
          .on_empty_fabric = site.alone,
          .time = time,
          .is_held_in_fabric = sites_.paths().links().place_of(rates_.bottleneck(id).value_or(
                                   each.slowest_link)) == LinkTable::Place::kBetweenSwitches,
          .has_rivals = has_rivals,
          .converges = site.converges,
          .is_chain = workload::is_chain(site.work.collective.kind),
          .has_faults = each.detour != nullptr};
}

void Traffic::set_pace(DemandId id, Time now) {
  Operation& each = operation(id);
  const Site& site = *each.site;
  const TransportModel& transport = sites_.transport();
  record_progress(each, now);
  const Time fair = rates_.bottleneck(id) ? from_seconds(rates_.seconds(id)) : each.on_links;
  const std::optional<ExchangeId> rival = rival_of(id);
  const Contention contention = contention_of(id, fair, rival.has_value());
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
    const bool meets_flows = contention.by_pauses > Time() || (rival && sites_[*rival].lanes.empty());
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

void Traffic::record_progress(Operation& each, Time now) {
  if (now == each.since || each.duration == Time()) return;
  const double done = std::min(ratio(now - each.since, each.duration), each.left);
  record_.curve.add(each.site->job, each.since, now, each.site->payload.real() * done);
  record_.jobs[index_of(each.site->job)].variance += each.variance * done;
  each.doubt = std::min(each.doubt + (each.duration + each.site->latency).scaled(done * each.uncertainty),
                        Time::never() / 4);
  each.left -= done;
  each.unbooked += done;
  each.since = now;
}

// Takes it off the links.
void Traffic::stop(DemandId id, Time now) {
  Operation& each = operation(id);
  ++each.version;
  if (each.state != State::kRunning) return;
  record_progress(each, now);
  if (each.phase != nullptr) PhaseLog::leave(*std::exchange(each.phase, nullptr), *each.site, now);
  each.state = State::kRecovering;
  if (each.site->transfers.empty()) return;
  record_.loads.add(each.site->job, each.route().demand, std::exchange(each.unbooked, 0));
  record_.jobs[index_of(each.site->job)].last_on_links = now + each.site->latency;
  set_pauses(id, std::nullopt);
  rates_.remove(id);
}

void Traffic::release(DemandId id, Time now) {
  stop(id, now);
  operation(id).state = State::kFree;
  free_.push_back(id);
}

void Traffic::abandon(JobId job, Time now) {
  for (std::uint32_t index = 0; index < operations_.size(); ++index) {
    if (operations_[index].state != State::kFree && operations_[index].site->job == job)
      release(DemandId{index}, now);
  }
}

Time Traffic::deadline() {
  while (events_.next() < Time::never() && operation(events_.peek().id).version != events_.peek().version)
    events_.take_due(Time::never());
  return events_.next();
}

std::optional<Traffic::Outcome> Traffic::poll(Time now) {
  while (deadline() <= now) {
    const DemandId id = events_.take_due(now)->id;
    const Operation& each = operation(id);
    if (each.state == State::kRecovering) {
      place(id, now);
      continue;
    }
    const bool gave_up = each.state == State::kLosing;
    release(id, now);
    return Outcome{each.site, each.ticket, each.site->latency, each.doubt, gave_up, each.culprit};
  }
  return std::nullopt;
}

std::pair<const Site*, std::optional<FaultIndex>> Traffic::stuck_operation(JobId job) const {
  for (const Operation& each : operations_) {
    if (each.state == State::kLosing && each.site->job == job) return {each.site, each.culprit};
  }
  return {};
}

}  // namespace weft::flow
