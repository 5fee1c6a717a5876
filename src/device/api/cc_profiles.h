// The controller's profiles that QPs take their congestion control from.
#pragma once

#include <cstdint>

#include "device/api/exported.h"
#include "device/net/nic.h"

namespace weft::api {

inline constexpr const char* kNsccName = "uet-1.0-nscc";

struct CcProfile {
  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  bool uses_nscc = false;
  mrc_ctl_cc_nscc_cfg nscc{};
  std::uint32_t users = 0;
};

congestion::NsccConfig nscc_of(const mrc_ctl_cc_nscc_cfg& given, const net::Nic& nic, std::uint32_t mtu);

}  // namespace weft::api
