#include "device/lab/setting_use.h"

#include <algorithm>
#include <array>

#include "sim/scenario/transport_traits.h"

namespace weft::lab {
namespace {

constexpr std::array kOfTheDevice{"transport.mtu", "transport.evs", "transport.nscc.base_rtt",
                                  "transport.nscc.max_window", "transport.nscc.target_delay"};
constexpr std::array kShapingTheFabric{"transport.kind", "transport.infiniband",
                                       "transport.adaptive_routing"};
// The beginnings of the keys that are about simulated hosts, their jobs and the length of a run.
constexpr std::array kOnlySimulated{"transport.",       "sampling.",         "operations.",
                                    "time_limit",       "fidelity",          "timeline_step",
                                    "slowdown",         "cluster.placement", "cluster.affinity",
                                    "cluster.occupied", "cluster.scale_up_"};

}  // namespace

SettingUse use_of(const Plan& plan, std::string_view key) {
  const auto begins = [&](const char* start) { return key.starts_with(start); };
  if (std::ranges::count(kOfTheDevice, key) != 0) return SettingUse::kByTheDevice;
  if (key == "transport.ip" && !plan.has_source_routes()) return SettingUse::kByTheDevice;
  // Outside port queues, the controller decides ECN's defaults.
  const bool sets_thresholds = key == "transport.congestion_control" &&
                               !sim::has_port_queues(plan.setup.scenario) &&
                               plan.setup.scenario.switching.ecn.enabled;
  if (sets_thresholds || std::ranges::count(kShapingTheFabric, key) != 0) return SettingUse::kAsInARun;
  return std::ranges::any_of(kOnlySimulated, begins) ? SettingUse::kIgnored : SettingUse::kAsInARun;
}

}  // namespace weft::lab
