#include "network/fabric/gse/port_chooser.h"

#include <algorithm>

namespace weft::fabric::gse {

PortChooser::PortChooser(scheduled::Chip& chip, std::uint32_t levels)
    : chip_(chip),
      levels_(levels),
      span_(chip.config().link_backlog.count() * 2),
      random_(~chip.random_key()) {}

// Without a branch, since loads are random. `ports` may be the last result.
PortChooser::Candidates PortChooser::keep(Candidates ports, const auto& is_kept) {
  std::uint16_t* const first = kept_.data();
  std::uint16_t* next = first;
  for (const std::uint16_t port : ports) {
    *next = port;
    next += is_kept(port) ? 1 : 0;
  }
  return {first, next};
}

PortIndex PortChooser::choose(NicAddress destination, ClassId id, bool in_rounds) {
  backlogs_ = chip_.ports().backlogs(id);
  const scheduled::ReachabilityTable& reachability = chip_.reachability();
  const std::uint32_t edge = chip_.config().edge_of(destination);
  Candidates ports = reachability.ports_towards(destination);
  if (kept_.size() < ports.size()) kept_.resize(ports.size());
  if (!reachability.has_been_healthy())
    ports = keep(ports, [&](PortIndex port) { return reachability.leads_to(port, edge); });
  if (ports.size() <= 1) return ports.empty() ? kNoRoute : ports.front();
  if (!in_rounds) return draw_lightest(ports);

  used_.resize(std::size_t{chip_.config().entries()} * chip_.classes());
  std::vector<std::uint8_t>& used = used_[scheduled::Config::entry_of(edge) * chip_.classes() + index_of(id)];
  used.resize(chip_.ports().count());
  const PortIndex port = draw_lightest(unused_in_round(ports, used.data()));
  used[port] = 1;
  return port;
}

std::int64_t PortChooser::least_backlog(Candidates ports) const {
  std::int64_t least = backlog(ports.front());
  for (const PortIndex port : ports) least = std::min(least, backlog(port));
  return least;
}

// A port that has fallen far behind the others misses its turn.
PortChooser::Candidates PortChooser::unused_in_round(Candidates ports, std::uint8_t* used) {
  const std::int64_t most = least_backlog(ports) + span_;
  const auto has_turn = [&](PortIndex port) { return backlog(port) + used[port] * (most + 1) <= most; };
  if (std::ranges::none_of(ports, has_turn)) {
    for (const PortIndex port : ports) used[port] = 0;
  }
  return keep(ports, has_turn);
}

PortIndex PortChooser::draw_lightest(Candidates ports) {
  const auto level_bytes = divide_up<std::int64_t>(span_, levels_);
  if (const std::int64_t next_level = least_backlog(ports) / level_bytes + 1; next_level < levels_)
    ports = keep(ports, [&](PortIndex port) { return backlog(port) < next_level * level_bytes; });
  return ports[random_.below(static_cast<std::uint32_t>(ports.size()))];
}

}  // namespace weft::fabric::gse
