#include "network/mrc/ev_set.h"

#include <algorithm>

#include "core/error.h"

namespace weft::mrc {
namespace {

std::uint16_t narrow(std::uint64_t value) { return static_cast<std::uint16_t>(value); }

}  // namespace

EvSet::EvSet(const Config& config, std::uint64_t paths, std::uint64_t random_key)
    : config_(&config),
      random_(random_key),
      paths_(narrow(std::min<std::uint64_t>(paths, Ev::kMaxPaths))),
      local_ports_(first_planes(config.evs.planes)),
      peer_ports_(local_ports_),
      denied_planes_(config.evs.denied_planes) {
  const std::uint32_t wanted = std::max(1U, config.evs.active / config.evs.planes);
  // Where a plane has fewer paths than EVs, equally many share each.
  numbers_ = narrow(std::uint64_t{paths_} * std::max(1U, wanted / paths_));
  per_plane_ = narrow(std::min<std::uint32_t>(wanted, numbers_));
  last_plane_ = static_cast<std::uint8_t>(random_.below(config.evs.planes));
  for (std::uint32_t plane = 0; plane < config.evs.planes; ++plane) {
    rotations_[plane] = {
        .extent = per_plane_, .active = per_plane_, .offset = narrow(random_.below(numbers_))};
  }
  deny_listed();
  update();
}

void EvSet::reshuffle(Rotation& rotation) {
  rotation.key = narrow(random_.bits());
  rotation.left = std::bit_ceil(rotation.extent);
  rotation.mask = narrow(rotation.left - 1U);
}

Ev EvSet::pick_with_care(PlaneMask among) {
  std::uint32_t plane = next_plane(among);
  // Each packet ends at most one EV's skip, so that a marked path rests longer the more paths are marked.
  bool may_reset = true;
  for (std::uint32_t passed = 0;;) {
    const std::uint32_t position = next_position(rotations_[plane]);
    std::vector<EvState>& states = health_->states[plane];
    if (states.empty() || states[position] == EvState::kGood) return ev_at(plane, position);
    if (states[position] != EvState::kSkip) continue;
    if (std::exchange(may_reset, false)) states[position] = EvState::kGood;
    if (++passed > per_plane_) return ev_at(plane, position);
    plane = next_plane(among);
  }
}

Ev EvSet::pick_blindly() {
  const PlaneMask allowed = allowed_planes();
  const std::uint32_t plane = next_plane((local_ports_ & allowed) != 0 ? local_ports_ & allowed : allowed);
  const Ev ev = ev_at(plane, next_position(rotations_[plane]));
  return is_denied(ev) ? pick(planes_) : ev;
}

std::uint32_t EvSet::position_of(Ev ev) const {
  const std::uint32_t offset = rotations_[ev.plane()].offset;
  return ev.path() >= offset ? ev.path() - offset : ev.path() + numbers_ - offset;
}

EvState EvSet::state(Ev ev) const {
  // An echoed EV comes off the wire, and may be anything.
  if (ev.plane() >= config_->evs.planes || ev.path() >= numbers_) return EvState::kDenied;
  const std::uint32_t position = position_of(ev);
  if (position >= rotations_[ev.plane()].extent) return EvState::kSpare;
  return health_ && !health_->states[ev.plane()].empty() ? health_->states[ev.plane()][position]
                                                         : EvState::kGood;
}

std::uint32_t EvSet::active_count() const {
  std::uint32_t count = 0;
  for (PlaneMask left = planes_; left != 0; left &= left - 1) {
    count += rotations_[static_cast<std::size_t>(std::countr_zero(left))].active;
  }
  return count;
}

std::vector<Ev> EvSet::assumed_bad() const {
  std::vector<Ev> evs;
  if (!health_) return evs;
  for (std::uint32_t plane = 0; plane < config_->evs.planes; ++plane) {
    const std::vector<EvState>& states = health_->states[plane];
    for (std::uint32_t position = 0; position < states.size(); ++position) {
      if (states[position] == EvState::kAssumedBad) evs.push_back(ev_at(plane, position));
    }
  }
  return evs;
}

std::vector<EvState>& EvSet::states_of(std::uint32_t plane) {
  if (!health_) health_ = std::make_unique<Health>();
  std::vector<EvState>& states = health_->states[plane];
  states.resize(rotations_[plane].extent, EvState::kGood);
  return states;
}

void EvSet::skip(Ev ev) {
  if (state(ev) == EvState::kGood) states_of(ev.plane())[position_of(ev)] = EvState::kSkip;
}

// A denied EV stands for an uplink, which the one path between two NICs under a leaf does not use.
bool EvSet::is_denied(Ev ev) const {
  const auto& denied = config_->evs.denied;
  return paths_ > 1 && std::ranges::find(denied, Ev(ev.plane(), ev.path() % paths_)) != denied.end();
}

void EvSet::deny_listed() {
  if (config_->evs.denied.empty()) return;
  for (std::uint32_t plane = 0; plane < config_->evs.planes; ++plane) {
    for (std::uint32_t position = 0; position < per_plane_; ++position) {
      if (!is_denied(ev_at(plane, position))) continue;
      states_of(plane)[position] = EvState::kDenied;
      --rotations_[plane].active;
      activate_spare(plane);
    }
    if (rotations_[plane].active == 0) denied_planes_ |= plane_bit(plane);
  }
  if (allowed_planes() == 0) throw InputError("every EV between two of the NICs is denied");
}

bool EvSet::activate_spare(std::uint32_t plane) {
  Rotation& rotation = rotations_[plane];
  std::vector<EvState>& states = states_of(plane);
  if (const auto spare = std::ranges::find(states, EvState::kSpare); spare != states.end()) {
    *spare = EvState::kGood;
    ++rotation.active;
    return true;
  }
  // Spares are finite, or a dead plane would be tried for as long as it has paths.
  const auto denied = static_cast<std::uint32_t>(std::ranges::count(states, EvState::kDenied));
  std::uint32_t most = per_plane_ + std::max<std::uint32_t>(per_plane_, 8) + denied;
  while (rotation.extent < std::min<std::uint32_t>(most, numbers_)) {
    const bool usable = !is_denied(ev_at(plane, rotation.extent++));
    states.push_back(usable ? EvState::kGood : EvState::kDenied);
    rotation.left = 0;
    if (usable) {
      ++rotation.active;
      return true;
    }
    ++most;
  }
  return false;
}

void EvSet::set_ports(PlaneMask local, PlaneMask peer) {
  const PlaneMask changed = (local ^ local_ports_) | (peer ^ peer_ports_);
  local_ports_ = local;
  peer_ports_ = peer;
  // What a plane lost around a change of its port says nothing about its paths.
  for (std::size_t index = health_ ? health_->absences.size() : 0; index-- > 0;) {
    if ((changed & plane_bit(health_->absences[index].ev.plane())) != 0) restore(index, EvState::kGood);
  }
  update();
}

void EvSet::update() {
  // With no plane in common the QP goes on trying, so that it times out or learns of a repair.
  const PlaneMask allowed = allowed_planes();
  PlaneMask open = allowed & local_ports_ & peer_ports_;
  if (open == 0) open = allowed & local_ports_;
  if (open == 0) open = allowed;
  const auto count_planes = [&] {
    planes_ = 0;
    for (std::uint32_t plane = 0; plane < config_->evs.planes; ++plane) {
      if (rotations_[plane].active > 0) planes_ |= open & plane_bit(plane);
    }
  };
  count_planes();
  if (!health_) return;

  // Losing a port can take the set below its floor.
  for (std::size_t index = 0; planes_ == 0 && index < health_->absences.size();) {
    if ((open & plane_bit(health_->absences[index].ev.plane())) == 0) {
      ++index;
      continue;
    }
    restore(index, EvState::kGood);
    count_planes();
  }
  health_->next_probe = Time::never();
  for (const Absence& absence : health_->absences) {
    health_->next_probe = std::min(health_->next_probe, absence.next_probe);
  }
  if ((planes_ & ~health_->resting_planes) != 0) planes_ &= ~health_->resting_planes;
  for (PlaneMask left = health_->resting_planes; left != 0; left &= left - 1) {
    const Time until = health_->rests_until[static_cast<std::size_t>(std::countr_zero(left))];
    health_->next_probe = std::min(health_->next_probe, until);
  }
}

void EvSet::shrink() {
  if (!health_ || health_->resting_planes != 0) return;
  const auto all_active = [](const std::vector<EvState>& states) {
    return std::ranges::all_of(states, is_active);
  };
  if (std::ranges::all_of(health_->states, all_active)) health_.reset();
}

}  // namespace weft::mrc
