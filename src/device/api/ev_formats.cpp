#include "device/api/ev_formats.h"

#include <algorithm>
#include <bit>
#include <bitset>

#include "device/api/adapter.h"
#include "device/api/profiles.h"

namespace weft::api {
namespace {

constexpr std::uint32_t kMostEvBits = 8 * MRC_CTL_EV_MAX_BYTES;
constexpr std::uint32_t kMostFieldBits = 32;

// The field's initial value, with the bits of `number` in the places that its mask marks.
std::uint32_t expand(const mrc_ctl_ev_field& field, std::uint32_t number) {
  std::uint32_t value = field.init_val & ~field.mask;
  for (std::uint32_t places = field.mask; places != 0; places &= places - 1, number >>= 1)
    value |= (number & 1) << std::countr_zero(places);
  return value;
}

void modify_format(Adapter& adapter, std::uint64_t id, mrc_ctl_ev_fmt_profile_attr& attr, int bits) {
  EvFormat next = profile_or_new(adapter.ev_formats, id);
  const bool was_online = next.state == MRC_CTL_PROFILE_ONLINE;
  MaskedCopy mask(bits);
  next.state =
      next_state(mask, attr, next.state, std::ranges::any_of(adapter.ev_profiles, [&](const auto& entry) {
                   const EvProfile& user = entry.second;
                   return user.state == MRC_CTL_PROFILE_ONLINE && user.has_values() && user.format_id == id;
                 }));
  if (mask.take(MRC_CTL_EV_FMT_PROFILE_MODE)) {
    const std::uint32_t mode = number_in(attr.ev_fmt_mode);
    need(!was_online && std::has_single_bit(mode));
    need((mode & format_modes_of(adapter.device.attachment())) != 0, ENOTSUP);
    next.mode = attr.ev_fmt_mode;
  }
  if (mask.take(MRC_CTL_EV_FMT_PROFILE_OP) &&
      number_in(attr.ev_fmt_op.op) != MRC_CTL_EV_FMT_OP_QUERY_FIELDS) {
    need(!was_online && number_in(attr.ev_fmt_op.op) == MRC_CTL_EV_FMT_OP_MODIFY_FIELDS);
    const auto given = span_of(attr.ev_fmt_op.fmt_fields, attr.ev_fmt_op.fmt_field_count);
    need(given.size() <= kMostEvBits, E2BIG);
    next.widths.assign(given.begin(), given.end());
  }
  std::uint32_t total = 0;
  for (const mrc_ctl_ev_fmt_field& field : next.widths) total += field.width;
  need(mask.left() == 0 && (next.state == MRC_CTL_PROFILE_INIT || next.mode != 0) &&
       (next.state != MRC_CTL_PROFILE_ONLINE || total != 0));
  need(total <= widest_ev(next.mode), E2BIG);
  store_profile(adapter.ev_formats, id, next);
}

void query_format_fields(const EvFormat& format, mrc_ctl_ev_fmt_profile_attr& attr) {
  need(number_in(attr.ev_fmt_op.op) == MRC_CTL_EV_FMT_OP_QUERY_FIELDS);
  copy_out(format.widths, attr.ev_fmt_op.fmt_fields, attr.ev_fmt_op.fmt_field_count);
}

}  // namespace

std::uint32_t format_modes_of(const net::Attachment& attachment) {
  if (attachment.mirrored) return MRC_CTL_EV_FMT_MODE_SRV6;
  const bool writes_labels = !attachment.slot && attachment.ports[0].address.version == wire::IpVersion::kV6;
  return MRC_CTL_EV_FMT_MODE_UDP | (writes_labels ? std::uint32_t{MRC_CTL_EV_FMT_MODE_STEV} : 0);
}

std::uint32_t widest_ev(std::uint32_t modes) {
  if ((modes & MRC_CTL_EV_FMT_MODE_SRV6) != 0) return kMostEvBits;
  return (modes & MRC_CTL_EV_FMT_MODE_STEV) != 0 ? 32 : 16;
}

net::EvValue EvFormat::value_of(const mrc_ctl_ev& ev) const {
  net::EvValue value;
  if (mode != MRC_CTL_EV_FMT_MODE_SRV6) {
    std::memcpy(&value.entropy, ev.val, sizeof value.entropy);
    need(std::cmp_less_equal(std::bit_width(value.entropy), widest_ev(mode)));
    return value;
  }
  const auto [destination, segment] = std::bit_cast<std::array<wire::IpAddress, 2>>(ev.val);
  value.route = {destination, segment == wire::IpAddress{} ? std::nullopt : std::optional(segment)};
  return value;
}

void EvFormat::check(std::span<const mrc_ctl_ev_field> fields) const {
  need(fields.size() <= widths.size(), E2BIG);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const mrc_ctl_ev_field& field = fields[index];
    need(field.width <= std::min<std::uint32_t>(widths[index].width, kMostFieldBits), E2BIG);
    need(std::cmp_less_equal(std::bit_width(field.init_val | field.mask), field.width) &&
         field.min_val <= field.max_val &&
         std::cmp_less_equal(std::bit_width(field.max_val), std::popcount(field.mask)));
  }
}

mrc_ctl_ev EvFormat::generate(std::span<const mrc_ctl_ev_field> fields, std::uint64_t number) const {
  std::bitset<kMostEvBits> bits;
  std::size_t used = 0;
  for (std::size_t index = widths.size(); index-- > 0; used += widths[index].width) {
    if (index >= fields.size()) continue;
    const mrc_ctl_ev_field& field = fields[index];
    const std::uint64_t values = std::uint64_t{field.max_val} - field.min_val + 1;
    bits |=
        std::bitset<kMostEvBits>(expand(field, field.min_val + static_cast<std::uint32_t>(number % values)))
        << used;
    number /= values;
  }
  mrc_ctl_ev ev{};
  if (mode != MRC_CTL_EV_FMT_MODE_SRV6) {
    const auto entropy = static_cast<std::uint32_t>(bits.to_ulong());
    std::memcpy(ev.val, &entropy, sizeof entropy);
    return ev;
  }
  // An address begins with the first field.
  for (std::size_t bit = 0; bit < used; ++bit) {
    if (bits[used - 1 - bit]) ev.val[bit / 8] |= static_cast<std::uint8_t>(0x80U >> bit % 8);
  }
  return ev;
}

}  // namespace weft::api

using namespace weft;
using namespace weft::api;

int mrc_ctl_modify_ev_fmt_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_fmt_profile_attr* attr,
                                  int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    const net::Device::Access nic = context->lock();
    modify_format(*context->adapter, id, *attr, mask);
    if ((mask & MRC_CTL_EV_FMT_PROFILE_OP) != 0 &&
        number_in(attr->ev_fmt_op.op) == MRC_CTL_EV_FMT_OP_QUERY_FIELDS)
      query_format_fields(profile_or_new(context->adapter->ev_formats, id), *attr);
  });
}

int mrc_ctl_query_ev_fmt_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_fmt_profile_attr* attr,
                                 int mask) {
  return as_minus_one([&] {
    need(context != nullptr && attr != nullptr);
    const net::Device::Access nic = context->lock();
    const EvFormat format = profile_or_new(context->adapter->ev_formats, id);
    MaskedCopy copy(mask);
    if (copy.take(MRC_CTL_EV_FMT_PROFILE_STATE | MRC_CTL_EV_FMT_PROFILE_CUR_STATE))
      attr->profile_state = attr->cur_profile_state = format.state;
    copy(MRC_CTL_EV_FMT_PROFILE_MODE, format.mode, attr->ev_fmt_mode);
    if (copy.take(MRC_CTL_EV_FMT_PROFILE_OP)) query_format_fields(format, *attr);
  });
}
