#include "network/fabric/scheduled/reachability.h"

#include <algorithm>

namespace weft::fabric::scheduled {

Reachability::Reachability(const Config& config, ChipSpec& spec)
    : config_(config), routes_(std::move(spec.routes)), hosts_(spec.hosts), next_tick_(next_change()) {
  links_.reserve(spec.ports.size());
  for (const ChipSpec::Port& port : spec.ports) {
    if (links_.size() >= hosts_) capacity_ += port.link.rate;
    links_.push_back({.rate = port.link.rate, .bundle = port.bundle, .member = port.member});
  }
}

Time Reachability::tick_after(Time time) const {
  const Time period = *config_.scheduler.keep_alive;
  return period * ((time + period) / period);
}

Time Reachability::next_change() const {
  if (fault_changes_passed_ == config_.fault_changes.size()) return Time::never();
  return tick_after(config_.fault_changes[fault_changes_passed_].from - Time::ps(1));
}

void Reachability::extend_keep_alives(Time until, Time now) {
  if (until <= keep_alives_until_) return;
  keep_alives_until_ = until;
  next_tick_ = std::min(next_tick_, tick_after(now));
}

void Reachability::set_alive(LinkStatus& link, bool alive) {
  if (link.alive == alive) return;
  link.alive = alive;
  capacity_ += link.rate * (alive ? 1 : -1);
  all_healthy_ = false;
  stale_ = true;
}

void Reachability::handle_advertisement(const Packet& message) {
  const auto withdrawals = message.body_as<Withdrawals>();
  LinkStatus& link = links_[message.ingress];
  link.heard_at = message.arrival;
  set_alive(link, true);
  extend_keep_alives(withdrawals.keep_alives_until, message.arrival);
  const std::uint32_t block = offset_of(message);
  if (withdrawals.edges == (block < link.withdrawn.size() ? link.withdrawn[block] : EdgeBits{})) return;
  if (block >= link.withdrawn.size()) link.withdrawn.resize(block + 1);
  link.withdrawn[block] = withdrawals.edges;
  all_healthy_ = false;
  stale_ = true;
}

void Reachability::tick(Time now, Ports& ports, SchedulingStats& stats, UnitContext& context) {
  for (; next_change() <= now; ++fault_changes_passed_) {
    keep_alives_until_ = std::max(keep_alives_until_, config_.fault_changes[fault_changes_passed_].until);
  }
  if (now <= keep_alives_until_) check_links(now, ports, stats);
  // An edge carries nothing for others, so it has nothing to withdraw.
  if (std::exchange(stale_, false) && hosts_ == 0) find_impaired();
  for (PortIndex port = hosts_; port < links_.size(); ++port) advertise(port, now, ports, context);
  // A device goes on sending keep-alives for a while after it has stopped checking for silence. Otherwise a
  // neighbour that still checks would take the end of the keep-alives for a fault.
  next_tick_ = now <= keep_alives_until_ + config_.convergence ? tick_after(now) : next_change();
}

void Reachability::check_links(Time now, Ports& ports, SchedulingStats& stats) {
  const bool resumed = std::exchange(next_check_, tick_after(now)) != now;
  for (PortIndex port = hosts_; port < links_.size(); ++port) {
    LinkStatus& link = links_[port];
    // When keep-alives begin again, the neighbour is given time to learn of it and to start sending its own.
    if (resumed) link.heard_at = now + *config_.scheduler.keep_alive + config_.control_loop;
    const bool silent = now - link.heard_at > *config_.scheduler.silence;
    if (!link.alive || (!silent && ports.link(port).carrier(now).up)) continue;
    set_alive(link, false);
    ++stats.ports_removed;
  }
}

void Reachability::find_impaired() {
  impaired_.clear();
  for (std::uint32_t edge = 0; edge < config_.edges; ++edge) {
    const auto cabled = ports_towards(config_.first_address(edge));
    const auto left = std::ranges::count_if(cabled, [&](PortIndex port) { return leads_to(port, edge); });
    if (left == std::ssize(cabled)) continue;
    impaired_.push_back({edge, static_cast<std::uint32_t>(left), static_cast<std::uint32_t>(cabled.size())});
    const std::uint32_t block = edge / kEdgesPerBlock;
    if (block >= announced_.size()) announced_.resize(block + 1);
    announced_[block] = true;
  }
}

// A device that has lost part of its way to an edge withdraws the edge from as large a part of each bundle,
// so that it is not sent more than it can pass on.
void Reachability::advertise(PortIndex port, Time now, Ports& ports, UnitContext& context) {
  // Keep-alives must not pile up on a link that is too slow to carry them.
  if (ports.link(port).free_at() > tick_after(now) || !ports.link(port).carrier(now).up) return;
  const LinkStatus& link = links_[port];
  auto next = impaired_.begin();
  for (std::uint32_t block = 0; block < announced_.size(); ++block) {
    if (!announced_[block]) continue;
    Withdrawals withdrawals{.keep_alives_until = keep_alives_until_};
    for (; next != impaired_.end() && next->edge / kEdgesPerBlock == block; ++next) {
      if ((link.member + next->edge) % link.bundle < divide_up(link.bundle * next->left, next->cabled))
        continue;
      withdrawals.edges[next->edge % kEdgesPerBlock / 64] |= std::uint64_t{1} << next->edge % 64;
    }
    Packet message = make_message(MessageType::kReachability, {}, {}, withdrawals);
    set_offset(message, block);
    message.wire_bytes = static_cast<std::uint16_t>(config_.scheduler.message->count());
    ++context.counters.packets_sent;
    ports.send(port, message, now, context);
  }
}

}  // namespace weft::fabric::scheduled
