#include "sim/assembly/equipment.h"

#include <fmt/core.h>

#include "core/error.h"
#include "sim/assembly/switch_chips.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

const TransportType& transport_type(const Scenario& scenario) {
  return scenario.transport.kind == TransportKind::kMrc ? kMrcTransport : kRoceTransport;
}

const SwitchingType& switching_type(const Scenario& scenario) {
  return fabric::is_scheduled(scenario.switching.kind) ? kScheduledSwitching : kPacketSwitching;
}

// The two things that a switch can ask of a NIC and that not every NIC does.
void check_combination(const Scenario& scenario) {
  const TransportTraits traits = traits_of(scenario.transport.kind);
  if (fabric::is_source_routed(scenario.switching.kind) && !traits.chooses_paths) {
    throw SettingError(
        {"switching.kind", "transport.kind"},
        fmt::format("a {} NIC writes no path into its packets; set switching.kind to ecmp or dlb",
                    traits.name));
  }
  if (scenario.switching.trimming.value_or(false) && !traits.handles_trims) {
    throw SettingError(
        {"switching.trimming", "transport.kind"},
        fmt::format("a {} NIC does not understand trimmed packets; set switching.trimming = false",
                    traits.name));
  }
}

// What a controller asks of the NICs and the switches.
void check_controller(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  const congestion::Config controller = controller_defaults(scenario, scenario.cluster.nic_rate);
  const auto require = [](bool holds, const char* key, std::string_view reason) {
    if (!holds) throw SettingError({"transport.congestion_control", key, "design"}, std::string(reason));
  };
  const bool sprays = traits_of(scenario.transport.kind).chooses_paths;
  require(sprays || !controller.needs_credits, "transport.kind",
          "a RoCE NIC grants no credits; use the design uet or mrc");
  if (!controller.needs_telemetry) return;
  const fabric::SwitchingKind kind = scenario.switching.kind;
  const bool keeps_path =
      kind == fabric::SwitchingKind::kEcmp ||
      (kind == fabric::SwitchingKind::kDlb && !scenario.transport.adaptive_routing.value_or(true));
  require(!sprays && keeps_path && !scenario.transport.infiniband, "switching.kind",
          "in-band telemetry is of one path through Ethernet switches, so it needs RoCE over ECMP, as in the "
          "design hpcc");
  require(setup.topology->longest_path().size() - 1 <= PathTelemetry::kMostHops, "fabric.tiers",
          "in-band telemetry has room for 5 switches, and this fabric has longer paths");
}

}  // namespace

void derive_defaults(Setup& setup) {
  Scenario& scenario = setup.scenario;
  check_combination(scenario);
  check_controller(setup);
  // Random draws from few EVs would load the paths unevenly.
  fill(scenario.transport.evs, scenario.transport.has_ev_set() ? kUsualEvs : kMaxEvs);
  fill(scenario.fabric.switch_capacity, switch_capacities(scenario).front());
  // With flow control a queue is never full, so nothing is trimmed.
  scenario.switching.trimming = has_port_queues(scenario) && scenario.switching.trimming.value_or(true);
  if (scenario.switching.kind == fabric::SwitchingKind::kDlb) fill(scenario.transport.adaptive_routing, true);

  transport_type(scenario).derive_packets(setup);
  fill(scenario.fabric.switch_buffer, usual_switch_buffer(setup));
  switching_type(scenario).derive(setup);
  derive_controller_settings(setup);
}

void derive_timers(Setup& setup) { transport_type(setup.scenario).derive_timers(setup); }

Equipment make_equipment(const Setup& setup) {
  return {transport_type(setup.scenario).make(setup), switching_type(setup.scenario).make(setup)};
}

}  // namespace weft::sim
