#include "sim/assembly/switching/scheduled_start.h"

#include <set>
#include <utility>

#include "network/fabric/scheduled/reachability_table.h"
#include "sim/assembly/switching/scheduled_config.h"

namespace weft::sim {
namespace {

using fabric::scheduled::ReachabilityTable;

// Passes advertisements between the tables of the core devices until none has news.
class Convergence {
 public:
  using Wiring = std::function<fabric::scheduled::ChipSpec(NodeId)>;

  Convergence(const Setup& setup, const fabric::scheduled::Config& config, const Wiring& wiring)
      : setup_(setup), topology_(*setup.topology), config_(config), wiring_(wiring) {}

  void look_at(fabric::LinkKey link) {
    const topology::Cable cable = topology_.cable(link.node, link.port);
    const auto speed = fabric::scheduled::speed_at_start(setup_.faults->condition_of(link), cable.rate);
    if (speed == fabric::scheduled::kFullSpeed) return;
    if (is_core(link.node)) change(link.node).set_link_speed(link.port, speed);
    if (is_core(cable.peer)) change(cable.peer).set_link_speed(cable.peer_port, speed);
  }

  HeardAtStart finish() {
    while (!changed_.empty()) {
      for (const NodeId node : std::exchange(changed_, {})) advertise(node);
    }
    return std::move(heard_);
  }

 private:
  bool is_core(NodeId node) const {
    if (topology_.is_nic(node)) return false;
    return topology_.level(node) > 1 || has_gsp_in_nic(setup_.scenario);
  }

  ReachabilityTable& change(NodeId node) {
    changed_.insert(node);
    if (const auto found = tables_.find(node); found != tables_.end()) return found->second;
    fabric::scheduled::ChipSpec spec = wiring_(node);
    return tables_.try_emplace(node, config_, spec).first->second;
  }

  void advertise(NodeId node) {
    ReachabilityTable& table = tables_.at(node);
    if (!table.update()) return;
    for (PortIndex port = 0; port < topology_.ports(node); ++port) {
      const topology::Cable cable = topology_.cable(node, port);
      for (const auto& [block, speeds] : table.news_for(port)) {
        table.set_told(port, block, speeds);
        heard_[{cable.peer, cable.peer_port}][block] = speeds;
        if (is_core(cable.peer)) change(cable.peer).set_heard(cable.peer_port, block, speeds);
      }
    }
  }

  const Setup& setup_;
  const topology::Topology& topology_;
  const fabric::scheduled::Config& config_;
  const Wiring& wiring_;
  std::map<NodeId, ReachabilityTable> tables_;
  std::set<NodeId> changed_;
  HeardAtStart heard_;
};

}  // namespace

HeardAtStart converge_reachability(const Setup& setup, const fabric::scheduled::Config& config,
                                   const std::function<fabric::scheduled::ChipSpec(NodeId)>& wiring) {
  Convergence convergence(setup, config, wiring);
  for (const fabric::ResolvedFault& fault : setup.faults->faults()) {
    if (fault.spec.at > Time()) continue;
    for (const fabric::LinkKey link : fault.links) convergence.look_at(link);
  }
  return convergence.finish();
}

}  // namespace weft::sim
