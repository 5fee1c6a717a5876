// A QP's EVs: which to use next, and which are out of use (MRC sections 9.3 and 11.2).
//
// In each plane the set is a run of path numbers from a random offset, and the numbers that follow it are the
// spares. So a set in good health stores no EV; it keeps states only for a plane in which something happened.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/ev.h"
#include "core/random.h"
#include "network/mrc/config.h"
#include "network/mrc/messages.h"

namespace weft::mrc {

enum class EvState : std::uint8_t { kGood, kSkip, kAssumedBad, kDenied, kSpare };

class EvSet {
 public:
  // `paths` is how many different paths each plane has to the peer.
  EvSet(const Config& config, std::uint64_t paths, std::uint64_t random_key);

  // The planes that both ends can use and in which an EV is active.
  PlaneMask planes() const { return planes_; }
  // The next EV of one of the planes in `among`, a non-empty part of planes().
  Ev pick(PlaneMask among) {
    if (health_) return pick_with_care(among);
    const std::uint32_t plane = next_plane(among);
    return ev_at(plane, next_position(rotations_[plane]));
  }
  // For a probe of last resort: any EV of a plane in which this NIC's port works.
  Ev pick_blindly();

  EvState state(Ev ev) const;
  std::uint32_t active_count() const;
  std::vector<Ev> assumed_bad() const;

  // The path is congested: it misses one turn.
  void skip(Ev ev);
  // The path lost a packet. False if the EV was not active, or the floor keeps it so.
  bool retire(Time now, Ev ev);
  // Which of our own ports work, and which the peer says that its own do.
  void set_ports(PlaneMask local, PlaneMask peer);
  PlaneMask local_ports() const { return local_ports_; }
  PlaneMask peer_ports() const { return peer_ports_; }

  // Retired EVs are probed until they answer twice in a row.
  Time next_probe() const { return health_ ? health_->next_probe : Time::never(); }
  std::optional<Ev> poll_probe(Time now);
  // True if that put the EV back.
  bool handle_probe_reply(Time now, Ev ev, PathAdvice advice);

  // Forgets congestion, and frees the states if that is all that they held.
  void shrink();

 private:
  struct Rotation {
    std::uint16_t offset = 0;  // the path number of position 0
    std::uint16_t extent = 0;  // positions that have been active at some time
    std::uint16_t active = 0;
    // A round counts through a power of two, and a keyed permutation turns the count into a position.
    std::uint16_t left = 0;
    std::uint16_t mask = 0;
    std::uint16_t key = 0;
  };
  struct Retired {
    Ev ev;
    Time since;
    Time next_probe;
    std::uint8_t answers = 0;
    bool awaiting = false;
  };
  struct Health {
    std::array<std::vector<EvState>, kMaxPlanes> states;  // by position; empty while all are good
    std::vector<Retired> retired;
    Time next_probe = Time::never();
  };

  std::uint32_t next_plane(PlaneMask among) {
    const PlaneMask later = among & ~first_planes(last_plane_ + 1U);
    last_plane_ = static_cast<std::uint8_t>(std::countr_zero(later != 0 ? later : among));
    return last_plane_;
  }
  std::uint32_t next_position(Rotation& rotation) {
    for (;;) {
      if (rotation.left == 0) reshuffle(rotation);
      // Each step maps the numbers up to the mask onto themselves.
      std::uint32_t position = (--rotation.left * 0x9E35U + rotation.key) & rotation.mask;
      position = ((position ^ (position >> 3)) * (rotation.key >> 7 | 1U)) & rotation.mask;
      position ^= position >> 4;
      if (position < rotation.extent) return position;
    }
  }
  Ev ev_at(std::uint32_t plane, std::uint32_t position) const {
    const std::uint32_t path = rotations_[plane].offset + position;
    return {plane, path >= numbers_ ? path - numbers_ : path};
  }

  void reshuffle(Rotation& rotation);
  Ev pick_with_care(PlaneMask among);
  std::uint32_t position_of(Ev ev) const;
  std::vector<EvState>& states_of(std::uint32_t plane);
  PlaneMask allowed_planes() const { return first_planes(config_->evs.planes) & ~denied_planes_; }
  bool is_denied(Ev ev) const;
  void deny_listed();
  bool activate_spare(std::uint32_t plane);
  void restore(std::size_t retired_index, EvState as);
  void update();

  const Config* config_;
  Random random_;
  std::unique_ptr<Health> health_;
  std::uint16_t paths_;      // different paths that an EV can name in a plane
  std::uint16_t numbers_;    // path numbers in use: more than paths_ where those are few
  std::uint16_t per_plane_;  // active EVs in a healthy plane
  std::uint8_t last_plane_;
  PlaneMask local_ports_;
  PlaneMask peer_ports_;
  PlaneMask planes_ = 0;
  PlaneMask denied_planes_;  // whole, or EV by EV
  std::array<Rotation, kMaxPlanes> rotations_;
};

}  // namespace weft::mrc
