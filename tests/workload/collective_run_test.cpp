// Collectives on a simulated network.
#include "support/scenarios.h"

namespace weft::workload {
namespace {

sim::Scenario cluster_with(std::uint32_t gpus, std::uint32_t per_server, const CollectiveWork& work) {
  sim::Scenario scenario = test::eight_planes(gpus);
  scenario.cluster.gpus_per_server = per_server;
  scenario.fabric.leaf_down = 4;
  scenario.jobs.push_back({.name = "collective", .work = work});
  return scenario;
}

std::vector<CollectiveWork> every_algorithm(Bytes size) {
  using enum CollectiveKind;
  return {{{kAllReduce, size}},
          {{kAllReduce, size}, 1, {Algorithm::kTree}},
          {{kAllReduce, size}, 1, {Algorithm::kHierarchical}},
          {{kAllGather, size}},
          {{kReduceScatter, size}},
          {{kBroadcast, size}},
          {{kSendReceive, size}},
          {{kAllToAll, size}},
          {{kAllToAll, size}, 1, {.pxn = false}}};
}

TEST(CollectiveRun, EveryAlgorithmFinishesForAnyCountAndSize) {
  for (const std::uint32_t gpus : {1U, 2U, 7U, 9U}) {
    for (const Bytes size : {Bytes(), Bytes(4), Bytes(100'003)}) {
      for (CollectiveWork work : every_algorithm(size)) {
        work.iterations = 2;
        sim::Scenario scenario = cluster_with(12, 3, work);
        scenario.jobs[0].gpus = gpus;
        const sim::JobResult job = test::finish(scenario).jobs[0];
        EXPECT_EQ(job.finished_flows, job.flows);
        EXPECT_EQ(job.time == Time(), gpus == 1 || size == Bytes());
        EXPECT_EQ(job.bytes == Bytes(), gpus == 1 || size == Bytes());
      }
    }
  }
}

TEST(CollectiveRunSlow, EveryAlgorithmRunsAlikeOnEverySchedulerThroughLoss) {
  for (const CollectiveWork& work : every_algorithm(Bytes::kib(700))) {
    sim::Scenario scenario = cluster_with(12, 2, work);
    scenario.faults.push_back(
        {.kind = fabric::FaultKind::kLoss, .target = fabric::LinkClass{}, .probability = 0.01});
    const sim::Result result = test::expect_same_on_every_scheduler(scenario);
    EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    EXPECT_GT(result.counters.fabric_bytes, 0);
    EXPECT_GT(result.counters.fault_drops, 0);
  }
}

// Each of its 2(n - 1) steps waits for the one before, and crosses two links of 1 us.
TEST(CollectiveRun, ASmallRingTakesALatencyForEachStepAndATreeFarFewer) {
  const auto time_of = [](Algorithm algorithm) {
    sim::Scenario scenario = cluster_with(32, 1, {{CollectiveKind::kAllReduce, Bytes(128)}, 1, {algorithm}});
    scenario.fabric.leaf_down = 32;
    return (test::finish(scenario).time - Tuning().launch_delay).in_us();
  };
  // A clear-to-send goes before them, and an acknowledgement after.
  EXPECT_NEAR(time_of(Algorithm::kRing), (2 * 31 + 2) * 2, 3);
  EXPECT_NEAR(time_of(Algorithm::kTree), (2 * 5 + 2) * 2, 1);
}

TEST(CollectiveRun, ClearToSendLimitsAFarPeerToItsBuffersInEachRoundTrip) {
  sim::Scenario scenario = cluster_with(2, 1, {{CollectiveKind::kSendReceive, Bytes::mib(64)}});
  scenario.fabric.link_delay = {Time::us(100)};
  const double buffers_a_round_trip = Bytes::mib(2).real() / 400e-6 / 1e9;
  const double busbw = test::finish(scenario).jobs[0].collective.value().busbw;
  EXPECT_LT(busbw, buffers_a_round_trip);
  EXPECT_GT(busbw, buffers_a_round_trip * 0.85);
}

TEST(CollectiveRunSlow, ARingUsesAllTheNicsOfAServer) {
  const Bytes size = Bytes::mib(256);
  const sim::JobResult job = test::finish(cluster_with(8, 4, {{CollectiveKind::kAllReduce, size}})).jobs[0];
  EXPECT_GT(job.collective.value().busbw, 0.85 * 4 * 100);
  EXPECT_EQ(job.bytes - job.scale_up_bytes, size * 2 * 7 / 8 * 2);
  EXPECT_EQ(job.ideal, Rate::gbps(800).time_for(size * 2 * 7 / 8 / 4));
}

TEST(CollectiveRun, AHugeMessageIsReadyAtOnceAndHasTheFlowsOfASmallOne) {
  const auto flows_of = [](Bytes size) {
    sim::Scenario scenario = cluster_with(16, 4, {{CollectiveKind::kAllReduce, size}});
    scenario.time_limit = Time::us(30);
    return test::simulate(scenario).flows.size();
  };
  EXPECT_EQ(flows_of(Bytes::gib(1024)), 16 * 8);
  EXPECT_EQ(flows_of(Bytes::mib(1)), 16 * 8);
}

}  // namespace
}  // namespace weft::workload
