// Keeps one device's table of ways up to date, from its own links and its neighbours' keep-alives.
//
// At every tick a device looks at its links, and tells each neighbour its speed towards every edge. A
// keep-alive that repeats what the neighbour knows is only a sign of life: it takes no link time, and
// LinkMonitor computes whether it arrives. One with news is a packet. So a tick at which no link looks
// different and no news is waiting does nothing, and is left out.
#pragma once

#include <vector>

#include "network/fabric/scheduled/link_monitor.h"
#include "network/fabric/scheduled/messages.h"
#include "network/fabric/scheduled/ports.h"
#include "network/fabric/scheduled/reachability_table.h"

namespace weft::fabric::scheduled {

class Reachability {
 public:
  // Moves the routes out of `spec`. `config` must outlive this object.
  Reachability(const Config& config, ChipSpec& spec);

  const ReachabilityTable& table() const { return table_; }

  [[gnu::noinline]] void handle_advertisement(const Packet& message);

  Time deadline() const { return next_tick_; }
  [[gnu::noinline]] void tick(Time now, Ports& ports, SchedulingStats& stats, UnitContext& context);

 private:
  // Only a link that has a fault at some time needs one.
  struct Watched {
    PortIndex port = 0;
    LinkMonitor monitor;
    Time next_check;
    bool dead = false;
  };

  void check_links(Time now, SchedulingStats& stats);
  // False if some of the news is still to be sent.
  bool advertise(PortIndex port, Time now, Link& link, UnitContext& context);

  const Config& config_;
  ReachabilityTable table_;
  std::vector<Watched> watched_;
  std::vector<Time> advertising_until_;  // by port, in the core: when its last news has left
  bool has_news_ = false;
  Time next_tick_ = Time::never();
};

}  // namespace weft::fabric::scheduled
