// The one device of a process, with the state that its contexts share. The device's lock guards that too.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "device/api/cc_profiles.h"
#include "device/api/ev_formats.h"
#include "device/api/ev_profiles.h"
#include "device/api/event_queue.h"
#include "device/api/verbs_objects.h"
#include "device/net/device.h"

namespace weft::api {

class Adapter {
 public:
  // Returns the process's adapter, and makes one if nothing holds it.
  static std::shared_ptr<Adapter> open();
  explicit Adapter(const net::Options& options);

  std::uint32_t planes() const { return static_cast<std::uint32_t>(device.attachment().ports.size()); }
  mrc_ctl_ev_fmt_mode ev_format() const;

  std::map<std::uint64_t, EvFormat> ev_formats;
  std::map<std::uint64_t, EvProfile> ev_profiles;
  std::map<std::uint64_t, CcProfile> cc_profiles;
  std::set<mrc_cq*> ev_cqs;
  std::set<EventQueue*> port_watchers;
  net::Device device;  // last, so that its thread stops first
};

constexpr std::uint32_t bytes_of(ibv_mtu mtu) { return 128U << mtu; }
net::Address address_of(const ibv_gid& gid);

}  // namespace weft::api

struct mrc_context {
  weft::net::Device::Access lock() const { return adapter->device.lock(); }

  ibv_context* verbs;
  std::shared_ptr<weft::api::Adapter> adapter;
  std::shared_ptr<weft::api::EventQueue> events;
  std::uint32_t version;
  std::uint32_t children = 0;  // channels, CQs, hints and QPs
};
