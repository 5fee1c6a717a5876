// The controller's profiles that QPs take their EVs from.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "device/api/exported.h"
#include "device/net/nic.h"

namespace weft::api {

struct EvProfile {
  // The controller gives what its EVs put into packets. Otherwise an EV is a port and a path number.
  bool has_values() const { return mode != MRC_CTL_EV_MODE_AUTO; }
  // The EV that the device knows an entry as, and the reverse. Copies of an entry are one EV.
  std::optional<Ev> find(const mrc_ctl_ev& entry) const;
  const mrc_ctl_ev& entry_of(Ev ev) const { return entries_by_plane[ev.plane()][ev.path()]; }
  mrc_ctl_ev_state state_of(Ev ev) const;

  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  mrc_ctl_ev_mode mode = MRC_CTL_EV_MODE_AUTO;
  std::uint64_t format_id = 0;
  std::uint32_t count = 0;
  int event_mask = 0;
  std::vector<mrc_ctl_ev_field> fields;
  std::vector<mrc_ctl_ev> array;  // of `count` entries
  std::vector<mrc_ctl_ev> denied;
  std::array<std::vector<mrc_ctl_ev>, kMaxPlanes> entries_by_plane;  // the different ones that are populated
  net::EvChoice evs;
  std::vector<std::shared_ptr<const void>> reservations;  // of the values, while it is online
  std::map<mrc_qp*, std::vector<Ev>> users;               // with the EVs that each assumes bad
};

// For a port and a path number. Empty if `ev` lies outside these planes and paths.
std::optional<Ev> from_api(const mrc_ctl_ev& ev, std::uint32_t planes, std::uint32_t paths);

// Records what the QP assumes of the EV, and raises an event if that changes the EV's state in its profile.
void note_ev_health(mrc_qp& qp, Ev ev, bool assumed_bad);

}  // namespace weft::api
