#include "network/fabric/faults/fault_targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "network/topology/clos.h"

namespace weft::fabric {
namespace {

using topology::Topology;

// "h3 - p0.t0.0", with the member's number where links are parallel.
std::string link_name(const Topology& topology, LinkKey link) {
  const NodeId peer = topology.cable(link.node, link.port).peer;
  std::string name = fmt::format("{} - {}", topology.name(link.node), topology.name(peer));
  const std::vector<PortIndex> parallel = topology.ports_between(link.node, peer);
  if (parallel.size() == 1) return name;
  return fmt::format("{} (member {})", name, std::ranges::find(parallel, link.port) - parallel.begin());
}

class Resolver {
 public:
  Resolver(const FaultSpec& spec, const Topology& topology, Random random)
      : topology_(topology), random_(random), fault_{spec, {}, {}} {}

  ResolvedFault resolve() {
    std::visit([this](const auto& target) { add(target); }, fault_.spec.target);
    std::ranges::sort(fault_.links);
    if (fault_.elements.empty()) {
      for (const LinkKey link : fault_.links) fault_.elements.push_back(link_name(topology_, link));
    }
    return std::move(fault_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(fault_.spec.where, cause); }

  std::vector<NodeId> nodes_named(const std::string& name) const {
    if (std::vector<NodeId> nodes = topology_.find_all(name); !nodes.empty()) return nodes;
    refuse(fmt::format("this fabric has no \"{}\": its NICs are {} to {} and its switches {} to {}{}", name,
                       topology_.name(NodeId{0}), topology_.name(NodeId{topology_.gpus() - 1}),
                       topology_.name(NodeId{topology_.gpus()}),
                       topology_.name(NodeId{topology_.nodes() - 1}),
                       topology_.as_clos() != nullptr || !topology_.server_names().empty()
                           ? ""
                           : "; NVSwitches carry no packets, and take no faults"));
  }

  void add_link(NodeId node, PortIndex port) { fault_.links.push_back(link_key(topology_, node, port)); }

  void add_all_links(NodeId node) {
    for (PortIndex port = 0; port < topology_.ports(node); ++port) add_link(node, port);
    fault_.elements.push_back(topology_.name(node));
  }

  // Calls take(node, port, peer) once for each link, and adds those for which it is true.
  template <class Take>
  void add_links_where(Take take) {
    for (std::uint32_t number = 0; number < topology_.nodes(); ++number) {
      const NodeId node{number};
      for (PortIndex port = 0, ports = topology_.ports(node); port < ports; ++port) {
        const NodeId peer = topology_.cable(node, port).peer;
        if (node < peer && take(node, port, peer)) fault_.links.push_back({node, port});
      }
    }
  }

  void add(const NamedLink& target) {
    const std::vector<NodeId> ones = nodes_named(target.one_end);
    std::vector<std::pair<NodeId, PortIndex>> ports;
    for (const NodeId other : nodes_named(target.other_end)) {
      for (const NodeId node : ones) {
        for (const PortIndex port : topology_.ports_between(node, other)) ports.emplace_back(node, port);
      }
    }
    if (ports.empty()) refuse(fmt::format("no link joins {} and {}", target.one_end, target.other_end));
    if (!target.member) {
      for (const auto& [node, port] : ports) add_link(node, port);
    } else if (*target.member < ports.size()) {
      add_link(ports[*target.member].first, ports[*target.member].second);
    } else {
      refuse(fmt::format("the links between {} and {} are members 0 to {}", target.one_end, target.other_end,
                         ports.size() - 1));
    }
  }

  void add(const NamedSwitch& target) {
    const NodeId node = nodes_named(target.name).front();
    if (topology_.is_nic(node)) refuse(fmt::format("{} is a NIC, not a switch", target.name));
    add_all_links(node);
  }

  void add(const WholePlane& target) {
    if (target.plane >= topology_.planes()) {
      refuse(fmt::format("there is no plane {}: the fabric has planes 0 to {}", target.plane,
                         topology_.planes() - 1));
    }
    add_links_where([&](NodeId node, PortIndex port, NodeId peer) {
      if (topology_.is_nic(node)) return port == target.plane;
      return topology_.plane_of(node) == target.plane && topology_.plane_of(peer) == target.plane;
    });
    fault_.elements.push_back(fmt::format("plane {}", target.plane));
  }

  void check_range(GpuId gpu) const {
    if (index_of(gpu) < topology_.compute_gpus()) return;
    refuse(fmt::format("GPU {} is out of range: the cluster has GPUs 0 to {}", index_of(gpu),
                       topology_.compute_gpus() - 1));
  }

  void add(const NamedGpu& target) {
    check_range(target.gpu);
    fault_.elements.push_back(fmt::format("GPU {}", index_of(target.gpu)));
  }

  void add(const ElementOfGpu& target) {
    using Element = ElementOfGpu::Element;
    check_range(target.gpu);
    const NodeId nic = node_of(target.gpu);
    if (target.element == Element::kNicLink) return add_link(nic, target.nic_port);
    if (target.element == Element::kModule) return add_all_links(nic);
    const NodeId leaf = topology_.cable(nic, target.nic_port).peer;
    if (target.element == Element::kLeaf) return add_all_links(leaf);
    const PortIndex uplink = target.uplink ? *target.uplink : first_uplink(leaf);
    if (target.element == Element::kUplink) return add_link(leaf, uplink);
    add_all_links(topology_.cable(leaf, uplink).peer);
  }

  // Where no link leads upwards, as in a torus, one to another leaf does.
  PortIndex first_uplink(NodeId leaf) const {
    for (const std::uint32_t level : {2U, 1U}) {
      for (PortIndex port = 0; port < topology_.ports(leaf); ++port) {
        if (topology_.level(topology_.cable(leaf, port).peer) == level) return port;
      }
    }
    refuse(fmt::format("{} has no uplinks{}{}", topology_.name(leaf),
                       topology_.as_clos() != nullptr ? ", as the whole cluster is under it" : "",
                       way_to_spines()));
  }

  const char* way_to_spines() const {
    return topology_.as_clos() != nullptr ? "; set fabric.leaf_down to get spines" : " in the topology file";
  }

  void add(const LinkClass& target) {
    using Which = LinkClass::Which;
    add_links_where([&](NodeId node, PortIndex, NodeId) {
      return target.which == Which::kAll || topology_.is_nic(node) == (target.which == Which::kHost);
    });
    const std::size_t all = fault_.links.size();
    if (all == 0) refuse(fmt::format("this fabric is one tier and has no fabric links{}", way_to_spines()));
    std::size_t wanted = target.count.value_or(all);
    if (target.fraction) {
      // A share too small for one link would be no fault at all, and nobody would be told.
      const double share = *target.fraction * static_cast<double>(all);
      wanted = share > 0 ? static_cast<std::size_t>(std::max(1.0, std::round(share))) : 0;
    }
    if (wanted > all) refuse(fmt::format("the fault asks for {} links, but the class has {}", wanted, all));
    if (wanted == all) {
      const char* which = target.which == Which::kHost     ? "host "
                          : target.which == Which::kFabric ? "fabric "
                                                           : "";
      fault_.elements.push_back(fmt::format("all {}links", which));
      return;
    }
    random_.shuffle(fault_.links);
    fault_.links.resize(wanted);
  }

  void add(const NumberedUplink& target) {
    const topology::Clos* clos = topology_.as_clos();
    if (clos == nullptr)
      refuse("a link list does not number its uplinks: use a [[fault]] that names the link");
    const auto node = clos->switch_at(0, target.tier, target.switch_index);
    if (!node || target.uplink >= clos->up_ports(target.tier)) {
      refuse(fmt::format("this fabric has no uplink {} of switch {} in tier {}", target.uplink,
                         target.switch_index, target.tier));
    }
    add_link(*node, clos->ports(*node) - clos->up_ports(target.tier) + target.uplink);
  }

  void add(const ListedLinks& target) {
    for (const auto& [node, port] : target.ends) add_link(node, port);
  }

  const Topology& topology_;
  Random random_;
  ResolvedFault fault_;
};

}  // namespace

ResolvedFault resolve_fault(const FaultSpec& spec, const Topology& topology, Random random) {
  return Resolver(spec, topology, random).resolve();
}

}  // namespace weft::fabric
