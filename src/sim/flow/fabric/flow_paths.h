// The links that an operation's traffic takes, how much of it takes each, and what faults do to it there.
//
// A hashed connection follows the switches' own routers, so its collisions are those of its packets. A
// sprayed one spreads evenly.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/assembly/equipment.h"
#include "sim/flow/fabric/fault_view.h"

namespace weft::flow {

// What an operation sends on one connection between NICs.
struct Transfer {
  ConnectionId connection{};
  ConnectionId way_back{};  // of its clear-to-send, or itself if it needs none
  Bytes size;
};

struct Route {
  Demand demand;
  std::optional<fabric::FaultIndex> broken_by;  // some of its packets or their answers cannot arrive
  bool is_cut_off = false;                      // on some connection, none can
  std::optional<fabric::FaultIndex> avoided;    // it goes round a dead link
  double slowest_path = 1;                      // the factor by which one link of a bundle is slowed
  // The data packets that lossy links take: in all, and from the connection that loses most.
  double packets_lost = 0;
  double most_packets_lost = 0;
  fabric::LinkState::Chance worst_loss;
};

class FlowPaths {
 public:
  // The setup must outlive this object.
  explicit FlowPaths(const sim::Setup& setup);

  LinkTable& links() { return links_; }
  // Through a healthy fabric.
  Route route(std::span<const Transfer> transfers);
  // The faults in `left_behind` lose no packets, as the job has restarted on other hardware.
  Route route(std::span<const Transfer> transfers, FaultView& view,
              const std::set<fabric::FaultIndex>& left_behind);

 private:
  struct Ends {
    GpuId source{};
    GpuId destination{};
  };
  class Inspection;

  // These append to loads_, and return false if a switch has no route. A null view is a healthy fabric.
  bool add_connection(ConnectionId id, double bytes, FaultView* view);
  bool add_acknowledgements(ConnectionId id, FaultView& view);
  bool follow(Ends ends, sim::PortAndHeader sent, double bytes, FaultView* view);
  bool follow_live_evs(Ends ends, std::span<const sim::PortAndHeader> evs, double bytes, FaultView& view);
  bool spray_over_planes(Ends ends, double bytes, FaultView* view);
  bool spray_in_graph(Ends ends, PortIndex port, double bytes, FaultView* view);
  void spray_in_clos(Ends ends, PortIndex plane, double bytes);

  bool has_live_path(ConnectionId id, const FaultView& view);
  std::span<const std::uint16_t> next_hops(NodeId node, GpuId destination, FaultView* view);
  const fabric::AnyRouter& router_of(NodeId node);

  const sim::Setup& setup_;
  const topology::Topology& topology_;
  sim::Equipment equipment_;
  LinkTable links_;
  std::unordered_map<NodeId, fabric::AnyRouter> routers_;
  std::unordered_map<NodeId, topology::RouteTable> routes_;
  // For each connection into SHARP, the links of the tree that carry its data up and the sum down.
  std::unordered_map<ConnectionId, std::vector<fabric::LinkKey>> tree_links_;
  std::vector<LinkLoad> loads_;
};

// What a packet's headers add to its payload, as a factor.
inline double header_factor(const sim::Setup& setup) {
  return ratio(setup.largest_packet, setup.scenario.transport.mtu);
}

}  // namespace weft::flow
