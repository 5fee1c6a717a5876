// A device's ports: which are up, and which have room for a packet at their link's rate.
#pragma once

#include <array>
#include <memory>

#include "device/net/sockets/backend.h"

namespace weft::net {

class Ports {
 public:
  Ports(const Options& options, std::unique_ptr<Backend> backend);

  Backend& backend() { return *backend_; }
  const Backend& backend() const { return *backend_; }
  const Attachment& attachment() const { return backend_->attachment(); }
  std::uint32_t count() const { return static_cast<std::uint32_t>(attachment().ports.size()); }

  int link_fd() const { return monitor_ ? monitor_->fd() : -1; }
  void refresh_links();
  void set_enabled(PlaneMask enabled) { enabled_ = enabled; }
  PlaneMask enabled() const { return enabled_; }
  PlaneMask up() const { return linked_ & enabled_; }

  PlaneMask with_room(Time now) const;
  // When it is worth waking to send on one of these planes.
  Time next_room(PlaneMask planes) const;
  void send(Time now, const Outgoing& packet);

 private:
  std::unique_ptr<Backend> backend_;
  std::optional<LinkMonitor> monitor_;  // a back end in memory has no interfaces, and its links stay up
  std::optional<Serializer> pace_;
  Time lead_;
  std::array<Time, kMaxPlanes> idle_at_{};
  PlaneMask linked_ = 0;
  PlaneMask enabled_;
};

}  // namespace weft::net
