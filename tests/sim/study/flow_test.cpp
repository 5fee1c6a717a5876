// Runs at flow fidelity against runs of every packet.
#include <gtest/gtest.h>

#include <set>
#include "sim/study/sampled_scenarios.h"

namespace weft::study {
namespace {

using workload::CollectiveKind;

Time time_at(sim::Fidelity fidelity, sim::Scenario scenario) {
  scenario.fidelity = fidelity;
  const sim::Result result = test::answer_of(scenario).result;
  EXPECT_EQ(result.counters.data_packets == 0, fidelity == sim::Fidelity::kFlow);
  return result.jobs[0].time.value();
}

double flow_over_packets(const sim::Scenario& scenario) {
  return ratio(time_at(sim::Fidelity::kFlow, scenario), time_at(sim::Fidelity::kPacket, scenario));
}

TEST(FlowSlow, CollectivesOfSmallAndLargeSizesAreInsideTheirEstimateNineTimesInTen) {
  int outside = 0;
  for (const auto kind : {CollectiveKind::kAllReduce, CollectiveKind::kAllGather, CollectiveKind::kAllToAll,
                          CollectiveKind::kBroadcast, CollectiveKind::kSendReceive}) {
    for (const Bytes size : {Bytes::kib(4), Bytes::mib(32)}) {
      sim::Scenario scenario = test::repeated(test::small_mrc(16), kind, size, 1);
      scenario.cluster.gpus_per_server = 2;
      scenario.fidelity = sim::Fidelity::kFlow;
      const double estimate = test::answer_of(scenario).sampling.value().jobs[0].error.value();
      EXPECT_LT(estimate, kErrorThatNeedsPackets);
      const double error = std::abs(1 / flow_over_packets(scenario) - 1);
      EXPECT_LT(error, 0.15) << name_of(kind) << ' ' << size.count();
      if (error > estimate) ++outside;
    }
  }
  EXPECT_LE(outside, 1);
}

// Every GPU sends to another leaf.
sim::Scenario across_leaves(sim::Scenario scenario) {
  scenario.cluster.gpus = 16;
  scenario.fabric.leaf_down = 4;
  scenario.library.kind = workload::LibraryKind::kIdeal;
  scenario = test::repeated(scenario, CollectiveKind::kSendReceive, Bytes::mib(16), 1);
  for (std::uint32_t rank = 0; rank < 16; ++rank)
    scenario.jobs[0].on.push_back(GpuId{rank % 4 * 4 + rank / 4});
  return scenario;
}

TEST(FlowSlow, SprayedTrafficSharesALeafsUplinks) {
  sim::Scenario scenario = across_leaves(test::small_mrc());
  const Time full = time_at(sim::Fidelity::kFlow, scenario);
  scenario.fabric.leaf_up = 1;
  EXPECT_NEAR(ratio(time_at(sim::Fidelity::kFlow, scenario), full), 4 * 1.12, 0.15);  // with what NSCC loses
  EXPECT_NEAR(flow_over_packets(scenario), 1, 0.1);
}

TEST(FlowSlow, HashedTrafficMeetsTheCollisionsOfItsPackets) {
  sim::Scenario scenario = across_leaves(test::small_mrc());
  scenario.fabric.planes = 1;
  scenario.transport.kind = sim::TransportKind::kRoce;
  scenario.transport.congestion_control = "none";
  scenario.switching.kind = fabric::SwitchingKind::kEcmp;
  scenario.switching.flow_control = fabric::FlowControl::kPfc;
  std::set<std::int64_t> worst_links;
  for (scenario.seed = 1; scenario.seed <= 6; ++scenario.seed) {
    scenario.fidelity = sim::Fidelity::kPacket;
    const sim::Result packets = test::finish(scenario, true);
    const sim::LinkResult& busiest = packets.link_summary.busiest.value();
    const Time on_busiest = busiest.rate.time_for(busiest.wire_bytes);
    EXPECT_NEAR(ratio(time_at(sim::Fidelity::kFlow, scenario), on_busiest), 1.03, 0.04) << scenario.seed;
    worst_links.insert(busiest.wire_bytes / Bytes::mib(8));
  }
  EXPECT_GT(worst_links.size(), 1);
}

}  // namespace
}  // namespace weft::study
