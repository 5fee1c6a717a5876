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

#include "core/counters.h"
#include "core/ev.h"
#include "core/random.h"
#include "network/mrc/config.h"
#include "network/mrc/messages.h"
#include "network/mrc/round_trip.h"

namespace weft::mrc {

// kSkip lasts for one turn, and kResting until probes are answered. Both are the specification's SKIP.
enum class EvState : std::uint8_t { kGood, kSkip, kResting, kAssumedBad, kDenied, kSpare };

struct PathProbe {
  Probe message;
  Ev ev;
  bool urgent = false;  // goes in the control class, to tell a dead path from a full one
};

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
  // It has more EVs than paths, and knows which of them name the same.
  bool knows_shared_paths() const { return numbers_ > paths_; }
  bool is_avoided(Ev ev) const {
    return health_ && (is_absent(state(ev)) || (planes_ & plane_bit(ev.plane())) == 0);
  }
  // Every EV of its path is out of use together, as after a probe that got no answer.
  bool path_is_out(Ev ev) const;
  std::uint32_t active_count() const;
  std::vector<Ev> assumed_bad() const;

  // The path is congested: it misses one turn.
  [[gnu::noinline]] void skip(Ev ev);
  // The packet is missing, and later ones are not. Its EV rests until probes have shown why.
  void suspect(Time now, Ev ev, Sequence packet);
  // The path loses packets. False if the EV was retired already or is not in the set, or the floor keeps it.
  [[gnu::noinline]] bool retire(Time now, Ev ev);
  // A whole packet has come through. If it lagged far behind those on other paths, its path rests.
  void handle_arrival(Time now, Ev ev, Time lag, const RoundTrip& round_trip) {
    if (health_ || lag != Time()) note_arrival(now, ev, lag, round_trip.base());
  }
  // Paths that rest for being slow are tried again at once.
  void end_rests(Time now);
  // Which of our own ports work, and which the peer says that its own do.
  void set_ports(PlaneMask local, PlaneMask peer);
  PlaneMask local_ports() const { return local_ports_; }
  PlaneMask peer_ports() const { return peer_ports_; }

  // EVs that are out of use are probed until they answer twice in a row.
  Time next_probe() const { return health_ ? health_->next_probe : Time::never(); }
  std::optional<PathProbe> poll_probe(Time now, std::uint16_t id, const RoundTrip& round_trip,
                                      Counters& counters);
  // The missing packet that the probe followed down its path, if any.
  std::optional<Sequence> packet_ahead_of(std::uint16_t probe_id) const;
  // Returns how many retired EVs that put back.
  std::uint32_t handle_probe_reply(Time now, Ev ev, std::uint16_t id, PathAdvice advice);

  // Forgets congestion, and frees the states if that is all that they held.
  void shrink();

 private:
  struct Rotation {
    std::uint16_t extent = 0;  // positions that have been active at some time
    std::uint16_t active = 0;
    std::uint16_t offset = 0;  // the path number of position 0
    // A round counts through a power of two, and a keyed permutation turns the count into a position.
    std::uint16_t mask = 0;
    std::uint16_t left = 0;
    std::uint16_t key = 0;
  };
  // An EV that rests or is retired.
  struct Absence {
    Ev ev;
    bool whole_path = false;  // with all other EVs that name its path
    Time since;
    Time heard;  // its silence counts from here
    Time next_probe;
    std::optional<Sequence> packet;  // that cast suspicion on it, until the first probe is settled
    std::uint16_t probe_id = 0;
    std::uint8_t answers = 0;
    bool awaiting = false;
  };
  struct Health {
    std::array<std::vector<EvState>, kMaxPlanes> states;  // by position; empty while all are good
    std::vector<Absence> absences;
    std::array<std::uint8_t, kMaxPlanes> stragglers{};  // in a row
    std::array<Time, kMaxPlanes> rests_until;
    PlaneMask resting_planes = 0;
    Time next_probe = Time::never();
  };

  static bool is_active(EvState state) { return state == EvState::kGood || state == EvState::kSkip; }
  static bool is_absent(EvState state) { return state == EvState::kResting || state == EvState::kAssumedBad; }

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
  void update();

  bool same_path(Ev a, Ev b) const;
  Absence* absence_of(Ev ev);
  void for_each_state(const Absence& absence, const auto& visit);
  Absence* take_out(Time now, Ev ev);
  Absence& widen(Absence& absence);
  [[gnu::noinline]] void note_arrival(Time now, Ev ev, Time lag, Time base_rtt);
  std::uint32_t restore(std::size_t index, EvState as);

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
