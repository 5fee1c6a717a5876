// Which edges one device can reach by which of its ports, from its own carriers and its neighbours' messages.
//
// At every tick a device tells each neighbour which edges to keep away from it, and drops the links that have
// lost their carrier or gone silent. On a healthy fabric that changes nothing, so ticks are simulated only
// round the start and end of each fault, and while there is traffic and links flap or lose packets. For that
// last case the messages also spread until when the fabric is busy.
#pragma once

#include <span>
#include <vector>

#include "network/fabric/scheduled/messages.h"
#include "network/fabric/scheduled/ports.h"

namespace weft::fabric::scheduled {

class Reachability {
 public:
  // It takes the spec's routes.
  Reachability(const Config& config, ChipSpec& spec);

  // As cabled. Each must still pass leads_to().
  std::span<const std::uint16_t> ports_towards(NicAddress address) const {
    return routes_.next_hops(address);
  }

  bool leads_to(PortIndex port, std::uint32_t edge) const {
    if (untouched_) return true;
    const LinkStatus& link = links_[port];
    const std::uint32_t block = edge / kEdgesPerBlock;
    return link.alive && (block >= link.withdrawn.size() ||
                          (link.withdrawn[block][edge % kEdgesPerBlock / 64] >> edge % 64 & 1) == 0);
  }

  // Of the fabric links that are in use.
  Rate capacity() const { return capacity_; }

  void note_traffic(Time now) {
    if (now < config_.restless.until && now >= config_.restless.from) stay_busy(now + config_.settling, now);
  }
  void hear(const Packet& message);

  Time deadline() const { return next_tick_; }
  void tick(Time now, Ports& ports, SchedulingStats& stats, UnitContext& context);

 private:
  struct LinkStatus {
    bool alive = true;
    std::vector<EdgeBits> withdrawn;  // by block
    Time heard;
    Rate rate;
    std::uint32_t bundle = 1;
    std::uint32_t member = 0;
  };
  // An edge that only some of the cabled ports still lead to.
  struct Impaired {
    std::uint32_t edge = 0;
    std::uint32_t left = 0;
    std::uint32_t cabled = 0;
  };

  Time tick_after(Time time) const;
  Time next_change() const;
  void stay_busy(Time until, Time now);
  void set_alive(LinkStatus& link, bool alive);
  void check_links(Time now, Ports& ports, SchedulingStats& stats);
  void find_impaired();
  void advertise(PortIndex port, Time now, Ports& ports, UnitContext& context);

  const Config& config_;
  topology::RouteTable routes_;
  std::vector<LinkStatus> links_;
  std::uint32_t hosts_;
  Rate capacity_;
  bool untouched_ = true;
  bool stale_ = false;
  std::vector<Impaired> impaired_;     // in order
  std::vector<bool> announced_{true};  // the blocks that have ever had an impaired edge, and the first
  std::size_t changes_passed_ = 0;
  Time busy_until_ = Time::ps(-1);
  Time next_check_ = Time::never();  // if silence has been watched for up to now
  Time next_tick_;
};

}  // namespace weft::fabric::scheduled
