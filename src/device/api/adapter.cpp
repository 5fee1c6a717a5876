#include "device/api/adapter.h"

#include <bit>

namespace weft::api {

std::shared_ptr<Adapter> Adapter::open() {
  static std::mutex mutex;
  static std::weak_ptr<Adapter> shared;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Adapter> adapter = shared.lock();
  if (!adapter) shared = adapter = std::make_shared<Adapter>(net::read_options());
  return adapter;
}

Adapter::Adapter(const net::Options& options) : device(options) {
  device.lock()->on_port_change([this](PlaneMask before, PlaneMask after) {
    for (PlaneMask changed = before ^ after; changed != 0; changed &= changed - 1) {
      const int plane = std::countr_zero(changed);
      const mrc_async_event event{{.port_num = plane + 1},
                                  (after >> plane & 1) != 0 ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR};
      for (EventQueue* const watcher : port_watchers) watcher->push(event, nullptr);
    }
  });
}

mrc_ctl_ev_fmt_mode Adapter::ev_format() const {
  return device.attachment().mirrored ? MRC_CTL_EV_FMT_MODE_SRV6 : MRC_CTL_EV_FMT_MODE_UDP;
}

net::Address address_of(const ibv_gid& gid) {
  return net::Address::from_gid(std::bit_cast<wire::IpAddress>(gid));
}

}  // namespace weft::api
