#include "sim/run/watcher.h"

#include <algorithm>

#include "network/fabric/faults/fault_plan.h"

namespace weft::sim {
namespace {

constexpr std::size_t kSamplesPerDoubling = 1000;
constexpr std::int64_t kFewestSamples = 200;

// The longest round step that gives enough samples.
Time first_step(const Setup& setup) {
  if (setup.scenario.timeline_step) return *setup.scenario.timeline_step;
  const Time longest = std::max(setup.workload->ideal_end(), setup.round_trip) / kFewestSamples;
  Time decade = Time::ns(1);
  while (decade * 10 <= longest) decade = decade * 10;
  for (const int factor : {5, 2}) {
    if (decade * factor <= longest) return decade * factor;
  }
  return decade;
}

template <class Quantity>
void add_if_any(std::optional<Quantity>& sum, const std::optional<Quantity>& part) {
  if (part) sum = sum.value_or(Quantity()) + *part;
}

// The rate of a watch's links at some time, less what faults take from it, and when that may next change.
std::pair<Rate, Time> rate_at(const Setup& setup, const Watch& watch, Time time) {
  Rate sum;
  Time until = Time::never();
  bool slowed = false;
  for (const PortIndex port : watch.ports) {
    const fabric::LinkState state =
        setup.faults->condition_of(fabric::link_key(*setup.topology, watch.node, port)).at(time);
    const Rate own = setup.topology->cable(watch.node, port).rate;
    sum += std::min(own, state.rate.value_or(own));
    until = std::min(until, state.until);
    slowed = slowed || state.rate.has_value();
  }
  return {slowed ? sum : watch.rate, until};
}

// What was sent in a step, over what could have been.
double load_in(const WatchSample& step, const Setup& setup, const Watch& watch) {
  double full_rate_share = 0;
  for (Time from = step.start; from < step.end;) {
    const auto [rate, until] = rate_at(setup, watch, from);
    full_rate_share +=
        ratio(rate, watch.rate) * ratio(std::min(until, step.end) - from, step.end - step.start);
    from = until;
  }
  return ratio(watch.rate.time_for(step.sent), step.end - step.start) / full_rate_share;
}

}  // namespace

Watcher::Watcher(const Setup& setup, const Network& network, std::span<const Watch> watches)
    : setup_(setup),
      network_(network),
      step_(first_step(setup)),
      next_(watches.empty() ? Time::never() : step_) {
  for (const Watch& watch : watches) series_.push_back({&watch});
}

void Watcher::sample() {
  sample_at(next_);
  if (series_.front().samples.size() % kSamplesPerDoubling == 0) step_ = step_ * 2;
  next_ += step_;
}

void Watcher::sample_at(Time now) {
  for (Series& series : series_) {
    const WatchSample before = series.totals;
    series.totals = read_totals(*series.watch, now);
    // A packet that began before a change of rate has not as much left to send as the new rate suggests.
    series.totals.sent = std::max(series.totals.sent, before.sent);
    WatchSample step = series.totals;
    step.start = last_;
    step.end = now;
    step.sent -= before.sent;
    step.paused -= before.paused;
    step.marks -= before.marks;
    series.samples.push_back(step);
  }
  last_ = now;
}

WatchSample Watcher::read_totals(const Watch& watch, Time now) const {
  WatchSample totals;
  const auto ports = std::ssize(watch.ports);
  const Rate rate = rate_at(setup_, watch, now).first;
  for (const PortIndex port : watch.ports) {
    if (!network_.holds(watch.node)) break;
    const fabric::PortStats stats = network_.stats(watch.node, port, now);
    // A link counts a packet as it starts, so take off what has yet to leave.
    const fabric::Link& link = network_.link(watch.node, port);
    totals.sent += link.bytes_sent() - (rate / ports).bytes_in(std::max(link.free_at() - now, Time()));
    totals.queue += stats.queue;
    totals.paused += stats.paused / ports;
    totals.marks += stats.ecn_marks;
  }
  for (const ConnectionId connection : watch.connections) {
    const FlowState state = network_.flow_state(connection, now);
    totals.sent += state.sent;
    totals.queue += state.in_flight;
    totals.paused = std::max(totals.paused, state.paused);
    totals.marks += state.marks;
    add_if_any(totals.rate, state.rate);
    add_if_any(totals.window, state.window);
  }
  // The connections of a watch have one sender, so one process has read all there is.
  const NodeId node = watch.ports.empty()
                          ? node_of(setup_.workload->connection(watch.connections.front()).source)
                          : watch.node;
  return network_.team().gather(totals)[network_.process_of(node)];
}

void Watcher::stop(Time now) {
  if (last_ < now) sample_at(now);
}

std::vector<WatchResult> Watcher::finish(Time end) {
  std::vector<WatchResult> results;
  for (Series& series : series_) {
    std::erase_if(series.samples, [&](const WatchSample& step) { return step.start >= end; });
    for (WatchSample& step : series.samples) {
      step.end = std::min(step.end, end);
      const Time length = step.end - step.start;
      // A port's earlier pauses show at once when a flow first uses it.
      step.paused = std::min(step.paused, length);
      step.load = load_in(step, setup_, *series.watch);
    }
    results.push_back({series.watch->name, series.watch->ports.empty(), std::move(series.samples)});
  }
  return results;
}

}  // namespace weft::sim
