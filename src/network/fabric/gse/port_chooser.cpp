#include "network/fabric/gse/port_chooser.h"

#include <algorithm>

namespace weft::fabric::gse {

PortChooser::PortChooser(scheduled::Chip& chip, std::uint32_t levels)
    : chip_(chip),
      levels_(levels),
      span_(chip.config().link_backlog.count() * 2),
      random_(~chip.random_key()) {}

PortIndex PortChooser::choose(NicAddress destination, bool in_rounds) {
  const scheduled::ReachabilityTable& reachability = chip_.reachability();
  const std::uint32_t edge = chip_.config().edge_of(destination);
  candidates_.clear();
  for (const PortIndex port : reachability.ports_towards(destination)) {
    if (reachability.leads_to(port, edge)) candidates_.push_back(port);
  }
  if (candidates_.size() <= 1) return candidates_.empty() ? kNoRoute : candidates_.front();
  if (!in_rounds) return draw_lightest();

  const std::size_t ports = chip_.ports().count();
  if (used_.empty()) used_.resize(chip_.config().entries() * ports);
  const std::size_t round = scheduled::Config::entry_of(edge) * ports;
  keep_unused_in_round(round);
  const PortIndex port = draw_lightest();
  used_[round + port] = true;
  return port;
}

std::int64_t PortChooser::least_backlog() const {
  return backlog(std::ranges::min(candidates_, {}, [&](PortIndex port) { return backlog(port); }));
}

// A port that has fallen far behind the others misses its turn.
void PortChooser::keep_unused_in_round(std::size_t round) {
  const std::int64_t most = least_backlog() + span_;
  const auto is_skipped = [&](PortIndex port) { return used_[round + port] || backlog(port) > most; };
  if (std::ranges::all_of(candidates_, is_skipped)) {
    for (const PortIndex port : candidates_) used_[round + port] = false;
  }
  std::erase_if(candidates_, is_skipped);
}

PortIndex PortChooser::draw_lightest() {
  const auto level_bytes = divide_up<std::int64_t>(span_, levels_);
  if (const std::int64_t next_level = least_backlog() / level_bytes + 1; next_level < levels_) {
    std::erase_if(candidates_, [&](PortIndex port) { return backlog(port) >= next_level * level_bytes; });
  }
  return candidates_[random_.below(static_cast<std::uint32_t>(candidates_.size()))];
}

}  // namespace weft::fabric::gse
