#include "sim/run/link_meter.h"

#include <algorithm>
#include <bit>

namespace weft::sim {
namespace {

constexpr std::int64_t kChecksPerDoubling = 1024;

// The checks lie a round trip apart, or up to a thousandth of the time so far. They are the same times for
// every scheduler, and too few to slow a run.
Time first_check_after(Time time, Time round_trip) {
  const auto round_trips = static_cast<std::uint64_t>(time / round_trip / kChecksPerDoubling);
  const Time step = round_trip * static_cast<std::int64_t>(std::bit_floor(round_trips | 1U));
  return step * (time / step + 1);
}

}  // namespace

LinkMeter::LinkMeter(const Setup& setup, const Network& network, engine::Scheduler& scheduler)
    : setup_(setup), network_(network), scheduler_(scheduler) {
  for (const fabric::ResolvedFault& fault : setup.faults->faults()) {
    if (fault.spec.kind != fabric::FaultKind::kSlow) continue;
    rate_changes_.insert({fault.spec.at, fault.spec.until.value_or(Time::never())});
    add_slowed_ports(fault);
  }
  rate_changes_.erase(Time());
  rate_changes_.insert(Time::never());
}

void LinkMeter::add_slowed_ports(const fabric::ResolvedFault& fault) {
  for (const fabric::LinkKey link : fault.links) {
    const topology::Cable cable = setup_.topology->cable(link.node, link.port);
    for (const fabric::LinkKey end : {link, fabric::LinkKey{cable.peer, cable.peer_port}}) {
      if (network_.holds(end.node) && time_lost_.try_emplace({end.node, end.port}).second)
        slowed_.push_back({end.node, end.port, setup_.faults->condition_of(link)});
    }
  }
}

Time LinkMeter::next_look(Time next_event) {
  if (at_end_) return Time::never();
  if (next_check_ == Time::never() && next_event != Time::never()) {
    // Only a fault can make a job give up before its lower bound.
    const Time earliest_end = setup_.faults->faults().empty() ? setup_.workload->ideal_end() : Time();
    next_check_ = first_check_after(std::max(next_event, earliest_end), setup_.round_trip);
  }
  return std::min(next_check_, *rate_changes_.begin());
}

void LinkMeter::look(Time now) {
  if (rate_changes_.erase(now) > 0) count_time_lost(now);
  if (now < next_check_) return;
  next_check_ = Time::never();
  const int busy = has_work(now) ? 1 : 0;
  if (std::ranges::max(network_.team().gather(busy)) > 0) return;
  scheduler_.shrink();  // which makes room for the readings
  at_end_ = read(now);
}

// A link counts a packet as it starts, and sends all of it at the rate of that moment.
void LinkMeter::count_time_lost(Time now) {
  for (SlowedPort& each : slowed_) {
    const Bytes before = std::exchange(each.sent, network_.link(each.node, each.port).bytes_sent());
    const Rate own = setup_.topology->cable(each.node, each.port).rate;
    const Rate rate = std::min(own, each.condition.at(rates_since_).rate.value_or(own));
    time_lost_[{each.node, each.port}] +=
        rate.time_for(each.sent - before) - own.time_for(each.sent - before);
  }
  rates_since_ = now;
}

// Whether a program of this process is yet to be woken, or a connection that has not failed has a transfer.
bool LinkMeter::has_work(Time now) {
  const std::vector<HostGroup*>& hosts = network_.hosts();
  std::vector<Unfinished> unfinished;
  for (std::size_t tried = 0; tried < hosts.size(); ++tried, busy_hosts_ = (busy_hosts_ + 1) % hosts.size()) {
    if (hosts[busy_hosts_]->last_wake() >= now) return true;
    unfinished.clear();
    hosts[busy_hosts_]->list_unfinished(unfinished);
    if (std::ranges::any_of(unfinished, [](const Unfinished& each) { return !each.failed_at; })) return true;
  }
  return false;
}

PortReadings LinkMeter::read(Time now) {
  count_time_lost(now);
  return {*setup_.topology, network_, time_lost_, now};
}

PortReadings LinkMeter::finish(Time now) { return at_end_ ? std::move(*at_end_) : read(now); }

}  // namespace weft::sim
