// What every device of a scheduled fabric has, at the edge or in the core: ports, and the ways to each edge.
#pragma once

#include <algorithm>
#include <vector>

#include "network/fabric/routers.h"
#include "network/fabric/scheduled/reachability.h"

namespace weft::fabric::scheduled {

class Chip {
 public:
  Chip(const Config& config, ChipSpec& spec);

  const Config& config() const { return config_; }
  Ports& ports() { return ports_; }
  const Ports& ports() const { return ports_; }
  const ReachabilityTable& reachability() const { return reachability_.table(); }
  SchedulingStats& stats() { return stats_; }
  const SchedulingStats& stats() const { return stats_; }
  std::uint64_t random_key() const { return random_key_; }
  std::uint64_t hash_salt() const { return hash_salt_; }

  std::uint32_t classes() const { return classes_; }
  // What is kept for one port or edge is kept for each class, and once more for control packets. This
  // numbers them all.
  std::uint32_t key_of(std::uint32_t owner, ClassId id, bool control) const {
    return owner * (classes_ + 1) + (control ? classes_ : index_of(id));
  }

  // The next port in turn towards the packet's edge, past those that are backed up, or kNoRoute.
  PortIndex next_in_turn(const Packet& packet);
  // One of the ports towards `destination`, by a hash, or kNoRoute.
  [[gnu::noinline]] PortIndex port_by_hash(NicAddress destination, std::uint64_t hash) const;

  // As Ports::send and Ports::forward, but the port may be kNoRoute.
  void send(PortIndex port, const Packet& packet, Time now, UnitContext& context) {
    if (is_route(port, context)) ports_.send(port, packet, now, context);
  }
  void forward(PortIndex port, const Packet& packet, UnitContext& context) {
    if (is_route(port, context)) ports_.forward(port, packet, context);
  }
  [[gnu::noinline]] void send_message(Packet message, Time now, UnitContext& context);

  // Handles a pause or a keep-alive, which is never forwarded. False for any other packet.
  bool handle_link_local(const Packet& packet, UnitContext& context);
  // Counts a packet of the fabric's own that has come to its end. False if it is damaged.
  static bool consume(const Packet& packet, UnitContext& context) {
    ++(packet.corrupt ? context.counters.corrupt_drops : context.counters.packets_delivered);
    return !packet.corrupt;
  }

  Time deadline() const { return std::min(ports_.deadline(), reachability_.deadline()); }
  // Does one thing that is due at `now`, which is deadline().
  void step(Time now, UnitContext& context) {
    if (ports_.deadline() <= now) return ports_.step(now, context);
    reachability_.tick(now, ports_, stats_, context);
  }

 private:
  static bool is_route(PortIndex port, UnitContext& context) {
    if (port == kNoRoute) ++context.counters.no_route_drops;
    return port != kNoRoute;
  }

  const Config& config_;
  Reachability reachability_;
  Ports ports_;
  // Round-robin positions, made on first use. Each edge has one for each class and one for control: with a
  // single one, data that alternates with acknowledgements would use only every other port.
  std::vector<std::uint16_t> turns_;
  std::uint64_t random_key_;
  std::uint64_t hash_salt_;
  std::uint32_t classes_;
  SchedulingStats stats_;
};

}  // namespace weft::fabric::scheduled
