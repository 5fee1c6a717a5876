// The RoCE designs, and small fabrics of any shape to run them on.
#pragma once

#include <functional>
#include <string>

#include "sim/assembly/prepare.h"
#include "support/scenarios.h"

namespace weft::test {

// As the design `roce`, with 16 NICs of 800 Gb/s on a leaf.
inline sim::Scenario roce(std::uint32_t gpus) {
  sim::Scenario scenario;
  scenario.cluster.gpus = gpus;
  scenario.fabric.leaf_down = 16;
  scenario.transport.kind = sim::TransportKind::kRoce;
  scenario.switching.kind = fabric::SwitchingKind::kEcmp;
  scenario.switching.flow_control = fabric::FlowControl::kPfc;
  return scenario;
}

inline sim::Scenario without_congestion_control(sim::Scenario scenario) {
  scenario.transport.congestion_control = congestion::kNone;
  scenario.switching.ecn.enabled = false;
  return scenario;
}

inline sim::Scenario with_dlb(sim::Scenario scenario) {
  scenario.switching.kind = fabric::SwitchingKind::kDlb;
  scenario.transport.out_of_order = true;
  return scenario;
}

inline sim::Scenario with_qps(sim::Scenario scenario, std::uint32_t qps) {
  scenario.transport.qps = qps;
  return scenario;
}

inline sim::Scenario as_infiniband(sim::Scenario scenario) {
  scenario.switching.flow_control = fabric::FlowControl::kCredit;
  scenario.transport.infiniband = true;
  return with_dlb(without_congestion_control(std::move(scenario)));
}

// The setting at which a scenario is refused after a change, or "accepted".
inline std::string blamed_setting(sim::Scenario scenario, const std::function<void(sim::Scenario&)>& change) {
  change(scenario);
  try {
    sim::prepare(scenario);
  } catch (const SettingError& error) {
    return error.keys().front();
  }
  return "accepted";
}

}  // namespace weft::test
