#include "device/api/ev_profiles.h"

#include <algorithm>
#include <bit>
#include <set>

#include "device/api/cq.h"
#include "device/api/profiles.h"
#include "device/api/qp.h"

namespace weft::api {
namespace {

auto is_entry(const mrc_ctl_ev& wanted) {
  return [wanted](const mrc_ctl_ev& each) {
    return each.port == wanted.port && std::ranges::equal(each.val, wanted.val);
  };
}

const EvFormat& format_of(const Adapter& adapter, const EvProfile& profile) {
  const auto found = adapter.ev_formats.find(profile.format_id);
  need(found != adapter.ev_formats.end() && found->second.state == MRC_CTL_PROFILE_ONLINE);
  return found->second;
}

// The ports take turns. An explicit array starts unpopulated.
void fill_array(const Adapter& adapter, EvProfile& profile) {
  profile.array.assign(profile.count, {});
  profile.denied.clear();
  if (profile.mode == MRC_CTL_EV_MODE_EXP || (profile.has_values() && profile.fields.empty())) return;
  if (profile.has_values()) format_of(adapter, profile).check(profile.fields);
  for (std::uint32_t index = 0; index < profile.count; ++index) {
    const std::uint32_t path = index / adapter.planes();
    mrc_ctl_ev& entry = profile.array[index];
    entry = profile.has_values()
                ? format_of(adapter, profile).generate(profile.fields, path)
                : mrc_ctl_ev{{static_cast<std::uint8_t>(path >> 8), static_cast<std::uint8_t>(path)}};
    entry.port = static_cast<std::uint8_t>(index % adapter.planes() + 1);
  }
}

// A QP has equally many EVs in each plane, so where the array has fewer the rest are denied.
void derive_denials(EvProfile& profile, std::uint32_t planes) {
  profile.evs.denied.clear();
  for (std::uint32_t plane = 0; plane < planes; ++plane) {
    const std::vector<mrc_ctl_ev>& entries = profile.entries_by_plane[plane];
    for (std::uint32_t path = 0; path < profile.evs.per_plane; ++path) {
      if (path >= entries.size() || std::ranges::any_of(profile.denied, is_entry(entries[path])))
        profile.evs.denied.emplace_back(plane, path);
    }
  }
}

void derive_evs(EvProfile& profile, std::uint32_t planes) {
  profile.entries_by_plane = {};
  std::set<std::pair<std::uint8_t, std::array<std::uint8_t, MRC_CTL_EV_MAX_BYTES>>> seen;
  for (const mrc_ctl_ev& entry : profile.array) {
    if (entry.port != 0 && seen.emplace(entry.port, std::to_array(entry.val)).second)
      profile.entries_by_plane[entry.port - 1U].push_back(entry);
  }
  profile.evs.per_plane = static_cast<std::uint32_t>(
      std::ranges::max(profile.entries_by_plane, {}, &std::vector<mrc_ctl_ev>::size).size());
  need(profile.evs.per_plane <= Ev::kMaxPaths, E2BIG);
  derive_denials(profile, planes);
}

void reserve_values(const Adapter& adapter, net::Nic& nic, EvProfile& profile) {
  need(std::ranges::count(profile.array, 0, &mrc_ctl_ev::port) == 0 &&
       profile.evs.denied.size() < std::size_t{adapter.planes()} * profile.evs.per_plane);
  for (std::uint32_t plane = 0; profile.has_values() && plane < adapter.planes(); ++plane) {
    for (std::uint32_t path = 0; path < profile.entries_by_plane[plane].size(); ++path) {
      const Ev ev(plane, path);
      const net::EvValue& value = profile.evs.values[ev] =
          format_of(adapter, profile).value_of(profile.entry_of(ev));
      profile.reservations.push_back(nic.ports().backend().reserve(plane, value));
    }
  }
}

// Copies the EV settings that `mask` names into `next`. Returns false if it names none.
bool take_ev_settings(const Adapter& adapter, const mrc_ctl_ev_profile_attr& attr, MaskedCopy& mask,
                      EvProfile& next) {
  const int before = mask.left();
  const auto shape = [&] {
    return std::tuple(next.mode, next.count, next.has_values() ? next.format_id : 0);
  };
  const auto old_shape = shape();
  if (mask.take(MRC_CTL_EV_PROFILE_MODE)) {
    need(std::has_single_bit(number_in(attr.ev_mode)) && number_in(attr.ev_mode) <= MRC_CTL_EV_MODE_GEN);
    next.mode = attr.ev_mode;
  }
  if (mask.take(MRC_CTL_EV_PROFILE_COUNT)) {
    need(attr.ev_count != 0 &&
         attr.ev_count <= adapter.planes() * adapter.device.attachment().most_evs_per_plane);
    next.count = divide_up(attr.ev_count, adapter.planes()) * adapter.planes();
  }
  mask(MRC_CTL_EV_PROFILE_FMT_ID, attr.ev_fmt_profile_id, next.format_id);
  mask(MRC_CTL_EV_PROFILE_MIN_ACTIVE, attr.ev_min_active, next.evs.min_active);
  mask(MRC_CTL_EV_PROFILE_EVENT_MASK, attr.ev_event_mask, next.event_mask);
  need(next.evs.min_active <= next.count &&
       (next.event_mask & ~(MRC_CTL_EV_GOOD | MRC_CTL_EV_ASSUMED_BAD)) == 0);
  const bool has_fields = number_in(attr.ev_fields_op.op) == MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS &&
                          mask.take(MRC_CTL_EV_PROFILE_EV_FIELDS_OP);
  if (has_fields) {
    const auto given = span_of(attr.ev_fields_op.fields, attr.ev_fields_op.field_count);
    format_of(adapter, next).check(given);
    next.fields.assign(given.begin(), given.end());
  }
  if (shape() != old_shape || (has_fields && next.mode == MRC_CTL_EV_MODE_GEN)) {
    fill_array(adapter, next);
    derive_evs(next, adapter.planes());
  }
  return mask.left() != before;
}

std::span<mrc_ctl_ev_op_entry> entries_of(const mrc_ctl_ev_profile_attr& attr) {
  return span_of(attr.ev_op.entries, attr.ev_op.entry_count);
}

Ev member_of(const EvProfile& profile, const mrc_ctl_ev& given) {
  const std::optional<Ev> ev = profile.find(given);
  need(ev.has_value(), ENOENT);
  return *ev;
}

bool is_denial(const mrc_ctl_ev_op_entry& entry) {
  const std::uint32_t state = number_in(entry.state);
  need(state == MRC_CTL_EV_GOOD || state == MRC_CTL_EV_DENIED,
       state == MRC_CTL_EV_ASSUMED_BAD ? ENOTSUP : EINVAL);
  return state == MRC_CTL_EV_DENIED;
}

void replace_ev(EvProfile& profile, std::uint32_t planes, const mrc_ctl_ev_op_entry& entry) {
  need(profile.mode == MRC_CTL_EV_MODE_EXP && profile.state == MRC_CTL_PROFILE_OFFLINE &&
       entry.ev_new.port >= 1 && entry.ev_new.port <= planes);
  const bool denied = is_denial(entry);
  const auto first = std::ranges::find_if(profile.array, is_entry(entry.ev));
  need(first != profile.array.end(), ENOENT);
  const auto end = (entry.flags & MRC_CTL_EV_OP_F_ALL_COPIES) != 0 ? profile.array.end() : first + 1;
  std::replace_if(first, end, is_entry(entry.ev), entry.ev_new);
  std::erase_if(profile.denied, is_entry(entry.ev_new));
  if (denied) profile.denied.push_back(entry.ev_new);
  derive_evs(profile, planes);
}

void set_ev_state(net::Nic& nic, EvProfile& profile, const mrc_ctl_ev_op_entry& entry) {
  const std::uint32_t planes = nic.ports().count();
  const Ev ev = member_of(profile, entry.ev);
  const bool denied = is_denial(entry);
  need(!denied || profile.state_of(ev) == MRC_CTL_EV_DENIED ||
       profile.evs.denied.size() + 1 < std::size_t{planes} * profile.evs.per_plane);
  std::erase_if(profile.denied, is_entry(entry.ev));
  if (denied) profile.denied.push_back(entry.ev);
  derive_denials(profile, planes);
  for (auto& [qp, bad] : profile.users) {
    if (denied) std::erase(bad, ev);
    if (qp->pair->sender() == nullptr) continue;
    qp->pair->sender()->change_evs(nic.now(), profile.evs, ev);
    qp->pair->report(nic.now());
    nic.activate(*qp->pair);
  }
}

void query_evs(const EvProfile& profile, mrc_ctl_ev_profile_attr& attr) {
  std::span<mrc_ctl_ev_op_entry> entries = entries_of(attr);
  const bool whole = number_in(attr.ev_op.op) == MRC_CTL_EV_OP_QUERY_EV_ARRAY;
  need(whole || number_in(attr.ev_op.op) == MRC_CTL_EV_OP_QUERY_EV_STATE);
  if (whole) {
    attr.ev_op.entry_count = static_cast<int>(profile.count);
    need(entries.size() >= profile.count, E2BIG);
    entries = entries.first(profile.count);
    for (std::size_t index = 0; index < entries.size(); ++index) entries[index].ev = profile.array[index];
  }
  for (mrc_ctl_ev_op_entry& entry : entries)
    entry.state =
        whole && entry.ev.port == 0 ? MRC_CTL_EV_UNKNOWN : profile.state_of(member_of(profile, entry.ev));
}

void query_fields(const EvProfile& profile, mrc_ctl_ev_profile_attr& attr) {
  need(number_in(attr.ev_fields_op.op) == MRC_CTL_EV_FIELDS_OP_QUERY_FIELDS);
  copy_out(profile.fields, attr.ev_fields_op.fields, attr.ev_fields_op.field_count);
}

void operate(net::Nic& nic, EvProfile& profile, mrc_ctl_ev_profile_attr& attr) {
  const std::uint32_t operation = number_in(attr.ev_op.op);
  if (operation != MRC_CTL_EV_OP_MODIFY_EV_STATE && operation != MRC_CTL_EV_OP_REPLACE_EV)
    return query_evs(profile, attr);
  for (const mrc_ctl_ev_op_entry& entry : entries_of(attr)) {
    operation == MRC_CTL_EV_OP_REPLACE_EV ? replace_ev(profile, nic.ports().count(), entry)
                                          : set_ev_state(nic, profile, entry);
  }
}

constexpr int kBothOperations = MRC_CTL_EV_PROFILE_EV_OP | MRC_CTL_EV_PROFILE_EV_FIELDS_OP;

void modify_ev_profile(mrc_context& context, std::uint64_t id, mrc_ctl_ev_profile_attr& attr, int bits) {
  Adapter& adapter = *context.adapter;
  const net::Device::Access nic = context.lock();
  EvProfile next = profile_or_new(adapter.ev_profiles, id);
  const mrc_ctl_profile_state before = next.state;
  need((bits & kBothOperations) != kBothOperations);
  MaskedCopy mask(bits);
  bool has_operation = mask.take(MRC_CTL_EV_PROFILE_EV_OP);
  next.state = next_state(mask, attr, before, !next.users.empty());
  const bool changed = take_ev_settings(adapter, attr, mask, next);
  if (mask.take(MRC_CTL_EV_PROFILE_EV_FIELDS_OP)) query_fields(next, attr);
  need(mask.left() == 0 && (!changed || before != MRC_CTL_PROFILE_ONLINE));
  if (next.state == MRC_CTL_PROFILE_INIT) {
    need(!changed && !has_operation);
  } else if (before == MRC_CTL_PROFILE_INIT) {
    need((bits & MRC_CTL_EV_PROFILE_MODE) != 0 && (bits & MRC_CTL_EV_PROFILE_COUNT) != 0);
  }
  if (next.state != MRC_CTL_PROFILE_ONLINE) {
    next.evs.values.clear();
    next.reservations.clear();
  } else if (before != MRC_CTL_PROFILE_ONLINE) {
    // The call that takes a profile online may also populate it.
    next.state = before;
    if (std::exchange(has_operation, false)) operate(*nic, next, attr);
    next.state = MRC_CTL_PROFILE_ONLINE;
    reserve_values(adapter, *nic, next);
  }
  store_profile(adapter.ev_profiles, id, next);
  if (has_operation) operate(*nic, adapter.ev_profiles.at(id), attr);
}

}  // namespace

std::optional<Ev> EvProfile::find(const mrc_ctl_ev& entry) const {
  if (entry.port == 0 || entry.port > kMaxPlanes) return std::nullopt;
  const std::vector<mrc_ctl_ev>& entries = entries_by_plane[entry.port - 1U];
  const auto found = std::ranges::find_if(entries, is_entry(entry));
  if (found == entries.end()) return std::nullopt;
  return Ev(entry.port - 1U, static_cast<std::uint32_t>(found - entries.begin()));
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
    cq->add(
        {.profile_id = qp.attributes.mrc.profile.ev_profile_id, .ev = profile->entry_of(ev), .state = after});
  }
}

}  // namespace weft::api

using namespace weft;
using namespace weft::api;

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
    need((mask & kBothOperations) != kBothOperations);
    const net::Device::Access nic = context->lock();
    const EvProfile profile = profile_or_new(context->adapter->ev_profiles, id);
    MaskedCopy copy(mask);
    if (copy.take(MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_CUR_STATE)) {
      attr->profile_state = attr->cur_profile_state = profile.state;
    }
    copy(MRC_CTL_EV_PROFILE_MODE, profile.mode, attr->ev_mode);
    copy(MRC_CTL_EV_PROFILE_FMT_ID, profile.format_id, attr->ev_fmt_profile_id);
    copy(MRC_CTL_EV_PROFILE_COUNT, profile.count, attr->ev_count);
    copy(MRC_CTL_EV_PROFILE_MIN_ACTIVE, profile.evs.min_active, attr->ev_min_active);
    copy(MRC_CTL_EV_PROFILE_EVENT_MASK, profile.event_mask, attr->ev_event_mask);
    if (has_operation) query_evs(profile, *attr);
    if (copy.take(MRC_CTL_EV_PROFILE_EV_FIELDS_OP)) query_fields(profile, *attr);
  });
}
