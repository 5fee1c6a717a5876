#include "device/api/ev_profiles.h"

#include <algorithm>

#include "device/api/cq.h"
#include "device/api/profiles.h"
#include "device/api/qp.h"

namespace weft::api {
namespace {

// Copies the EV settings that `mask` names into `next`. Returns false if it names none.
bool take_ev_settings(const Adapter& adapter, const mrc_ctl_ev_profile_attr& attr, MaskedCopy& mask,
                      EvProfile& next) {
  const int before = mask.left();
  if (mask.take(MRC_CTL_EV_PROFILE_MODE)) need(number_in(attr.ev_mode) == MRC_CTL_EV_MODE_AUTO, ENOTSUP);
  if (mask.take(MRC_CTL_EV_PROFILE_COUNT)) {
    need(attr.ev_count != 0 &&
         attr.ev_count <= adapter.planes() * adapter.device.attachment().most_evs_per_plane);
    const std::uint32_t per_plane = divide_up(attr.ev_count, adapter.planes());
    if (std::exchange(next.evs.per_plane, per_plane) != per_plane) next.evs.denied.clear();
  }
  mask(MRC_CTL_EV_PROFILE_FMT_ID, attr.ev_fmt_profile_id, next.format_id);
  mask(MRC_CTL_EV_PROFILE_MIN_ACTIVE, attr.ev_min_active, next.evs.min_active);
  mask(MRC_CTL_EV_PROFILE_EVENT_MASK, attr.ev_event_mask, next.event_mask);
  need(next.evs.min_active <= next.evs.per_plane * adapter.planes() &&
       (next.event_mask & ~(MRC_CTL_EV_GOOD | MRC_CTL_EV_ASSUMED_BAD)) == 0);
  return mask.left() != before;
}

std::span<mrc_ctl_ev_op_entry> entries_of(const mrc_ctl_ev_profile_attr& attr) {
  need(attr.ev_op.entry_count >= 0 && (attr.ev_op.entries != nullptr || attr.ev_op.entry_count == 0));
  return {attr.ev_op.entries, static_cast<std::size_t>(attr.ev_op.entry_count)};
}

Ev member_of(const EvProfile& profile, std::uint32_t planes, const mrc_ctl_ev& given) {
  const std::optional<Ev> ev = from_api(given, planes, profile.evs.per_plane);
  need(ev.has_value(), ENOENT);
  return *ev;
}

void set_ev_state(net::Nic& nic, EvProfile& profile, const mrc_ctl_ev_op_entry& entry) {
  const std::uint32_t planes = nic.ports().count();
  const Ev ev = member_of(profile, planes, entry.ev);
  const std::uint32_t state = number_in(entry.state);
  need(state == MRC_CTL_EV_GOOD || state == MRC_CTL_EV_DENIED,
       state == MRC_CTL_EV_ASSUMED_BAD ? ENOTSUP : EINVAL);
  std::erase(profile.evs.denied, ev);
  if (state == MRC_CTL_EV_DENIED) {
    need(profile.evs.denied.size() + 1 < std::size_t{planes} * profile.evs.per_plane);
    profile.evs.denied.push_back(ev);
  }
  for (auto& [qp, bad] : profile.users) {
    if (state == MRC_CTL_EV_DENIED) std::erase(bad, ev);
    if (qp->pair->sender() == nullptr) continue;
    qp->pair->sender()->change_evs(nic.now(), profile.evs, ev);
    qp->pair->report(nic.now());
    nic.activate(*qp->pair);
  }
}

void query_evs(const EvProfile& profile, std::uint32_t planes, mrc_ctl_ev_profile_attr& attr) {
  std::span<mrc_ctl_ev_op_entry> entries = entries_of(attr);
  if (number_in(attr.ev_op.op) == MRC_CTL_EV_OP_QUERY_EV_ARRAY) {
    const std::uint32_t count = planes * profile.evs.per_plane;
    attr.ev_op.entry_count = static_cast<int>(count);
    need(entries.size() >= count, E2BIG);
    entries = entries.first(count);
    for (std::uint32_t index = 0; index < count; ++index)
      entries[index].ev = to_api(Ev(index % planes, index / planes));
  } else {
    need(number_in(attr.ev_op.op) == MRC_CTL_EV_OP_QUERY_EV_STATE);
  }
  for (mrc_ctl_ev_op_entry& entry : entries)
    entry.state = profile.state_of(member_of(profile, planes, entry.ev));
}

void modify_ev_profile(mrc_context& context, std::uint64_t id, mrc_ctl_ev_profile_attr& attr, int bits) {
  Adapter& adapter = *context.adapter;
  const net::Device::Access nic = context.lock();
  EvProfile next = profile_or_new(adapter.ev_profiles, id);
  const mrc_ctl_profile_state before = next.state;
  MaskedCopy mask(bits);
  const bool has_operation = mask.take(MRC_CTL_EV_PROFILE_EV_OP);
  need(!mask.take(MRC_CTL_EV_PROFILE_EV_FIELDS_OP), has_operation ? EINVAL : ENOTSUP);
  need(!has_operation || number_in(attr.ev_op.op) != MRC_CTL_EV_OP_REPLACE_EV, ENOTSUP);
  next.state = next_state(mask, attr, before, !next.users.empty());
  const bool changed = take_ev_settings(adapter, attr, mask, next);
  need(mask.left() == 0 && (!changed || before != MRC_CTL_PROFILE_ONLINE));
  if (next.state == MRC_CTL_PROFILE_INIT) {
    need(!changed && !has_operation);
  } else if (before == MRC_CTL_PROFILE_INIT) {
    need((bits & MRC_CTL_EV_PROFILE_MODE) != 0 && (bits & MRC_CTL_EV_PROFILE_COUNT) != 0);
  }
  store_profile(adapter.ev_profiles, id, next);
  if (!has_operation) return;
  EvProfile& profile = adapter.ev_profiles.at(id);
  if (number_in(attr.ev_op.op) != MRC_CTL_EV_OP_MODIFY_EV_STATE)
    return query_evs(profile, adapter.planes(), attr);
  for (const mrc_ctl_ev_op_entry& entry : entries_of(attr)) set_ev_state(*nic, profile, entry);
}

}  // namespace

mrc_ctl_ev to_api(Ev ev) {
  return {{static_cast<std::uint8_t>(ev.path() >> 8), static_cast<std::uint8_t>(ev.path())},
          static_cast<std::uint8_t>(ev.plane() + 1)};
}

std::optional<Ev> from_api(const mrc_ctl_ev& ev, std::uint32_t planes, std::uint32_t paths) {
  const std::uint32_t path = std::uint32_t{ev.val[0]} << 8 | ev.val[1];
  const bool only_number = std::ranges::all_of(std::span(ev.val).subspan(2), std::logical_not());
  if (!only_number || ev.port == 0 || ev.port > planes || path >= paths) return std::nullopt;
  return Ev(ev.port - 1U, path);
}

mrc_ctl_ev_state EvProfile::state_of(Ev ev) const {
  if (std::ranges::count(evs.denied, ev) != 0) return MRC_CTL_EV_DENIED;
  const bool bad =
      std::ranges::any_of(users, [&](const auto& user) { return std::ranges::count(user.second, ev) != 0; });
  return bad ? MRC_CTL_EV_ASSUMED_BAD : MRC_CTL_EV_GOOD;
}

void note_ev_health(mrc_qp& qp, Ev ev, bool assumed_bad) {
  EvProfile* const profile = qp.attributes.ev_profile;
  if (profile == nullptr) return;
  const mrc_ctl_ev_state before = profile->state_of(ev);
  std::erase(profile->users[&qp], ev);
  if (assumed_bad) profile->users[&qp].push_back(ev);
  const mrc_ctl_ev_state after = profile->state_of(ev);
  if (after == before || (profile->event_mask & after) == 0) return;
  for (mrc_cq* const cq : qp.context->adapter->ev_cqs) {
    cq->add({.profile_id = qp.attributes.mrc.profile.ev_profile_id, .ev = to_api(ev), .state = after});
  }
}

}  // namespace weft::api

using namespace weft;
using namespace weft::api;

int mrc_ctl_modify_ev_fmt_profile(mrc_context* /*context*/, uint64_t /*id*/,
                                  mrc_ctl_ev_fmt_profile_attr* /*attr*/, int /*mask*/) {
  errno = ENOTSUP;
  return -1;
}

int mrc_ctl_query_ev_fmt_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_fmt_profile_attr* attr,
                                 int mask) {
  return mrc_ctl_modify_ev_fmt_profile(context, id, attr, mask);
}

int mrc_ctl_modify_ev_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_profile_attr* attr, int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    modify_ev_profile(*context, id, *attr, mask);
  });
}

int mrc_ctl_query_ev_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_profile_attr* attr, int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    const bool has_operation = (mask & MRC_CTL_EV_PROFILE_EV_OP) != 0;
    need((mask & MRC_CTL_EV_PROFILE_EV_FIELDS_OP) == 0, has_operation ? EINVAL : ENOTSUP);
    const net::Device::Access nic = context->lock();
    const EvProfile profile = profile_or_new(context->adapter->ev_profiles, id);
    MaskedCopy copy(mask);
    if (copy.take(MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_CUR_STATE)) {
      attr->profile_state = attr->cur_profile_state = profile.state;
    }
    copy(MRC_CTL_EV_PROFILE_MODE, MRC_CTL_EV_MODE_AUTO, attr->ev_mode);
    copy(MRC_CTL_EV_PROFILE_FMT_ID, profile.format_id, attr->ev_fmt_profile_id);
    copy(MRC_CTL_EV_PROFILE_COUNT, profile.evs.per_plane * context->adapter->planes(), attr->ev_count);
    copy(MRC_CTL_EV_PROFILE_MIN_ACTIVE, profile.evs.min_active, attr->ev_min_active);
    copy(MRC_CTL_EV_PROFILE_EVENT_MASK, profile.event_mask, attr->ev_event_mask);
    if (has_operation) query_evs(profile, context->adapter->planes(), *attr);
  });
}
