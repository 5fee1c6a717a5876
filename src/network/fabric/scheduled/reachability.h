// Which edges one device can reach by which of its ports, from its own carriers and its neighbours' messages.
//
// At every tick a device tells each neighbour which edges to keep away from it, and drops the links that have
// lost their carrier or gone silent. On a healthy fabric that changes nothing, so ticks are simulated only
// round the start and end of each fault, and while there is traffic and links flap or lose packets. In that
// last case only the edges see the traffic, so the messages tell the other devices how long to keep ticking.
#pragma once

#include <span>
#include <vector>

#include "network/fabric/scheduled/messages.h"
#include "network/fabric/scheduled/ports.h"

namespace weft::fabric::scheduled {

class Reachability {
 public:
  // Moves the routes out of `spec`. `config` must outlive this object.
  Reachability(const Config& config, ChipSpec& spec);

  // The ports that lead there in a healthy fabric. leads_to() tells which of them still do.
  std::span<const std::uint16_t> ports_towards(NicAddress address) const {
    return routes_.next_hops(address);
  }

  bool leads_to(PortIndex port, std::uint32_t edge) const {
    if (all_healthy_) return true;
    const LinkStatus& link = links_[port];
    const std::uint32_t block = edge / kEdgesPerBlock;
    return link.alive && (block >= link.withdrawn.size() ||
                          (link.withdrawn[block][edge % kEdgesPerBlock / 64] >> edge % 64 & 1) == 0);
  }

  // Of the fabric links that are in use.
  Rate capacity() const { return capacity_; }

  void note_traffic(Time now) {
    if (now < config_.intermittent_faults.until && now >= config_.intermittent_faults.from)
      extend_keep_alives(now + config_.convergence, now);
  }
  void handle_advertisement(const Packet& message);

  Time deadline() const { return next_tick_; }
  void tick(Time now, Ports& ports, SchedulingStats& stats, UnitContext& context);

 private:
  struct LinkStatus {
    bool alive = true;
    std::vector<EdgeBits> withdrawn;  // by block
    Time heard_at;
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
  void extend_keep_alives(Time until, Time now);
  void set_alive(LinkStatus& link, bool alive);
  void check_links(Time now, Ports& ports, SchedulingStats& stats);
  void find_impaired();
  void advertise(PortIndex port, Time now, Ports& ports, UnitContext& context);

  const Config& config_;
  topology::RouteTable routes_;
  std::vector<LinkStatus> links_;
  std::uint32_t hosts_;
  Rate capacity_;
  bool all_healthy_ = true;            // no link has ever been removed, and no edge withdrawn
  bool stale_ = false;                 // impaired_ is out of date
  std::vector<Impaired> impaired_;     // in order
  std::vector<bool> announced_{true};  // the blocks that have ever had an impaired edge, and the first
  std::size_t fault_changes_passed_ = 0;
  Time keep_alives_until_ = Time::ps(-1);
  Time next_check_ = Time::never();  // the next tick, unless checks for silence are interrupted
  Time next_tick_;
};

}  // namespace weft::fabric::scheduled
