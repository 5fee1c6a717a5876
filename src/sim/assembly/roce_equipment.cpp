// RoCE and InfiniBand NICs on switches with a shared buffer.
#include <fmt/core.h>

#include "core/text/quantity_text.h"
#include "network/fabric/packet/buffered_switch.h"
#include "sim/assembly/equipment.h"
#include "sim/assembly/roce_hosts.h"

namespace weft::sim {
namespace {

using fabric::FlowControl;
using fabric::SwitchingKind;

// How a switch divides its buffer.
class BufferPlanner {
 public:
  explicit BufferPlanner(const Setup& setup)
      : setup_(setup),
        topology_(*setup.topology),
        switching_(setup.scenario.switching),
        buffer_(*setup.scenario.fabric.switch_buffer),
        capacity_(setup.scenario.fabric.switch_capacity),
        largest_packet_(largest_roce_packet(setup.scenario)) {}

  fabric::BufferSpec plan(NodeId node) const {
    fabric::BufferSpec spec{switching_.flow_control, buffer_, switching_.alpha, largest_packet_};
    const Rate total = port_rates(node);
    for (PortIndex port = 0; port < topology_.ports(node); ++port) {
      const topology::Cable cable = topology_.cable(node, port);
      Bytes reserved;
      if (switching_.flow_control == FlowControl::kPfc)
        reserved = pfc_headroom(setup_, node, cable, largest_packet_);
      if (switching_.flow_control == FlowControl::kCredit) reserved = credit_share(cable.rate, total);
      spec.ports.push_back({cable.rate, reserved});
      spec.shared -= reserved;
    }
    return spec;
  }

  // For the port that sends over `cable`. A NIC takes what it is sent, and so is never out of credit.
  fabric::LinkGate gate(const topology::Cable& cable) const {
    if (switching_.flow_control != FlowControl::kCredit || topology_.is_nic(cable.peer)) return {};
    return fabric::LinkGate(
        fabric::initial_credit(credit_share(cable.rate, port_rates(cable.peer)), largest_packet_));
  }

  void check(NodeId node) const {
    if (topology_.ports(node) == 0) return;
    const fabric::BufferSpec spec = plan(node);
    const bool credits = switching_.flow_control == FlowControl::kCredit;
    const Bytes least = credits
                            ? std::ranges::min(spec.ports, {}, &fabric::BufferSpec::Port::reserved).reserved
                            : spec.shared.scaled(std::min(1.0, switching_.alpha));
    if (least >= largest_packet_ * 2) return;
    const std::string use =
        credits ? "the ports' credits"
        : switching_.flow_control == FlowControl::kPfc
            ? fmt::format("{} of PFC headroom and a queue", to_text(buffer_ - spec.shared))
            : "a queue";
    throw SettingError(
        {"fabric.switch_buffer", "switching.pfc.headroom", "fabric.link_delay", "switching.alpha"},
        fmt::format("the buffer of {} ({}) is too small for {}; raise fabric.switch_buffer",
                    topology_.name(node), to_text(buffer_), use));
  }

 private:
  // The ports that a chip has count, whether they are cabled or not.
  Rate port_rates(NodeId node) const {
    if (switching_.flow_control != FlowControl::kCredit) return capacity_;
    Rate sum;
    for (PortIndex port = 0; port < topology_.ports(node); ++port) sum += topology_.cable(node, port).rate;
    return std::max(sum, capacity_);
  }

  Bytes credit_share(Rate rate, Rate total) const { return buffer_.scaled(ratio(rate, total)); }

  const Setup& setup_;
  const topology::Topology& topology_;
  const fabric::SwitchingSettings& switching_;
  Bytes buffer_;
  Rate capacity_;
  Bytes largest_packet_;
};

class RoceEquipment final : public Equipment {
 public:
  explicit RoceEquipment(const Setup& setup) : setup_(setup), hosts_(setup), buffers_(setup) {}

  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, std::vector<Links> links,
                                        std::span<Goodput> goodput) const override {
    return hosts_.make(std::move(gpus), std::move(links), goodput,
                       [this](const topology::Cable& cable) { return nic_gate(cable); });
  }

  std::vector<PortAndHeader> headers(ConnectionId connection) const override {
    return RoceNic::headers(hosts_.shared(), connection);
  }

  std::optional<fabric::AnyRouter> fixed_router(NodeId node) const override {
    if (setup_.scenario.switching.kind == SwitchingKind::kDlb && hosts_.shared().adaptive)
      return std::nullopt;
    return fabric::EcmpRouter{setup_.topology->routes(node), hash_salt(setup_, node)};
  }

  fabric::LinkGate nic_gate(const topology::Cable& cable) const override { return buffers_.gate(cable); }

  std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const override {
    const topology::Topology& topology = *setup_.topology;
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    std::vector<fabric::BufferedSwitchSpec::Port> ports;
    std::vector<Rate> rates;
    for (PortIndex port = 0; port < links.size(); ++port) {
      const topology::Cable cable = topology.cable(node, port);
      ports.push_back({std::move(links[port]), buffers_.gate(cable), ecn_rule(setup_, cable),
                       is_leaf_uplink(topology, node, cable)});
      rates.push_back(cable.rate);
    }
    const std::uint64_t key = stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node));
    const fabric::RoutingSettings& routing = switching.routing;
    const bool picks = switching.kind == SwitchingKind::kDlb && !rates.empty();
    return fabric::make_buffered_switch(
        {std::move(ports), buffers_.plan(node),
         fabric::DynamicRoutes(topology, *setup_.faults, node,
                               {*routing.local_repair, routing.convergence, routing.silent_convergence}),
         fabric::Balancer(picks ? fabric::make_picker(switching.dlb, rates, ~key) : nullptr, switching.dlb,
                          hash_salt(setup_, node)),
         switching.pfc.watchdog ? switching.pfc.watchdog_time : Time::never(), key});
  }

 private:
  const Setup& setup_;
  RoceHosts hosts_;
  BufferPlanner buffers_;
};

}  // namespace

void derive_roce_defaults(Setup& setup) {
  fabric::SwitchingSettings& switching = setup.scenario.switching;
  if (switching.kind == SwitchingKind::kSrv6 || switching.kind == SwitchingKind::kStructured) {
    throw SettingError({"switching.kind", "transport.kind"},
                       "a RoCE NIC writes no path into its packets; set switching.kind to ecmp or dlb");
  }
  if (switching.trimming.value_or(false)) {
    throw SettingError({"switching.trimming", "transport.kind"},
                       "a RoCE NIC does not understand trimmed packets; set switching.trimming = false");
  }
  switching.trimming = false;
  derive_roce_transport(setup);
  // DLB's hardware sees the link go. With ECMP, software must take the port out of its groups.
  fill(switching.routing.local_repair, switching.kind == SwitchingKind::kDlb ? Time::us(10) : Time::ms(10));
  const BufferPlanner buffers(setup);
  for (std::uint32_t node = setup.topology->gpus(); node < setup.topology->nodes(); ++node)
    buffers.check(NodeId{node});
}

std::unique_ptr<Equipment> make_roce_equipment(const Setup& setup) {
  return std::make_unique<RoceEquipment>(setup);
}

}  // namespace weft::sim
