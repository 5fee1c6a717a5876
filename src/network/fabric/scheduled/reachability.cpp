#include "network/fabric/scheduled/reachability.h"

#include <algorithm>

namespace weft::fabric::scheduled {

Reachability::Reachability(const Config& config, ChipSpec& spec)
    : config_(config), table_(config, spec), advertising_until_(spec.hosts == 0 ? spec.ports.size() : 0) {
  for (PortIndex port = spec.hosts; port < spec.ports.size(); ++port) {
    for (const auto& [block, speeds] : spec.ports[port].heard) table_.set_heard(port, block, speeds);
    const LinkSpec& link = spec.ports[port].link;
    if (link.condition.always_healthy()) continue;
    table_.set_link_speed(port, speed_at_start(link.condition, link.rate));
    watched_.push_back({port, LinkMonitor(config.scheduler, link)});
  }
  table_.update();
  // The neighbours start with this in their own ChipSpec.
  for (PortIndex port = 0; port < advertising_until_.size(); ++port) {
    for (const auto& [block, speeds] : table_.news_for(port)) table_.set_told(port, block, speeds);
  }
  if (!watched_.empty() || config.scheduler.every_keep_alive) next_tick_ = Time();
}

void Reachability::handle_advertisement(const Packet& message) {
  table_.set_heard(message.ingress, offset_of(message), message.body_as<Speeds>());
  if (!table_.update() || advertising_until_.empty()) return;
  has_news_ = true;
  next_tick_ = std::min(next_tick_, tick_after(message.arrival, *config_.scheduler.keep_alive));
}

void Reachability::tick(Time now, Ports& ports, SchedulingStats& stats, UnitContext& context) {
  const bool every = config_.scheduler.every_keep_alive;
  check_links(now, stats);
  if (table_.update() || has_news_ || every) {
    has_news_ = false;
    for (PortIndex port = 0; port < advertising_until_.size(); ++port) {
      if (!advertise(port, now, ports.link(port), context)) has_news_ = true;
    }
  }
  next_tick_ = has_news_ || every ? now + *config_.scheduler.keep_alive : Time::never();
  for (const Watched& link : watched_) next_tick_ = std::min(next_tick_, link.next_check);
}

void Reachability::check_links(Time now, SchedulingStats& stats) {
  for (Watched& link : watched_) {
    if (now < link.next_check && !config_.scheduler.every_keep_alive) continue;
    const Speed speed = link.monitor.speed_at(now);
    if (speed == 0 && !link.dead) ++stats.ports_removed;
    link.dead = speed == 0;
    table_.set_link_speed(link.port, speed);
    if (now >= link.next_check) link.next_check = link.monitor.next_check(now);
  }
}

bool Reachability::advertise(PortIndex port, Time now, Link& link, UnitContext& context) {
  // The neighbour gets the news when the link returns, which changes the table.
  if (table_.link_speed(port) == 0) return true;
  // News must not pile up on a link that is too slow to carry it.
  if (advertising_until_[port] > now) return false;
  bool all_told = true;
  for (const auto& [block, speeds] : table_.news_for(port)) {
    Packet message = make_message(MessageType::kReachability, {}, {}, speeds);
    set_offset(message, block);
    message.wire_bytes = static_cast<std::uint16_t>(config_.scheduler.message->count());
    ++context.counters.packets_sent;
    if (link.transmit_intact(message, std::max(now, link.free_at()), context)) {
      table_.set_told(port, block, speeds);
    } else {
      all_told = false;
    }
    advertising_until_[port] = link.free_at();
  }
  return all_told;
}

}  // namespace weft::fabric::scheduled
