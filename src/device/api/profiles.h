// What the controller's kinds of profile have in common: their states, and how they are kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "device/api/errors.h"
#include "device/api/exported.h"
#include "device/api/masked_copy.h"

namespace weft::api {

inline constexpr std::uint32_t kMostProfiles = 256;

template <class Item>
std::span<Item> span_of(Item* items, int count) {
  need(count >= 0 && (items != nullptr || count == 0));
  return {items, static_cast<std::size_t>(count)};
}

// `count` is the room on entry, and the room that is needed on return.
template <class Item>
void copy_out(const std::vector<Item>& from, Item* items, int& count) {
  const std::span<Item> room = span_of(items, count);
  count = static_cast<int>(from.size());
  need(room.size() >= from.size(), E2BIG);
  std::ranges::copy(from, room.begin());
}

template <class Profile>
Profile profile_or_new(const std::map<std::uint64_t, Profile>& profiles, std::uint64_t id) {
  const auto found = profiles.find(id);
  return found == profiles.end() ? Profile{} : found->second;
}

// A profile in INIT holds nothing, and so takes no room.
template <class Profile>
void store_profile(std::map<std::uint64_t, Profile>& profiles, std::uint64_t id, const Profile& profile) {
  if (profile.state == MRC_CTL_PROFILE_INIT) {
    profiles.erase(id);
    return;
  }
  need(profiles.contains(id) || profiles.size() < kMostProfiles, ENOMEM);
  profiles[id] = profile;
}

// All kinds of profile have their state and the current one in the same bits of the mask.
mrc_ctl_profile_state next_state(MaskedCopy& mask, const auto& attr, mrc_ctl_profile_state current,
                                 bool in_use) {
  if (mask.take(MRC_CTL_EV_PROFILE_CUR_STATE)) need(number_in(attr.cur_profile_state) == current);
  mask.take(MRC_CTL_EV_PROFILE_VENDOR_CFG);
  if (!mask.take(MRC_CTL_EV_PROFILE_STATE)) return current;
  const std::uint32_t wanted = number_in(attr.profile_state);
  need(wanted <= MRC_CTL_PROFILE_ONLINE && wanted <= number_in(current) + 1 && current <= wanted + 1U);
  need(wanted == current || !in_use, EBUSY);
  return attr.profile_state;
}

}  // namespace weft::api
