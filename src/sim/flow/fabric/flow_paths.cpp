#include "sim/flow/fabric/flow_paths.h"

#include <bit>
#include <map>

#include "network/topology/clos.h"
#include "sim/assembly/switching/sharp_routes.h"
#include "sim/scenario/transport_traits.h"
#include "workload/jobs/workload.h"

namespace weft::flow {
namespace {

using fabric::FaultIndex;

// With so many EVs a connection uses nearly every path, and leaves those that are congested.
constexpr std::uint32_t kEvsThatSpreadEvenly = 64;

Spread spread_of(const sim::Setup& setup, const sim::Switching& switching) {
  const sim::Scenario& scenario = setup.scenario;
  const bool has_gsp_in_nic =
      scenario.switching.kind == fabric::SwitchingKind::kContainer && scenario.switching.container.in_nic;
  if (has_gsp_in_nic || (sim::traits_of(scenario.transport.kind).chooses_paths &&
                         *scenario.transport.evs >= kEvsThatSpreadEvenly))
    return Spread::kOverPlanes;
  return switching.fixed_router(NodeId{setup.topology->gpus()}) ? Spread::kByHeader : Spread::kInPlane;
}

PlaneMask allowed_planes(const sim::Setup& setup) {
  PlaneMask planes = first_planes(setup.topology->planes());
  for (const std::uint32_t plane : setup.scenario.transport.denied_planes) planes &= ~plane_bit(plane);
  return planes;
}

}  // namespace

// Notes in a route what the faults do on the links of its connections.
class FlowPaths::Inspection {
 public:
  Inspection(const FaultView& view, const std::set<FaultIndex>& left_behind, Route& route)
      : view_(view), left_behind_(left_behind), route_(route) {}

  void break_by(std::optional<FaultIndex> fault, bool cuts_off) const {
    if (!fault || left_behind_.contains(*fault)) return;
    route_.broken_by = fault;
    route_.is_cut_off |= cuts_off;
  }

  // Returns the shares of the bundles that are out of use, added up.
  double add(std::span<const LinkLoad> loads, Bytes packet) const {
    double avoided = 0;
    double lost = 0;
    for (const auto& [link, bytes] : loads) {
      const auto found = view_.damage().find(link);
      if (found == view_.damage().end()) continue;
      const FaultView::Damage& damage = found->second;
      break_by(damage.broken_by, !damage.has_live_links);
      if (damage.avoided && !left_behind_.contains(*damage.avoided)) {
        route_.avoided = damage.avoided;
        avoided += damage.share_avoided;
      }
      route_.slowest_path = std::max(route_.slowest_path, damage.slowest_path);
      if (left_behind_.contains(damage.loss.fault)) continue;
      lost += bytes / packet.real() * damage.loss.probability;
      if (damage.loss.probability > route_.worst_loss.probability) route_.worst_loss = damage.loss;
    }
    route_.packets_lost += lost;
    route_.most_packets_lost = std::max(route_.most_packets_lost, lost);
    return avoided;
  }

 private:
  const FaultView& view_;
  const std::set<FaultIndex>& left_behind_;
  Route& route_;
};

FlowPaths::FlowPaths(const sim::Setup& setup)
    : setup_(setup),
      topology_(*setup.topology),
      equipment_(sim::make_equipment(setup)),
      links_(topology_, spread_of(setup, *equipment_.switching), allowed_planes(setup)) {
  if (setup.workload->sharp_trees().empty()) return;
  for (const auto& [node, spec] : sim::route_sharp_trees(setup)) {
    for (const fabric::AggregationSpec::Channel& channel : spec.channels) {
      for (const auto& child : channel.children) tree_links_[child.incoming].push_back({node, child.port});
    }
  }
}

Route FlowPaths::route(std::span<const Transfer> transfers) {
  Route route;
  loads_.clear();
  for (const Transfer& transfer : transfers) {
    add_connection(transfer.connection, transfer.size.real() * header_factor(setup_), nullptr);
    route.demand.largest_flow = std::max(route.demand.largest_flow, transfer.size.real());
  }
  route.demand.loads = loads_;
  merge_loads(route.demand.loads);
  return route;
}

Route FlowPaths::route(std::span<const Transfer> transfers, FaultView& view,
                       const std::set<FaultIndex>& left_behind) {
  Route route;
  const Inspection inspection(view, left_behind, route);
  const auto add = [&](ConnectionId id, double bytes) {
    loads_.clear();
    if (!add_connection(id, bytes, &view) || !add_acknowledgements(id, view)) {
      // The healthy path shows which fault is to blame.
      loads_.clear();
      add_connection(id, bytes, nullptr);
      for (const auto& [link, unused] : loads_) {
        if (const auto found = view.damage().find(link); found != view.damage().end())
          inspection.break_by(found->second.withdrawn, true);
      }
    }
    // Bundles that each have links left may still have no path in common.
    if (inspection.add(loads_, setup_.largest_packet) >= 1 && !has_live_path(id, view))
      inspection.break_by(route.avoided, true);
    if (const auto tree = tree_links_.find(id); tree != tree_links_.end()) {
      for (const auto [node, port] : tree->second) inspection.break_by(view.dead(node, port), true);
    }
  };
  for (const Transfer& transfer : transfers) {
    if (transfer.way_back != transfer.connection) add(transfer.way_back, 0);
    add(transfer.connection, transfer.size.real() * header_factor(setup_));
    std::ranges::copy_if(loads_, std::back_inserter(route.demand.loads),
                         [](const LinkLoad& load) { return load.bytes > 0; });
    route.demand.largest_flow = std::max(route.demand.largest_flow, transfer.size.real());
  }
  merge_loads(route.demand.loads);
  return route;
}

bool FlowPaths::add_connection(ConnectionId id, double bytes, FaultView* view) {
  if (const auto tree = tree_links_.find(id); tree != tree_links_.end()) {
    for (const auto [node, port] : tree->second) {
      const topology::Cable down = topology_.cable(node, port);
      loads_.push_back({links_.link_from(node, port).value(), bytes});
      loads_.push_back({links_.link_from(down.peer, down.peer_port).value(), bytes});
    }
    return true;
  }
  const workload::Connection& connection = setup_.workload->connection(id);
  const Ends ends{connection.source, connection.destination};
  if (links_.spread() == Spread::kOverPlanes) return spray_over_planes(ends, bytes, view);
  const std::vector<sim::PortAndHeader> headers = equipment_.transport->headers(id);
  if (view != nullptr && sim::nics_avoid_faults(setup_.scenario))
    return follow_live_evs(ends, headers, bytes, *view);
  return std::ranges::all_of(headers, [&](const sim::PortAndHeader& sent) {
    return follow(ends, sent, bytes / static_cast<double>(headers.size()), view);
  });
}

// They hash apart from their data. Sprayed data has met the same links already.
bool FlowPaths::add_acknowledgements(ConnectionId id, FaultView& view) {
  if (links_.spread() != Spread::kByHeader || sim::nics_avoid_faults(setup_.scenario) ||
      tree_links_.contains(id))
    return true;
  const workload::Connection& connection = setup_.workload->connection(id);
  for (sim::PortAndHeader& sent : equipment_.transport->headers(id)) {
    sent.header.set_ip({sent.header.ip().destination, sent.header.ip().source});
    sent.port = std::min(sent.port, topology_.ports(node_of(connection.destination)) - 1);
    if (!follow({connection.destination, connection.source}, sent, 0, &view)) return false;
  }
  return true;
}

bool FlowPaths::follow(Ends ends, sim::PortAndHeader sent, double bytes, FaultView* view) {
  if (links_.has_bundles()) {
    spray_in_clos(ends, sent.port, bytes);
    return true;
  }
  if (links_.spread() == Spread::kInPlane) return spray_in_graph(ends, sent.port, bytes, view);
  NodeId node = node_of(ends.source);
  for (PortIndex port = sent.port; port != kNoRoute;) {
    loads_.push_back({links_.link_from(node, port).value(), bytes});
    node = topology_.cable(node, port).peer;
    if (topology_.is_nic(node)) return true;
    const fabric::AnyRouter& router = router_of(node);
    port = view != nullptr ? std::get<fabric::EcmpRouter>(router).pick(
                                 next_hops(node, ends.destination, view), sent.header)
                           : std::visit([&](const auto& own) { return own.route(sent.header); }, router);
  }
  return false;
}

// A NIC keeps to the EVs that work, and turns to its spares if none does.
bool FlowPaths::follow_live_evs(Ends ends, std::span<const sim::PortAndHeader> evs, double bytes,
                                FaultView& view) {
  const auto is_dead = [&](const LinkLoad& load) {
    const auto found = view.damage().find(load.link);
    return found != view.damage().end() && found->second.broken_by;
  };
  const std::size_t first = loads_.size();
  double live = 0;
  for (const sim::PortAndHeader& sent : evs) {
    const std::size_t before = loads_.size();
    follow(ends, sent, bytes, nullptr);
    if (std::ranges::any_of(std::span(loads_).subspan(before), is_dead)) {
      loads_.resize(before);
    } else {
      ++live;
    }
  }
  for (LinkLoad& load : std::span(loads_).subspan(first)) load.bytes /= live;
  return live > 0 || spray_over_planes(ends, bytes, &view);
}

bool FlowPaths::spray_over_planes(Ends ends, double bytes, FaultView* view) {
  if (links_.has_bundles()) {
    spray_in_clos(ends, 0, bytes);
    return true;
  }
  const PlaneMask ports = topology_.ports_towards(ends.source, ends.destination) & links_.allowed_planes();
  const std::size_t first = loads_.size();
  double live = 0;
  for (PortIndex port = 0; port < topology_.planes(); ++port) {
    if ((ports & plane_bit(port)) == 0 || (view != nullptr && view->dead(node_of(ends.source), port)))
      continue;
    const std::size_t before = loads_.size();
    if (spray_in_graph(ends, port, bytes, view)) {
      ++live;
    } else {
      loads_.resize(before);
    }
  }
  for (LinkLoad& load : std::span(loads_).subspan(first)) load.bytes /= live;
  return live > 0;
}

// Each switch divides what reaches it evenly among its shortest paths.
bool FlowPaths::spray_in_graph(Ends ends, PortIndex port, double bytes, FaultView* view) {
  std::map<NodeId, double> reached;
  const auto send = [&](NodeId from, PortIndex through, double part) {
    loads_.push_back({links_.link_from(from, through).value(), part});
    if (const NodeId peer = topology_.cable(from, through).peer; !topology_.is_nic(peer))
      reached[peer] += part;
  };
  send(node_of(ends.source), port, bytes);
  while (!reached.empty()) {
    for (const auto& [node, arrived] : std::exchange(reached, {})) {
      const auto ports = next_hops(node, ends.destination, view);
      if (ports.empty()) return false;
      for (const PortIndex next : ports) send(node, next, arrived / static_cast<double>(ports.size()));
    }
  }
  return true;
}

void FlowPaths::spray_in_clos(Ends ends, PortIndex plane, double bytes) {
  const topology::Clos& clos = *topology_.as_clos();
  const std::uint32_t top =
      clos.meeting_tier(clos.address_of(ends.source), clos.address_of(ends.destination));
  const fabric::CellSettings& cell = setup_.scenario.switching.cell;
  const bool has_cells = setup_.scenario.switching.kind == fabric::SwitchingKind::kCell;
  for (std::uint32_t level = 0; level <= top; ++level) {
    if (level == 1 && has_cells)
      bytes *=
          ratio(cell.size + cell.header, cell.size) * (1 + ratio(cell.packet_header, setup_.largest_packet));
    loads_.push_back({links_.bundle(level, ends.source, LinkTable::Way::kUp, plane), bytes});
    loads_.push_back({links_.bundle(level, ends.destination, LinkTable::Way::kDown, plane), bytes});
  }
}

bool FlowPaths::has_live_path(ConnectionId id, const FaultView& view) {
  const workload::Connection& connection = setup_.workload->connection(id);
  std::set<NodeId> seen;
  std::vector<NodeId> open;
  const auto cross = [&](NodeId node, PortIndex port) {
    const NodeId peer = topology_.cable(node, port).peer;
    if (!view.dead(node, port) && seen.insert(peer).second && !topology_.is_nic(peer)) open.push_back(peer);
  };
  for (const sim::PortAndHeader& sent : equipment_.transport->headers(id))
    cross(node_of(connection.source), sent.port);
  while (!open.empty() && !seen.contains(node_of(connection.destination))) {
    const NodeId node = open.back();
    open.pop_back();
    for (const PortIndex port : next_hops(node, connection.destination, nullptr)) cross(node, port);
  }
  return seen.contains(node_of(connection.destination));
}

std::span<const std::uint16_t> FlowPaths::next_hops(NodeId node, GpuId destination, FaultView* view) {
  if (view != nullptr) return view->next_hops(node, topology_.address_of(destination));
  if (!routes_.contains(node)) routes_.emplace(node, topology_.routes(node));
  return routes_.at(node).next_hops(topology_.address_of(destination));
}

const fabric::AnyRouter& FlowPaths::router_of(NodeId node) {
  const auto found = routers_.find(node);
  if (found != routers_.end()) return found->second;
  return routers_.emplace(node, equipment_.switching->fixed_router(node).value()).first->second;
}

}  // namespace weft::flow
