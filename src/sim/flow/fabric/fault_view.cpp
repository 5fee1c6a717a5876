#include "sim/flow/fabric/fault_view.h"

#include <algorithm>

#include <cmath>
#include "network/fabric/ports/link_retry.h"
#include "sim/assembly/composition_limits.h"
#include "sim/scenario/transport_traits.h"

namespace weft::flow {
namespace {

using fabric::FaultIndex;
using fabric::LinkKey;

// Hardly a packet and its acknowledgement both get through, yet no switch notices.
constexpr double kLossOfDeadLink = 0.9;

std::shared_ptr<const fabric::FaultPlan> with_quick_flaps_as_loss(
    const sim::Setup& setup, std::shared_ptr<const fabric::FaultPlan> plan) {
  const auto is_quick = [&](const fabric::FaultSpec& spec) { return sim::is_quick_flap(spec, setup); };
  if (std::ranges::none_of(plan->faults(), is_quick, &fabric::ResolvedFault::spec)) return plan;
  std::vector<fabric::FaultSpec> specs;
  for (const fabric::ResolvedFault& fault : plan->faults()) {
    fabric::FaultSpec& spec = specs.emplace_back(with_listed_links(fault));
    if (!is_quick(spec)) continue;
    spec.kind = fabric::FaultKind::kLoss;
    spec.probability = ratio(spec.down_for, spec.every);
  }
  return std::make_shared<fabric::FaultPlan>(specs, *setup.topology, setup.scenario.seed);
}

fabric::RoutingDelays routing_delays(const sim::Setup& setup) {
  const fabric::SwitchingSettings& switching = setup.scenario.switching;
  if (sim::runs_routing_protocol(setup.scenario) && !sim::nics_avoid_faults(setup.scenario)) {
    const fabric::RoutingSettings& routing = switching.routing;
    return {*routing.local_repair, routing.convergence, routing.silent_convergence};
  }
  // NICs find dead paths one connection at a time, which the transport's model charges for.
  if (!fabric::is_scheduled(switching.kind)) return {};
  // The news travels one hop with each keep-alive.
  const Time news = *switching.scheduler.keep_alive * setup.topology->tiers();
  return {news, news, news + *switching.scheduler.silence};
}

}  // namespace

fabric::FaultSpec with_listed_links(const fabric::ResolvedFault& fault) {
  fabric::FaultSpec spec = fault.spec;
  if (fault.links.empty()) return spec;
  fabric::ListedLinks target;
  for (const LinkKey link : fault.links) target.ends.emplace_back(link.node, link.port);
  spec.target = std::move(target);
  return spec;
}

// The faulty links of one bundle.
struct FaultView::Tally {
  Damage damage;
  std::uint32_t out_of_use = 0;
  std::uint32_t dead_in_use = 0;
  std::vector<Rate> slowed;
  bool hides_slow_link = false;  // from the switch that chooses among the paths
};

FaultView::FaultView(const sim::Setup& setup, std::shared_ptr<const fabric::FaultPlan> plan, LinkTable& links)
    : setup_(setup),
      topology_(*setup.topology),
      plan_(with_quick_flaps_as_loss(setup, std::move(plan))),
      table_(links),
      delays_(routing_delays(setup)),
      last_deaths_(plan_->faults().size()),
      now_(Time::ps(-1)),
      next_change_(plan_->faults().empty() ? Time::never() : Time()) {
  for (const fabric::ResolvedFault& fault : plan_->faults()) {
    for (const LinkKey key : fault.links) links_.try_emplace(key, Link{plan_->condition_of(key)});
  }
  for (const auto& [key, link] : links_) {
    const topology::Cable cable = topology_.cable(key.node, key.port);
    for (const LinkKey end : {key, LinkKey{cable.peer, cable.peer_port}})
      ports_.push_back({end.node, end.port, table_.link_from(end.node, end.port), cable.rate});
  }
  if (table_.has_bundles()) find_local_detours();
}

// In a Clos the way up has a choice of links, and the way down only where links are parallel. A switch that
// has failed whole is never reached.
void FaultView::find_local_detours() {
  std::map<NodeId, std::uint32_t> at_switch;
  std::map<std::pair<NodeId, NodeId>, std::size_t> between;
  for (const Port& each : ports_) {
    ++at_switch[each.node];
    ++between[{each.node, topology_.cable(each.node, each.port).peer}];
  }
  for (auto& [key, link] : links_) {
    const NodeId peer = topology_.cable(key.node, key.port).peer;
    const auto [lower, upper] =
        std::ranges::minmax(key.node, peer, {}, [&](NodeId node) { return topology_.level(node); });
    link.has_local_detour =
        !topology_.is_nic(lower) && (at_switch[upper] == topology_.ports(upper) ||
                                     between[{lower, upper}] < topology_.ports_between(lower, upper).size());
  }
}

bool FaultView::is_in_force(FaultIndex fault) const {
  const fabric::FaultSpec& spec = plan_->faults()[index_of(fault)].spec;
  return spec.at <= now_ && now_ < spec.until.value_or(Time::never());
}

bool FaultView::matters(FaultIndex fault) const {
  const fabric::FaultSpec& spec = plan_->faults()[index_of(fault)].spec;
  return spec.at <= now_ && (!spec.until || now_ < *spec.until + longest_delay());
}

std::optional<FaultIndex> FaultView::dead(NodeId node, PortIndex port) const {
  const auto found = links_.find(fabric::link_key(topology_, node, port));
  return found == links_.end() ? std::nullopt : found->second.dead;
}

std::span<const std::uint16_t> FaultView::next_hops(NodeId node, NicAddress destination) {
  return routes_.try_emplace(node, topology_, *plan_, node, delays_)
      .first->second.next_hops(destination, now_);
}

// A NIC that chooses its paths knows of its own ports and its peer's, whatever the switches do.
fabric::RoutingDelays FaultView::delays_for(LinkKey link) const {
  const bool is_known_to_nics =
      topology_.is_nic(link.node) && sim::traits_of(setup_.scenario.transport.kind).chooses_paths;
  return is_known_to_nics ? fabric::RoutingDelays() : delays_;
}

bool FaultView::is_out_of_use(LinkKey key, const Link& link) {
  const fabric::RoutingDelays delays = delays_for(key);
  const auto local = link.condition.detected_outage(now_, delays.local_repair, Time::never());
  const auto everywhere = link.condition.detected_outage(now_, delays.convergence, delays.silent_convergence);
  next_change_ = std::min({next_change_, local.until, everywhere.until});
  return everywhere.dead || (local.dead && link.has_local_detour);
}

void FaultView::update(LinkKey key, Link& link) {
  const auto packet = static_cast<std::uint32_t>(setup_.largest_packet.count());
  const fabric::LinkState state = link.condition.at(now_);
  next_change_ = std::min(next_change_, state.until);
  link.loss = std::ranges::max(state.loss.chance_for(packet), state.corruption.chance_for(packet), {},
                               &fabric::LinkState::Chance::probability);
  const topology::Cable cable = topology_.cable(key.node, key.port);
  link.rate = std::min(cable.rate, state.rate.value_or(cable.rate));
  if (setup_.scenario.switching.link_retry && link.loss.probability < kLossOfDeadLink) {
    // Each replay takes the frame's time again, and the cable's round trip.
    const double replays = link.loss.probability / (1 - link.loss.probability);
    const double cost = 1 + ratio(cable.delay * 2, link.rate.time_for(setup_.largest_packet));
    link.rate = link.rate.scaled(1 / (1 + replays * cost));
    link.loss.probability = std::pow(link.loss.probability, fabric::LinkRetry::kMostReplays + 1);
  }
  if (state.dead && !link.dead) last_deaths_[index_of(*state.dead)] = now_;
  const bool is_as_good_as_dead = !state.dead && link.loss.probability >= kLossOfDeadLink;
  link.dead = is_as_good_as_dead ? link.loss.fault : state.dead;
  if (link.dead) link.cause = link.dead;
  link.is_unused =
      is_out_of_use(key, link) || (is_as_good_as_dead && sim::nics_avoid_faults(setup_.scenario));
}

void FaultView::count(const Link& link, const Port& port, Tally& tally) const {
  if (link.is_unused) tally.damage.withdrawn = link.cause;
  if (link.is_unused && table_.has_bundles()) {
    ++tally.out_of_use;
    tally.damage.avoided = link.cause;
    return;
  }
  if (link.dead) {
    ++tally.dead_in_use;
    tally.damage.broken_by = link.dead;
    return;
  }
  if (link.loss.probability > 0)
    tally.damage.loss = {tally.damage.loss.probability + link.loss.probability, link.loss.fault};
  const topology::Cable cable = topology_.cable(port.node, port.port);
  if (link.rate == cable.rate) return;
  tally.slowed.push_back(link.rate);
  const bool leads_down = topology_.level(cable.peer) < topology_.level(port.node);
  tally.hides_slow_link |= leads_down && !link.has_local_detour && !topology_.is_nic(cable.peer);
}

void FaultView::advance(Time now) {
  now_ = now;
  next_change_ = Time::never();
  for (const fabric::ResolvedFault& fault : plan_->faults()) {
    for (const Time change : {fault.spec.at, fault.spec.until.value_or(Time::never())}) {
      if (change > now) next_change_ = std::min(next_change_, change);
    }
  }
  std::unordered_map<LinkId, Tally> tallies;
  auto port = ports_.begin();
  for (auto& [key, link] : links_) {
    update(key, link);
    for (const auto end = port + 2; port != end; ++port) {
      port->rate = link.rate;
      port->share = link.dead || (link.is_unused && table_.has_bundles()) ? 0 : 1;
      if (port->link) count(link, *port, tallies[*port->link]);
    }
  }
  for (const auto& [id, tally] : tallies) damage_[id] = damage_of(id, tally);
  for (Port& each : ports_) {
    if (each.link && each.share > 0) each.share = std::min(ratio(each.rate, damage_[*each.link].rate), 1.0);
  }
}

FaultView::Damage FaultView::damage_of(LinkId id, const Tally& tally) {
  Damage damage = tally.damage;
  const std::uint32_t in_use = table_.width(id) - tally.out_of_use;
  const Rate each = table_.rates()[index_of(id)] / table_.width(id);
  damage.share_avoided = static_cast<double>(tally.out_of_use) / table_.width(id);
  damage.has_live_links = in_use > tally.dead_in_use;
  if (in_use == 0) {
    damage.broken_by = damage.avoided;
    // For a job that has restarted on other hardware.
    damage.rate = table_.rates()[index_of(id)];
    return damage;
  }
  damage.loss.probability /= in_use;
  if (damage.broken_by && damage.has_live_links &&
      sim::traits_of(setup_.scenario.transport.kind).handles_trims) {
    damage.loss = {damage.loss.probability + static_cast<double>(tally.dead_in_use) / in_use,
                   *damage.broken_by};
    damage.broken_by.reset();
  }
  const Rate of_others = each * (in_use - std::ssize(tally.slowed));
  Rate slowest = each;
  damage.rate = of_others;
  for (const Rate slowed : tally.slowed) {
    damage.rate += slowed;
    slowest = std::min(slowest, slowed);
  }
  if (in_use > 1) damage.slowest_path = ratio(each, slowest);
  // Cells are dealt evenly, with or without the slow links. DLB sees only its own switch's queues.
  const fabric::SwitchingKind kind = setup_.scenario.switching.kind;
  if (kind == fabric::SwitchingKind::kCell) damage.rate = std::max(of_others, slowest * in_use);
  if (kind == fabric::SwitchingKind::kDlb && tally.hides_slow_link) damage.rate = slowest * in_use;
  return damage;
}

}  // namespace weft::flow
