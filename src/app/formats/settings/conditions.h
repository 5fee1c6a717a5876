// The conditions that the settings of more than one section have.
#pragma once

#include "app/formats/settings/settings.h"
#include "sim/scenario/scenario.h"
#include "sim/scenario/transport_traits.h"

namespace weft::formats {

inline constexpr Condition kWithMrc{"with transport.kind = \"mrc\"", [](const sim::Scenario& scenario) {
                                      return scenario.transport.kind == sim::TransportKind::kMrc;
                                    }};
inline constexpr Condition kWithRoce{"with transport.kind = \"roce\"", [](const sim::Scenario& scenario) {
                                       return scenario.transport.kind == sim::TransportKind::kRoce;
                                     }};
inline constexpr Condition kWithDlb{"with switching.kind = \"dlb\"", [](const sim::Scenario& scenario) {
                                      return scenario.switching.kind == fabric::SwitchingKind::kDlb;
                                    }};
inline constexpr Condition kWithPfc{"with switching.flow_control = \"pfc\", or a lossless class",
                                    [](const sim::Scenario& scenario) {
                                      return sim::has_flow_control(scenario) &&
                                             scenario.switching.flow_control != fabric::FlowControl::kCredit;
                                    }};
inline constexpr Condition kWithEcn{"with switching.ecn.enabled = true", [](const sim::Scenario& scenario) {
                                      return scenario.switching.ecn.enabled;
                                    }};

}  // namespace weft::formats
