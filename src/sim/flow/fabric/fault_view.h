// The fabric under its faults at one moment: which links are dead, slow or lossy, and which of them the
// design has stopped using by then.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "network/fabric/packet/dynamic_routes.h"
#include "sim/flow/fabric/link_table.h"
#include "sim/scenario/setup.h"

namespace weft::flow {

// The same fault on the same links, whatever the seed would draw.
fabric::FaultSpec with_listed_links(const fabric::ResolvedFault& fault);

class FaultView {
 public:
  // What faults do to a link or a bundle.
  struct Damage {
    Rate rate;
    std::optional<fabric::FaultIndex> broken_by;  // traffic is sent into a dead link, or has no other
    std::optional<fabric::FaultIndex> avoided;    // traffic goes round a dead link
    std::optional<fabric::FaultIndex> withdrawn;  // a single link that routes no longer lead to
    double share_avoided = 0;
    double slowest_path = 1;  // the factor by which one of several links in use is slowed
    bool has_live_links = false;
    fabric::LinkState::Chance loss;
  };
  // One direction of a link that some fault hits.
  struct Port {
    NodeId node{};
    PortIndex port = 0;
    std::optional<LinkId> link;
    Rate rate;         // at present
    double share = 1;  // of its bundle's traffic
  };

  // The view begins before time zero. `setup` and `links` must outlive it.
  FaultView(const sim::Setup& setup, std::shared_ptr<const fabric::FaultPlan> plan, LinkTable& links);

  // A link that flaps within a few round trips is a lossy one here.
  const fabric::FaultPlan& plan() const { return *plan_; }
  Time next_change() const { return next_change_; }
  void advance(Time now);

  bool is_in_force(fabric::FaultIndex fault) const;
  // It is in force, or some switch may not have noticed its end.
  bool matters(fabric::FaultIndex fault) const;
  // That any switch takes to notice a change.
  Time longest_delay() const {
    return std::max({delays_.local_repair, delays_.convergence, delays_.silent_convergence});
  }
  // When a link of the fault last died.
  Time last_death(fabric::FaultIndex fault) const { return last_deaths_[index_of(fault)]; }
  // For every link or bundle that a fault hits at some time.
  const std::unordered_map<LinkId, Damage>& damage() const { return damage_; }
  const std::vector<Port>& ports() const { return ports_; }
  // The fault by which the link carries nothing.
  std::optional<fabric::FaultIndex> dead(NodeId node, PortIndex port) const;
  // A switch's routes as they are now. The result is valid until the next call.
  std::span<const std::uint16_t> next_hops(NodeId node, NicAddress destination);

 private:
  struct Link {
    fabric::LinkCondition condition;
    // The switches next to it can keep all traffic off it, without news from any other.
    bool has_local_detour = false;
    std::optional<fabric::FaultIndex> cause;  // of its latest outage
    std::optional<fabric::FaultIndex> dead;
    bool is_unused = false;
    Rate rate;
    fabric::LinkState::Chance loss;
  };
  struct Tally;

  void find_local_detours();
  fabric::RoutingDelays delays_for(fabric::LinkKey link) const;
  bool is_out_of_use(fabric::LinkKey key, const Link& link);
  void update(fabric::LinkKey key, Link& link);
  void count(const Link& link, const Port& port, Tally& tally) const;
  Damage damage_of(LinkId id, const Tally& tally);

  const sim::Setup& setup_;
  const topology::Topology& topology_;
  std::shared_ptr<const fabric::FaultPlan> plan_;
  LinkTable& table_;
  fabric::RoutingDelays delays_;
  std::map<fabric::LinkKey, Link> links_;
  std::vector<Port> ports_;  // two for each of those
  std::unordered_map<LinkId, Damage> damage_;
  std::unordered_map<NodeId, fabric::DynamicRoutes> routes_;
  std::vector<Time> last_deaths_;
  Time now_;
  Time next_change_;
};

}  // namespace weft::flow
