// The controller's format profiles, which say where in a packet an EV's bits go, and the EVs made from
// fields.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/api/exported.h"
#include "device/net/sockets/backend.h"

namespace weft::api {

struct EvFormat {
  net::EvValue value_of(const mrc_ctl_ev& ev) const;
  // Refuses fields that do not fit the format.
  void check(std::span<const mrc_ctl_ev_field> fields) const;
  // The combination of the fields' values that has this number, on no port. The last field counts fastest.
  mrc_ctl_ev generate(std::span<const mrc_ctl_ev_field> fields, std::uint64_t number) const;

  mrc_ctl_profile_state state = MRC_CTL_PROFILE_INIT;
  mrc_ctl_ev_fmt_mode mode{};
  std::vector<mrc_ctl_ev_fmt_field> widths;
};

// A mask of the modes.
std::uint32_t format_modes_of(const net::Attachment& attachment);
// In bits, of the widest of these modes.
std::uint32_t widest_ev(std::uint32_t modes);

}  // namespace weft::api
