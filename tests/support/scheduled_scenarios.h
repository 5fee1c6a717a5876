// The designs of the scheduled fabrics, with 16 NICs of 800 Gb/s on a leaf.
#pragma once

#include <array>
#include <ostream>

#include "support/roce_scenarios.h"

namespace weft::test {

inline sim::Scenario ddc(std::uint32_t gpus) {
  sim::Scenario scenario = without_congestion_control(roce(gpus));
  scenario.switching.kind = fabric::SwitchingKind::kCell;
  scenario.fabric.speed_up = 1.1111;
  return scenario;
}

inline sim::Scenario gse(std::uint32_t gpus) {
  sim::Scenario scenario = without_congestion_control(roce(gpus));
  scenario.switching.kind = fabric::SwitchingKind::kContainer;
  return scenario;
}

inline sim::Scenario gse_e2e(std::uint32_t gpus) {
  sim::Scenario scenario = gse(gpus);
  scenario.switching.container.in_nic = true;
  return scenario;
}

struct ScheduledDesign {
  const char* name;
  sim::Scenario (*make)(std::uint32_t gpus);
};

inline void PrintTo(const ScheduledDesign& design, std::ostream* out) { *out << design.name; }

inline constexpr auto kScheduledDesigns =
    std::to_array<ScheduledDesign>({{"ddc", ddc}, {"gse", gse}, {"gse_e2e", gse_e2e}});

// The payload of a RoCE flow that has an 800 Gb/s link to itself.
inline constexpr double kRoceGbps = 800 * 4096.0 / (4096 + 82);

// One job, in which `senders` GPUs send to GPU 0. They are the even ones from 16 on.
inline void add_incast_from_afar(sim::Scenario& scenario, std::uint32_t senders, Bytes size) {
  std::vector<workload::Flow> flows;
  flows.reserve(senders);
  for (std::uint32_t sender = 0; sender < senders; ++sender) flows.push_back(flow(16 + 2 * sender, 0, size));
  add_flows(scenario, std::move(flows));
}

inline void expect_lossless_and_in_order(const sim::Result& result) {
  EXPECT_GT(result.counters.fabric_bytes, 0);
  EXPECT_EQ(result.counters.drops, 0);
  EXPECT_EQ(result.counters.out_of_order, 0);
  EXPECT_EQ(result.counters.retransmits, 0);
  EXPECT_EQ(result.scheduling.value().gaps_given_up, 0);
}

}  // namespace weft::test
