#include "sim/flow/composer/traffic.h"

#include <utility>

namespace weft::flow {
namespace {

// The library's time is extrapolated from short runs, and members arrive one by one.
constexpr double kUncertaintyInDomain = 0.02;
}  // namespace

Traffic::Traffic(Sites& sites, FaultRoutes& faults, const Corrections& corrections, TrafficRecord& record)
    : sites_(sites),
      faults_(faults),
      corrections_(corrections),
      record_(record),
      rates_(sites.paths().links().rates(), fabric::shares_of(sites.setup().scenario.classes)),
      scale_up_(sites.setup().topology->gpus()),
      pauses_(sites.setup().scenario.classes.size()),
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
  added.duration = std::max({site.alone, scale_up_.begin(site, now), Time::ps(1)});
  added.uncertainty = kUncertaintyInDomain + ratio(added.duration - site.alone, added.duration) / 2;
  enter_phase(id, {site.exchange}, now);
  schedule(id, now + added.duration);
}

void Traffic::schedule(DemandId id, Time at) {
  const std::uint32_t version = ++operation(id).version;
  if (at < Time::never()) events_.add(at, {id, version});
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
  if (each.site->transfers.empty()) return scale_up_.end(*each.site);
  record_.loads.add(each.site->job, each.route().demand, std::exchange(each.unbooked, 0));
  record_.jobs[index_of(each.site->job)].last_on_links = now + each.site->latency;
  set_pauses(id, std::nullopt);
  rates_.remove(id);
  ++changes_;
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

Time Traffic::next_event() {
  while (events_.next() < Time::never() && operation(events_.peek().id).version != events_.peek().version)
    events_.take_due(Time::never());
  return events_.next();
}

Time Traffic::deadline() { return std::min(next_event(), changes_ > 0 ? solve_due_ : Time::never()); }

std::optional<Traffic::Outcome> Traffic::poll(Time now) {
  while (next_event() <= now) {
    const DemandId id = events_.take_due(now)->id;
    const Operation& each = operation(id);
    if (each.state == State::kRecovering) {
      place(id, now);
      continue;
    }
    const bool gave_up = each.state == State::kLosing;
    if (gave_up && each.culprit) record_.longest_stalls[*each.culprit] = Time::never();
    release(id, now);
    return Outcome{each.site, each.ticket, each.site->latency, each.doubt, gave_up, each.culprit};
  }
  return std::nullopt;
}

std::pair<const Site*, std::optional<fabric::FaultIndex>> Traffic::stuck_operation(JobId job) const {
  for (const Operation& each : operations_) {
    if (each.state == State::kLosing && each.site->job == job) return {each.site, each.culprit};
  }
  return {};
}

}  // namespace weft::flow
