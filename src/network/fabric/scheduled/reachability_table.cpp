#include "network/fabric/scheduled/reachability_table.h"

#include <functional>
#include <utility>

namespace weft::fabric::scheduled {

ReachabilityTable::ReachabilityTable(const Config& config, ChipSpec& spec)
    : config_(config), routes_(std::move(spec.routes)), hosts_(spec.hosts) {
  links_.reserve(spec.ports.size());
  for (const ChipSpec::Port& port : spec.ports) {
    if (links_.size() >= hosts_) capacity_ += port.link.rate;
    widest_bundle_ = std::max(widest_bundle_, port.bundle);
    links_.push_back({.rate = port.link.rate, .bundle = port.bundle, .member = port.member});
  }
}

void ReachabilityTable::set_link_speed(PortIndex port, Speed speed) {
  if (std::exchange(links_[port].speed, speed) != speed) links_changed_ = true;
}

void ReachabilityTable::set_heard(PortIndex port, std::uint32_t block, const Speeds& speeds) {
  std::vector<Speeds>& heard = links_[port].heard;
  if (block >= heard.size()) heard.resize(block + 1, kFullSpeeds);
  if (std::exchange(heard[block], speeds) != speeds) changed_blocks_.insert(block);
}

bool ReachabilityTable::update() {
  if (!links_changed_ && changed_blocks_.empty()) return false;
  ways_.resize(config_.edges);
  if (std::exchange(links_changed_, false)) {
    choose_ways(0, config_.edges);
    if (hosts_ > 0) rate_uplinks();
  } else {
    for (const std::uint32_t block : changed_blocks_)
      choose_ways(block * kEdgesPerBlock, std::min((block + 1) * kEdgesPerBlock, config_.edges));
  }
  changed_blocks_.clear();
  return true;
}

ReachabilityTable::Way ReachabilityTable::best_way(std::vector<Speed>& speeds) {
  std::ranges::sort(speeds, std::greater());
  Way way{.cabled = static_cast<std::uint16_t>(speeds.size())};
  for (std::size_t count = 1; count <= speeds.size(); ++count) {
    if (count * speeds[count - 1] <= std::size_t{way.used} * way.slowest) continue;
    way.slowest = speeds[count - 1];
    way.used = static_cast<std::uint16_t>(count);
  }
  return way;
}

void ReachabilityTable::choose_ways(std::uint32_t first, std::uint32_t end) {
  std::vector<Speed> speeds;
  for (std::uint32_t edge = first; edge < end; ++edge) {
    speeds.clear();
    for (const PortIndex port : ports_towards(config_.first_address(edge)))
      speeds.push_back(speed_towards(port, edge));
    const Way way = ways_[edge] = best_way(speeds);
    // An edge carries nothing for others, so it has nothing to advertise.
    if (hosts_ > 0 || way.cabled == 0) continue;
    if (way.slowest < kFullSpeed || members_kept(widest_bundle_, way) < widest_bundle_)
      impaired_blocks_.insert(edge / kEdgesPerBlock);
  }
}

void ReachabilityTable::rate_uplinks() {
  std::vector<Speed> speeds;
  for (PortIndex port = hosts_; port < links_.size(); ++port) speeds.push_back(links_[port].speed);
  const Speed slowest = best_way(speeds).slowest;
  capacity_ = Rate();
  slow_uplinks_.clear();
  for (PortIndex port = hosts_; port < links_.size(); ++port) {
    if (links_[port].speed >= slowest) {
      capacity_ += links_[port].rate.scaled(slowest / double{kFullSpeed});
    } else if (links_[port].speed > 0) {
      slow_uplinks_.push_back(port);
    }
  }
}

// A device that has lost part of its way to an edge withdraws the edge from as large a part of each bundle,
// so that it is not sent more than it can pass on.
std::uint32_t ReachabilityTable::members_kept(std::uint32_t bundle, Way way) {
  return divide_up<std::uint32_t>(bundle * way.used, way.cabled);
}

Speed ReachabilityTable::advertised(const LinkStatus& link, std::uint32_t edge) const {
  if (edge >= config_.edges || ways_[edge].cabled == 0) return kFullSpeed;
  const Way way = ways_[edge];
  return (link.member + edge) % link.bundle < members_kept(link.bundle, way) ? way.slowest : Speed{0};
}

Advertisements ReachabilityTable::news_for(PortIndex port) const {
  const LinkStatus& link = links_[port];
  Advertisements news;
  for (const std::uint32_t block : impaired_blocks_) {
    Speeds speeds{};
    for (std::uint32_t index = 0; index < kEdgesPerBlock; ++index)
      speeds[index] = advertised(link, block * kEdgesPerBlock + index);
    const auto told = link.told.find(block);
    if (speeds != (told == link.told.end() ? kFullSpeeds : told->second)) news[block] = speeds;
  }
  return news;
}

}  // namespace weft::fabric::scheduled
