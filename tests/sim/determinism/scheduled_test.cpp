// DDC and GSE on random fabrics, traffic and faults: every scheduler gives the same result.
#include "support/random_scenario.h"
#include "support/same_result.h"
#include "support/scheduled_scenarios.h"

namespace weft::test {
namespace {

sim::Scenario random_scheduled_scenario(const ScheduledDesign& design, std::uint64_t seed) {
  using enum fabric::ContainerPath;
  Random random(mix(seed, 5));
  sim::Scenario scenario = random_scenario(random);
  const sim::Scenario preset = design.make(1);
  scenario.transport = preset.transport;
  scenario.switching = preset.switching;
  fabric::SwitchingSettings& switching = scenario.switching;
  if (switching.container.in_nic) scenario.fabric.planes = 1;
  if (random.chance(0.2)) scenario.cluster.host_rates = {scenario.cluster.nic_rate, Rate::gbps(25)};
  scenario.transport.qps = one_of(random, {1U, 3U});
  scenario.transport.timeout = Time::us(400);
  switching.alpha = one_of(random, {1.0 / 1024, 1.0 / 8});
  switching.ecn.enabled = random.chance(0.3);
  switching.ecn.kmin = Bytes::kib(5);
  if (random.chance(0.5)) switching.scheduler.keep_alive = Time::us(5);
  if (random.chance(0.3)) switching.scheduler.congestion_threshold = Time::ns(200);
  if (random.chance(0.3)) switching.scheduler.starvation_timeout = Time::us(150);
  switching.cell.exact = random.chance(0.15);
  switching.cell.hbm = Bytes(one_of(random, {0, 1'000'000'000}));
  switching.container.path = one_of(random, {kRounds, kLoad, kRoundRobin, kHash});
  switching.container.size = Bytes(one_of(random, {64, 16'000, 65'000}));
  if (random.chance(0.3)) switching.container.create = fabric::QueueCreation::kOnCongestion;
  if (random.chance(0.5)) switching.container.exhausted = fabric::PoolExhaustion::kPush;
  switching.container.queues = one_of(random, {1U, 4096U});
  switching.container.idle = Time::us(one_of(random, {2, 100}));
  if (random.chance(0.2)) switching.container.plain_gpus = {GpuId{1}};
  return scenario;
}

std::pair<Counters, fabric::SchedulingStats> check_scheduled_seeds(const ScheduledDesign& design,
                                                                   std::uint64_t first, std::uint64_t end) {
  Counters counters;
  fabric::SchedulingStats stats;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const sim::Scenario scenario = random_scheduled_scenario(design, seed);
    const sim::Result result = expect_same_on_every_scheduler(scenario);
    if (!scenario.time_limit) {
      EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    }
    if (scenario.faults.empty()) {
      EXPECT_EQ(
          result.counters.queue_drops + result.counters.no_route_drops + result.counters.reassembly_drops, 0);
      EXPECT_EQ(result.scheduling->gaps_given_up, 0);
    }
    counters += result.counters;
    merge(stats, *result.scheduling);
  }
  return {counters, stats};
}

using ScheduledDeterminism = testing::TestWithParam<ScheduledDesign>;
using ScheduledDeterminismSlow = ScheduledDeterminism;

INSTANTIATE_TEST_SUITE_P(, ScheduledDeterminism, testing::ValuesIn(kScheduledDesigns),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, ScheduledDeterminismSlow, testing::ValuesIn(kScheduledDesigns),
                         testing::PrintToStringParamName());

TEST_P(ScheduledDeterminism, EverySchedulerAgrees) {
  EXPECT_GT(check_scheduled_seeds(GetParam(), 0, 4).first.fabric_bytes, 0);
}

TEST_P(ScheduledDeterminismSlow, TheKeepAlivesThatAreLeftOutChangeNoResult) {
  std::int64_t ports_removed = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    sim::Scenario scenario = random_scheduled_scenario(GetParam(), seed);
    // Links go on failing while the fabric is idle, and traffic then meets what the devices have made of
    // that.
    if (seed % 2 == 1) {
      for (fabric::FaultSpec& fault : scenario.faults)
        fault.until = fault.at + (*fault.until - fault.at) * 20;
      scenario.jobs.back().start = Time::ms(1);
    }
    scenario.time_limit = Time::ms(5);
    const sim::Result sparing = simulate(scenario, true);
    scenario.switching.scheduler.every_keep_alive = true;
    EXPECT_TRUE(same_result(simulate(scenario, true), sparing)) << "seed " << seed;
    ports_removed += sparing.scheduling->ports_removed;
  }
  EXPECT_GT(ports_removed, 100);
}

TEST_P(ScheduledDeterminismSlow, EverySchedulerAgreesAndNoLossHangsARun) {
  const auto [counters, stats] = check_scheduled_seeds(GetParam(), 4, 70);
  for (const std::uint64_t count : {counters.timeouts, counters.pfc_pauses, counters.ecn_marks,
                                    counters.fault_drops, counters.corrupt_drops, counters.no_route_drops}) {
    EXPECT_GT(count, 0);
  }
  for (const std::int64_t count :
       {stats.repeated_requests, stats.congestion_signals, stats.gaps_given_up, stats.ports_removed}) {
    EXPECT_GT(count, 0);
  }
}

}  // namespace
}  // namespace weft::test
