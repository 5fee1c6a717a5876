// The controller's calls on the device as a whole: its attributes, its ports and probes from them.
#include <set>

#include "device/api/adapter.h"
#include "device/api/errors.h"
#include "device/api/profiles.h"

using namespace weft;
using namespace weft::api;

namespace {

constexpr int kMostProbes = 4096;

PlaneMask port_bit(const mrc_context* context, std::uint8_t port, const void* attr, int mask) {
  need(context != nullptr && attr != nullptr && port >= 1 && port <= context->adapter->planes() &&
       (mask & ~MRC_CTL_PORT_ADMIN_STATE) == 0);
  return plane_bit(port - 1U);
}

mrc_ctl_device_attr controller_attributes(Adapter& adapter) {
  static std::array<const char*, 2> algorithms{kNsccName, nullptr};
  const net::Device::Access nic = adapter.device.lock();
  const std::uint32_t in_profile = adapter.planes() * nic->attachment().most_evs_per_plane;
  std::uint32_t free_evs = in_profile * kMostProfiles;
  for (const auto& [id, profile] : adapter.ev_profiles) free_evs -= profile.count;
  return {.mrc_ctl_protocol_version = MRC_CTL_PROTOCOL_VERSION_1,
          .ev = {.ev_max_fmt_profiles = kMostProfiles,
                 .ev_max_profiles = kMostProfiles,
                 .ev_max_count = in_profile * kMostProfiles,
                 .ev_free_count = free_evs,
                 .ev_max_count_profile = in_profile,
                 .ev_count_align = adapter.planes(),
                 .ev_max_width = widest_ev(format_modes_of(nic->attachment())),
                 .ev_fmt_mode_mask = format_modes_of(nic->attachment()),
                 .ev_mode_mask = MRC_CTL_EV_MODE_AUTO | MRC_CTL_EV_MODE_EXP | MRC_CTL_EV_MODE_GEN},
          .cc = {kMostProfiles, algorithms.data()},
          .phy_port_mask = first_planes(adapter.planes()) << 1,
          .opt_attr = MRC_CTL_OPT_CAP_EV_EVENT | MRC_CTL_OPT_CAP_EV_EVENT_PRECISE_DROP_CNT |
                      MRC_CTL_OPT_CAP_EP_OP_EV_PROBE};
}

std::vector<net::ProbeTarget> probe_targets(Adapter& adapter, std::span<const mrc_ctl_ep_req> requests) {
  const net::Device::Access nic = adapter.device.lock();
  std::vector<net::ProbeTarget> targets;
  std::set<std::uint16_t> ids;
  for (const mrc_ctl_ep_req& request : requests) {
    need(request.ev_fmt_mode == adapter.ev_format(), ENOTSUP);
    const net::Address peer = address_of(request.dgid);
    const net::Remote remote = nic->locate(peer, 0);
    need(ids.insert(request.req_id).second &&
         address_of(request.sgid) == nic->attachment().ports[0].address && nic->reaches(remote));
    const std::optional<Ev> ev =
        from_api(request.req_ev, adapter.planes(),
                 std::max(nic->ports().backend().paths_to(peer), nic->attachment().most_evs_per_plane));
    need(ev.has_value());
    targets.push_back({remote, *ev});
  }
  return targets;
}

}  // namespace

int mrc_ctl_query_device_ex(ibv_context* verbs, mrc_context* context, mrc_ctl_device_attr* attr,
                            int* supported) {
  return as_minus_one([&] {
    if (verbs == nullptr && context != nullptr) verbs = context->verbs;
    need(verbs != nullptr && attr != nullptr && supported != nullptr);
    const VerbsContext* const ours = VerbsContext::from(verbs);
    *supported = ours != nullptr ? 1 : 0;
    *attr = ours != nullptr ? controller_attributes(*ours->adapter()) : mrc_ctl_device_attr{};
  });
}

int mrc_ctl_query_device(ibv_context* verbs, mrc_ctl_device_attr* attr) {
  int supported = 0;
  if (mrc_ctl_query_device_ex(verbs, nullptr, attr, &supported) != 0) return -1;
  return as_minus_one([&] { need(supported != 0, ENOTSUP); });
}

int mrc_ctl_query_port(mrc_context* context, uint8_t port, mrc_ctl_port_attr* attr, int mask) {
  return as_minus_one([&] {
    const PlaneMask bit = port_bit(context, port, attr, mask);
    const bool enabled = (context->lock()->ports().enabled() & bit) != 0;
    attr->port_admin_state = enabled ? MRC_CTL_PORT_ADMIN_ENABLED : MRC_CTL_PORT_ADMIN_DISABLED;
  });
}

int mrc_ctl_modify_port(mrc_context* context, uint8_t port, mrc_ctl_port_attr* attr, int mask) {
  return as_minus_one([&] {
    const PlaneMask bit = port_bit(context, port, attr, mask);
    if (mask == 0) return;
    const std::uint32_t state = number_in(attr->port_admin_state);
    need(state <= MRC_CTL_PORT_ADMIN_ENABLED);
    const net::Device::Access nic = context->lock();
    nic->enable_ports((nic->ports().enabled() & ~bit) | (state == MRC_CTL_PORT_ADMIN_ENABLED ? bit : 0));
  });
}

int mrc_ctl_ep_batch_send_wait(mrc_context* context, uint8_t req_tc, mrc_ctl_ep_op_type op_type,
                               mrc_ctl_ep_req* req, int num_req, uint32_t rsp_timeout, mrc_ctl_ep_rsp* rsp,
                               int* num_rsp) {
  return as_minus_one([&] {
    need(context != nullptr && req != nullptr && rsp != nullptr && num_rsp != nullptr);
    *num_rsp = 0;
    need(op_type == MRC_CTL_EP_OP_EV_PROBE, ENOTSUP);
    need(num_req > 0 && num_req <= kMostProbes && req_tc < 64);
    const std::vector<net::ProbeTarget> targets =
        probe_targets(*context->adapter, {req, static_cast<std::size_t>(num_req)});
    for (const net::ProbeAnswer& answer :
         context->adapter->device.probe(targets, req_tc, Time::ns(rsp_timeout))) {
      const std::int64_t nanoseconds = std::min<std::int64_t>(answer.round_trip / Time::ns(1), ~0U);
      rsp[(*num_rsp)++] = {req[answer.target].req_id, static_cast<std::uint8_t>(answer.plane + 1),
                           static_cast<unsigned>(nanoseconds)};
    }
    need(*num_rsp == num_req, ETIMEDOUT);
  });
}
