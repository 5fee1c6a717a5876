#include "sim/assembly/switching/buffer_planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "sim/assembly/switching/port_rules.h"

namespace weft::sim {
namespace {

using fabric::FlowControl;

// The ports that a chip has count, whether they are cabled or not.
Rate port_rates(const Setup& setup, NodeId node) {
  Rate sum;
  for (PortIndex port = 0; port < setup.topology->ports(node); ++port)
    sum += setup.topology->cable(node, port).rate;
  return std::max(sum, setup.scenario.fabric.switch_capacity);
}

Bytes credit_share(const Setup& setup, Rate rate, Rate total) {
  return setup.scenario.fabric.switch_buffer->scaled(ratio(rate, total));
}

}  // namespace

fabric::BufferSpec plan_buffer(const Setup& setup, NodeId node) {
  const fabric::SwitchingSettings& switching = setup.scenario.switching;
  fabric::BufferSpec spec{switching.flow_control, *setup.scenario.fabric.switch_buffer, switching.alpha,
                          setup.largest_packet};
  const bool credits = switching.flow_control == FlowControl::kCredit;
  const Rate total = credits ? port_rates(setup, node) : Rate();
  for (PortIndex port = 0; port < setup.topology->ports(node); ++port) {
    const topology::Cable cable = setup.topology->cable(node, port);
    Bytes reserved;
    if (switching.flow_control == FlowControl::kPfc)
      reserved = pfc_headroom(setup, node, cable, setup.largest_packet);
    if (credits) reserved = credit_share(setup, cable.rate, total);
    spec.ports.push_back({cable.rate, reserved});
    spec.shared -= reserved;
  }
  return spec;
}

void check_buffer_plan(const Setup& setup, NodeId node) {
  if (setup.topology->ports(node) == 0) return;
  const fabric::BufferSpec spec = plan_buffer(setup, node);
  const bool credits = spec.flow_control == FlowControl::kCredit;
  const Bytes least = credits ? std::ranges::min(spec.ports, {}, &fabric::BufferSpec::Port::reserved).reserved
                              : spec.shared.scaled(std::min(1.0, spec.alpha));
  if (least >= setup.largest_packet * 2) return;
  const Bytes buffer = *setup.scenario.fabric.switch_buffer;
  std::string use = credits ? "the ports' credits" : "a queue";
  if (spec.flow_control == FlowControl::kPfc)
    use = fmt::format("{} of PFC headroom and a queue", to_text(buffer - spec.shared));
  throw SettingError(
      {"fabric.switch_buffer", "switching.pfc.headroom", "fabric.link_delay", "switching.alpha"},
      fmt::format("the buffer of {} ({}) is too small for {}; raise fabric.switch_buffer",
                  setup.topology->name(node), to_text(buffer), use));
}

std::vector<fabric::ClassSpec> port_classes(const Setup& setup, const topology::Cable& cable) {
  // A NIC takes what it is sent, so a port that faces one is never out of credit.
  if (setup.scenario.switching.flow_control != FlowControl::kCredit || setup.topology->is_nic(cable.peer))
    return {};
  const Bytes share = credit_share(setup, cable.rate, port_rates(setup, cable.peer));
  return {{.credit = fabric::initial_credit(share, setup.largest_packet)}};
}

}  // namespace weft::sim
