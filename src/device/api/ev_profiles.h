// The controller's profiles that QPs take their EVs from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "device/api/exported.h"
#include "device/net/nic.h"

namespace weft::api {

struct EvProfile {
  mrc_ctl_ev_state state_of(Ev ev) const;

  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  std::uint64_t format_id = 0;
  int event_mask = 0;
  net::EvChoice evs;
  std::map<mrc_qp*, std::vector<Ev>> users;  // with the EVs that each assumes bad
};

mrc_ctl_ev to_api(Ev ev);
// Empty if `ev` lies outside these planes and paths.
std::optional<Ev> from_api(const mrc_ctl_ev& ev, std::uint32_t planes, std::uint32_t paths);

// Records what the QP assumes of the EV, and raises an event if that changes the EV's state in its profile.
void note_ev_health(mrc_qp& qp, Ev ev, bool assumed_bad);

}  // namespace weft::api
