// Switches that forward each packet as it comes: by SRv6, a structured EV, ECMP or DLB, with any flow
// control.
#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "network/fabric/packet/buffered_switch.h"
#include "network/fabric/packet/lossy_switch.h"
#include "sim/assembly/switching/buffer_planner.h"
#include "sim/assembly/switching/port_rules.h"
#include "sim/assembly/switching/sharp_routes.h"
#include "sim/assembly/switching/switching.h"
#include "sim/host/mrc/addressing.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

using fabric::SwitchingKind;

// Such a switch needs no order of time among its ports, which makes it cheaper to simulate.
bool has_independent_ports(const Scenario& scenario) {
  return has_only_port_queues(scenario) && !runs_routing_protocol(scenario);
}

void derive_port_queues(Setup& setup) {
  fabric::SwitchingSettings& switching = setup.scenario.switching;
  // On very long links a BDP is more than a shared buffer lets one queue have.
  const Bytes most = std::min(setup.scenario.fabric.switch_buffer->scaled(switching.alpha), Bytes::mib(256));
  const Bytes unit = queue_unit(setup);
  const auto limited = [&](Bytes size) { return std::max(setup.largest_packet, std::min(size, most)); };
  fill(switching.data_queue, limited(*switching.trimming ? unit : unit * 5));
  fill(switching.last_hop_queue, switching.data_queue->scaled(*switching.trimming ? 1.5 : 1.0));
  fill(switching.priority_queue, limited(unit * 4));
}

void derive_packet_switching(Setup& setup) {
  Scenario& scenario = setup.scenario;
  if (has_port_queues(scenario)) derive_port_queues(setup);
  derive_ecn(setup);
  if (runs_routing_protocol(scenario)) {
    // DLB's hardware sees the link go. With ECMP, software must take the port out of its groups.
    fill(scenario.switching.routing.local_repair,
         scenario.switching.kind == SwitchingKind::kDlb ? Time::us(10) : Time::ms(10));
  }
  if (has_independent_ports(scenario)) return;
  for (std::uint32_t node = setup.topology->gpus(); node < setup.topology->nodes(); ++node)
    check_buffer_plan(setup, NodeId{node});
}

class PacketSwitching final : public Switching {
 public:
  explicit PacketSwitching(const Setup& setup)
      : setup_(setup),
        topology_(*setup.topology),
        settings_(setup.scenario.switching),
        addressing_(setup.scenario, topology_),
        aggregation_(route_sharp_trees(setup)),
        classes_(fabric::shares_of(setup.scenario.classes)),
        writes_telemetry_(
            controller_defaults(setup.scenario, setup.scenario.cluster.nic_rate).needs_telemetry) {}

  std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const override {
    std::vector<fabric::QueuedPortSpec> ports = port_specs(node, std::move(links));
    if (has_independent_ports(setup_.scenario))
      return fabric::make_lossy_switch({std::move(ports), *fixed_router(node)});
    fabric::Balancer balancer(picker(node, ports), settings_.dlb, hash_salt(setup_, node));
    auto telemetry = writes_telemetry_ ? std::make_unique<fabric::TelemetryWriter>(ports, classes_) : nullptr;
    return fabric::make_buffered_switch({std::move(ports), plan_buffer(setup_, node), routes(node),
                                         std::move(balancer),
                                         settings_.pfc.watchdog ? settings_.pfc.watchdog_time : Time::never(),
                                         aggregation_node(node), std::move(telemetry)});
  }

  std::optional<fabric::AnyRouter> fixed_router(NodeId node) const override {
    if (settings_.kind == SwitchingKind::kDlb && *setup_.scenario.transport.adaptive_routing)
      return std::nullopt;
    if (const auto& srv6 = addressing_.srv6()) return fabric::Srv6Router{srv6->table(node)};
    if (const auto& structured = addressing_.structured()) {
      const std::uint32_t tier = topology_.level(node) - 1;
      return fabric::StructuredRouter{topology_.routes(node), structured->field(tier),
                                      structured->field(tier == 0 ? 0 : tier - 1)};
    }
    return fabric::EcmpRouter{topology_.routes(node), hash_salt(setup_, node)};
  }

  std::vector<fabric::PortSpec> nic_ports(GpuId gpu, Links links) const override {
    std::vector<fabric::PortSpec> ports;
    ports.reserve(links.size());
    const std::vector<topology::Cable> cables = topology_.cables(node_of(gpu));
    for (PortIndex port = 0; port < links.size(); ++port)
      ports.push_back({std::move(links[port]), port_classes(setup_, cables[port])});
    return ports;
  }

 private:
  std::uint64_t random_key(NodeId node) const {
    return stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node));
  }

  std::vector<fabric::QueuedPortSpec> port_specs(NodeId node, Links links) const {
    const std::vector<topology::Cable> cables = topology_.cables(node);
    std::vector<fabric::QueuedPortSpec> ports;
    ports.reserve(links.size());
    for (PortIndex port = 0; port < links.size(); ++port) {
      const topology::Cable& cable = cables[port];
      const bool faces_nic = topology_.is_nic(cable.peer);
      const bool is_like_last =
          port > 0 && ports.back().rules->faces_nic == faces_nic && cables[port - 1].rate == cable.rate;
      ports.push_back({.port = {std::move(links[port]), port_classes(setup_, cable)},
                       .rules = is_like_last ? ports.back().rules : &rules_for(node, cable),
                       .number = static_cast<std::uint16_t>(port)});
    }
    return ports;
  }

  const fabric::QueueRules& rules_for(NodeId node, const topology::Cable& cable) const {
    const bool faces_nic = topology_.is_nic(cable.peer);
    fabric::QueueRules rules{.random_key = random_key(node),
                             .trimmed_wire_bytes = static_cast<std::uint16_t>(setup_.trimmed_packet.count()),
                             .faces_nic = faces_nic,
                             .leaf_uplink = !faces_nic && topology_.level(node) == 1};
    for (std::size_t index = 0; index < classes_.size(); ++index) {
      const auto id = static_cast<ClassId>(index);
      fabric::QueueLimits& limits = rules.queues.at(index);
      limits.ecn = ecn_rule(setup_, cable, id);
      if (!has_port_queues(setup_.scenario, id)) continue;
      limits.data =
          queue_bytes(faces_nic ? *settings_.last_hop_queue : *settings_.data_queue, cable.rate, topology_);
      limits.trimmed = queue_bytes(*settings_.priority_queue, cable.rate, topology_);
      rules.longest_control_wait = cable.rate.time_for(Bytes(limits.trimmed));
    }
    const std::scoped_lock lock(rules_mutex_);
    return rules_.emplace_back(rules);
  }

  std::variant<fabric::DynamicRoutes, fabric::AnyRouter> routes(NodeId node) const {
    if (!runs_routing_protocol(setup_.scenario)) return *fixed_router(node);
    const fabric::RoutingSettings& routing = settings_.routing;
    return fabric::DynamicRoutes(topology_, *setup_.faults, node,
                                 {*routing.local_repair, routing.convergence, routing.silent_convergence});
  }

  std::unique_ptr<fabric::AggregationNode> aggregation_node(NodeId node) const {
    const auto spec = aggregation_.find(node);
    return spec == aggregation_.end() ? nullptr : std::make_unique<fabric::AggregationNode>(spec->second);
  }

  // Null without DLB.
  std::unique_ptr<fabric::PortPicker> picker(NodeId node,
                                             std::span<const fabric::QueuedPortSpec> ports) const {
    if (settings_.kind != SwitchingKind::kDlb || ports.empty()) return nullptr;
    std::vector<Rate> rates;
    rates.reserve(ports.size());
    for (const fabric::QueuedPortSpec& each : ports) rates.push_back(each.port.link.rate);
    return fabric::make_picker(settings_.dlb, rates, ~random_key(node));
  }

  const Setup& setup_;
  const topology::Topology& topology_;
  const fabric::SwitchingSettings& settings_;
  Addressing addressing_;
  std::map<NodeId, fabric::AggregationSpec> aggregation_;
  std::vector<ClassShare> classes_;
  bool writes_telemetry_;
  // Of the switches that have been made, which several threads do at once.
  mutable std::deque<fabric::QueueRules> rules_;
  mutable std::mutex rules_mutex_;
};

std::unique_ptr<Switching> make_packet_switching(const Setup& setup) {
  return std::make_unique<PacketSwitching>(setup);
}

}  // namespace

const SwitchingType kPacketSwitching{derive_packet_switching, make_packet_switching};

}  // namespace weft::sim
