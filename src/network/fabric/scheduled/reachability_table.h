// Which ports one device uses towards each edge, and what it has to tell its neighbours of that.
//
// A port's speed towards an edge is the lower of its link's and of what the neighbour advertises. Traffic is
// dealt evenly, so a set of ports carries their number times the speed of the slowest. The device uses the
// fastest so many that this is greatest: a slow link is left out unless the others would carry less alone.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "network/fabric/scheduled/config.h"

namespace weft::fabric::scheduled {

class ReachabilityTable {
 public:
  // Starts with a healthy fabric. Moves the routes out of `spec`. `config` must outlive this object.
  ReachabilityTable(const Config& config, ChipSpec& spec);

  // The ports that lead there in a healthy fabric. leads_to() tells which of them are in use.
  std::span<const std::uint16_t> ports_towards(NicAddress address) const {
    return routes_.next_hops(address);
  }
  // Then every cabled port leads where it should.
  bool has_been_healthy() const { return ways_.empty(); }
  bool leads_to(PortIndex port, std::uint32_t edge) const {
    return ways_.empty() || speed_towards(port, edge) >= ways_[edge].slowest;
  }
  // A time that suits a healthy fabric, made as much longer as the way to and from `edge` is slower.
  Time stretched(Time time, std::uint32_t edge) const {
    if (ways_.empty() || ways_[edge].slowest == kFullSpeed) return time;
    return time.scaled(double{kFullSpeed} / ways_[edge].slowest);
  }

  // At an edge: what its uplinks can carry, and those that work but are too slow to add to that.
  Rate capacity() const { return capacity_; }
  const std::vector<PortIndex>& slow_uplinks() const { return slow_uplinks_; }

  Speed link_speed(PortIndex port) const { return links_[port].speed; }
  // These two take effect with update().
  void set_link_speed(PortIndex port, Speed speed);
  void set_heard(PortIndex port, std::uint32_t block, const Speeds& speeds);
  // False if nothing has changed since the last call.
  bool update();

  // The blocks whose advertisement on this port is not what its neighbour was last told.
  Advertisements news_for(PortIndex port) const;
  void set_told(PortIndex port, std::uint32_t block, const Speeds& speeds) {
    links_[port].told[block] = speeds;
  }

 private:
  struct LinkStatus {
    Speed speed = kFullSpeed;
    std::vector<Speeds> heard;  // by block
    Advertisements told;
    Rate rate;
    std::uint32_t bundle = 1;
    std::uint32_t member = 0;
  };
  // The ports that are in use towards one edge.
  struct Way {
    Speed slowest = kFullSpeed;
    std::uint16_t used = 0;
    std::uint16_t cabled = 0;
  };

  Speed speed_towards(PortIndex port, std::uint32_t edge) const {
    const LinkStatus& link = links_[port];
    const std::uint32_t block = edge / kEdgesPerBlock;
    return block < link.heard.size() ? std::min(link.speed, link.heard[block][edge % kEdgesPerBlock])
                                     : link.speed;
  }
  static Way best_way(std::vector<Speed>& speeds);
  void choose_ways(std::uint32_t first, std::uint32_t end);
  void rate_uplinks();
  static std::uint32_t members_kept(std::uint32_t bundle, Way way);
  Speed advertised(const LinkStatus& link, std::uint32_t edge) const;

  const Config& config_;
  topology::RouteTable routes_;
  std::vector<LinkStatus> links_;
  std::uint32_t hosts_;
  std::uint32_t widest_bundle_ = 1;
  std::vector<Way> ways_;  // by edge. Empty as long as the fabric has been healthy
  Rate capacity_;
  std::vector<PortIndex> slow_uplinks_;
  bool links_changed_ = false;
  std::set<std::uint32_t> changed_blocks_;
  std::set<std::uint32_t> impaired_blocks_;  // those that have ever been advertised at less than full speed
};

}  // namespace weft::fabric::scheduled
