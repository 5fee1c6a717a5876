// The controller's profiles, which QPs take their EVs and their congestion control from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "api/exported.h"
#include "net/nic.h"

namespace weft::api {

inline constexpr std::uint32_t kMostProfiles = 256;
inline constexpr const char* kNsccName = "uet-1.0-nscc";

struct EvProfile {
  mrc_ctl_ev_state state_of(Ev ev) const;

  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  std::uint64_t format_id = 0;
  int event_mask = 0;
  net::EvChoice evs;
  std::map<mrc_qp*, std::vector<Ev>> users;  // with the EVs that each assumes bad
};

struct CcProfile {
  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  bool uses_nscc = false;
  mrc_ctl_cc_nscc_cfg nscc{};
  std::uint32_t users = 0;
};

mrc_ctl_ev to_api(Ev ev);
// Empty unless it is one of so many planes and paths.
std::optional<Ev> from_api(const mrc_ctl_ev& ev, std::uint32_t planes, std::uint32_t paths);

// Raises an event if that changes the EV's state in the QP's profile.
void note_ev_health(mrc_qp& qp, Ev ev, bool assumed_bad);

mrc::NsccConfig nscc_of(const mrc_ctl_cc_nscc_cfg& given, const net::Nic& nic, std::uint32_t mtu);

}  // namespace weft::api
