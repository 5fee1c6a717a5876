#include "sim/assembly/switching/buffer_planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/text/quantity_text.h"
#include "sim/assembly/switching/port_rules.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

using fabric::FlowControl;

// Credits for fewer packets than this would leave a link idle while they come back.
constexpr std::int64_t kLeastCreditPackets = 4;

// How a switch divides its buffer into its ports' credits: by rate, and the ports that its chip has count
// whether they are cabled or not. Where that would starve a slow port, each first gets a few packets.
// A port's classes get equal parts.
class CreditShares {
 public:
  CreditShares(const Setup& setup, NodeId node)
      : by_rate_(*setup.scenario.fabric.switch_buffer), classes_(std::ssize(setup.scenario.classes)) {
    const PortIndex ports = setup.topology->ports(node);
    Rate slowest = *setup.scenario.fabric.switch_capacity;
    for (PortIndex port = 0; port < ports; ++port) {
      const Rate rate = setup.topology->cable(node, port).rate;
      total_ += rate;
      slowest = std::min(slowest, rate);
    }
    total_ = std::max(total_, *setup.scenario.fabric.switch_capacity);
    const Bytes least = setup.largest_packet * kLeastCreditPackets;
    if (of(slowest) >= least || ports == 0) return;
    for_each_ = std::min(least * classes_, by_rate_ / ports);
    by_rate_ -= for_each_ * ports;
  }

  Bytes of(Rate rate) const { return (for_each_ + by_rate_.scaled(ratio(rate, total_))) / classes_; }

 private:
  Bytes for_each_;
  Bytes by_rate_;
  std::int64_t classes_;
  Rate total_;
};

}  // namespace

fabric::BufferSpec plan_buffer(const Setup& setup, NodeId node) {
  const Scenario& scenario = setup.scenario;
  fabric::BufferSpec spec{*scenario.fabric.switch_buffer, scenario.switching.alpha, setup.largest_packet};
  std::optional<CreditShares> credits;
  if (scenario.switching.flow_control == FlowControl::kCredit) credits.emplace(setup, node);
  for (const topology::Cable& cable : setup.topology->cables(node)) {
    fabric::BufferSpec::Port& port = spec.ports.emplace_back(fabric::BufferSpec::Port{cable.rate});
    for (std::size_t index = 0; index < scenario.classes.size(); ++index) {
      const auto id = static_cast<ClassId>(index);
      fabric::BufferSpec::Class& own = port.classes.at(index);
      own.flow_control = flow_control_of(scenario, id);
      if (own.flow_control == FlowControl::kPfc)
        own.reserved = pfc_headroom(setup, node, cable, id, setup.largest_packet);
      if (own.flow_control == FlowControl::kCredit) own.reserved = credits->of(cable.rate);
      spec.shared -= own.reserved;
    }
  }
  spec.classes = static_cast<std::uint32_t>(scenario.classes.size());
  return spec;
}

void check_buffer_plan(const Setup& setup, NodeId node) {
  const fabric::BufferSpec spec = plan_buffer(setup, node);
  const Bytes buffer = *setup.scenario.fabric.switch_buffer;
  const auto refuse = [&](const std::string& use) {
    throw SettingError(
        {"fabric.switch_buffer", "switching.pfc.headroom", "fabric.link_delay", "switching.alpha",
         "switching.link_retry"},
        fmt::format("the buffer of {} ({}) is too small for {}; raise fabric.switch_buffer{}",
                    setup.topology->name(node), to_text(buffer), use, advice_on_headroom(setup.scenario)));
  };
  const bool has_credits = setup.scenario.switching.flow_control == FlowControl::kCredit;
  for (const fabric::BufferSpec::Port& port : spec.ports) {
    for (const fabric::BufferSpec::Class& own : std::span(port.classes).first(spec.classes)) {
      const bool is_credited = own.flow_control == FlowControl::kCredit;
      if ((is_credited ? own.reserved : spec.shared.scaled(std::min(1.0, spec.alpha))) >=
          setup.largest_packet * 2)
        continue;
      if (is_credited) refuse("the ports' credits");
      if (has_credits || spec.shared == buffer) refuse("a queue");
      refuse(fmt::format("{} of PFC headroom and a queue", to_text(buffer - spec.shared)));
    }
  }
}

std::vector<fabric::ClassSpec> port_classes(const Setup& setup, const topology::Cable& cable) {
  const Scenario& scenario = setup.scenario;
  // A NIC takes what it is sent, so a port that faces one is never out of credit.
  const bool has_credits =
      scenario.switching.flow_control == FlowControl::kCredit && !setup.topology->is_nic(cable.peer);
  std::vector<fabric::ClassSpec> classes;
  if (!has_credits && scenario.classes.size() == 1) return classes;
  for (const fabric::TrafficClass& each : scenario.classes) {
    classes.push_back({each.share()});
    if (!has_credits || each.flow_control(scenario.switching) != FlowControl::kCredit) continue;
    classes.back().credit =
        fabric::initial_credit(CreditShares(setup, cable.peer).of(cable.rate), setup.largest_packet);
  }
  return classes;
}

}  // namespace weft::sim
