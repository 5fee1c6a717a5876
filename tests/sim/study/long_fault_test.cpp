// Faults that last for seconds and minutes.
#include <gtest/gtest.h>

#include "sim/assembly/prepare.h"
#include "sim/study/sampled_scenarios.h"

namespace weft::study {
namespace {

using flow::Stretch;
using Kind = Stretch::Kind;

sim::Scenario ring_job(const sim::Scenario& cluster, std::uint32_t steps) {
  return test::repeated(cluster, workload::CollectiveKind::kAllReduce, Bytes::mib(64), steps);
}

std::vector<Kind> kinds_of(const SampledJob& job) {
  std::vector<Kind> kinds;
  kinds.reserve(job.stretches.size());
  for (const Stretch& stretch : job.stretches) kinds.push_back(stretch.kind);
  return kinds;
}

TEST(LongFault, HalfANicForAMinuteCostsHalfAMinute) {
  sim::Scenario scenario = ring_job(test::small_mrc(), 30'000);
  scenario.faults.push_back(test::nic_link_down(Time::seconds(20), Time::seconds(80)));
  const Answer sampled = test::answer_of(scenario);
  const SampledJob& job = sampled.sampling->jobs[0];
  EXPECT_GT(sampled.result.faults[0].packets_lost, 0);
  EXPECT_EQ(kinds_of(job),
            (std::vector{Kind::kHealthy, Kind::kOnset, Kind::kDegraded, Kind::kRepair, Kind::kHealthy}));
  EXPECT_EQ(job.restarts, 0);
  EXPECT_NEAR(*job.gpu_hours_lost, 8 * 30.0 / 3600, 8 * 3.0 / 3600);
  scenario.faults.clear();
  EXPECT_EQ(job.healthy_time, test::answer_of(scenario).result.jobs[0].time);
}

TEST(LongFault, AnUplinkThatIsDeadFromTheStartStallsNothingAsWithEveryPacket) {
  sim::Scenario scenario = ring_job(test::small_roce(), 2);
  scenario.faults.push_back(
      {.target = fabric::ElementOfGpu{fabric::ElementOfGpu::Element::kUplink, GpuId{3}}});
  const Time sampled = *test::answer_of(scenario).result.jobs[0].time;
  scenario.fidelity = sim::Fidelity::kPacket;
  const sim::Result whole = test::answer_of(scenario).result;
  EXPECT_GT(whole.counters.fabric_bytes, 0);
  EXPECT_EQ(whole.counters.drops, 0);
  EXPECT_NEAR(ratio(sampled, *whole.jobs[0].time), 1, 0.1);
}

TEST(LongFaultSlow, AnOutageUnderWayLastsUntilRoutingHasConvergedAsWithEveryPacket) {
  sim::Scenario scenario = test::small_roce();
  scenario.fabric.leaf_down = 2;
  scenario.switching.kind = fabric::SwitchingKind::kDlb;
  scenario.transport.out_of_order = true;
  scenario = ring_job(scenario, 1);
  scenario.faults.push_back(
      {.target = fabric::ElementOfGpu{fabric::ElementOfGpu::Element::kUplink, GpuId{1}}, .at = Time::ms(2)});
  for (scenario.seed = 1; scenario.seed <= 4; ++scenario.seed) {
    scenario.fidelity = sim::Fidelity::kSampled;
    const Answer sampled = test::answer_of(scenario);
    scenario.fidelity = sim::Fidelity::kPacket;
    EXPECT_GT(sampled.result.time, Time::ms(200));
    EXPECT_NEAR(ratio(test::finish(scenario).time, sampled.result.time), 1, *sampled.sampling->jobs[0].error);
  }
}

TEST(LongFault, AnOutageShorterThanTheRetriesIsAStallAsWithEveryPacket) {
  sim::Scenario scenario = ring_job(test::small_roce(), 2);
  scenario.faults.push_back(test::nic_link_down(Time::ms(2), Time::seconds(5)));
  const Answer sampled = test::answer_of(scenario);
  scenario.fidelity = sim::Fidelity::kPacket;
  const sim::Result full = test::finish(scenario);
  EXPECT_GT(full.time, Time::seconds(5));
  EXPECT_GT(sampled.result.time, Time::seconds(5));
  EXPECT_NEAR(ratio(full.time, sampled.result.time), 1, *sampled.sampling->jobs[0].error);
  EXPECT_EQ(sampled.sampling->jobs[0].restarts, 0);
}

TEST(LongFault, ARestartCostsTheRetriesTheWaitAndTheWorkSinceTheCheckpoint) {
  sim::Scenario scenario = ring_job(test::small_roce(), 100'000);
  scenario.operations.checkpoint_every = Time::seconds(100);
  scenario.operations.restart_time = Time::seconds(200);
  scenario.faults.push_back(test::nic_link_down(Time::seconds(340)));
  const Answer sampled = test::answer_of(scenario);
  const SampledJob& job = sampled.sampling->jobs[0];
  EXPECT_EQ(job.restarts, 1);
  EXPECT_EQ(kinds_of(job), (std::vector{Kind::kHealthy, Kind::kOnset, Kind::kRestart, Kind::kHealthy}));
  EXPECT_NEAR((*sampled.result.jobs[0].time - *job.healthy_time).in_seconds(), 30 + 200 + 40, 0.5);
  EXPECT_EQ(sampled.result.bottleneck.cause, sim::Cause::kFault);
}

TEST(LongFault, ASecondFaultDoesNotHideTheStallOfTheFirst) {
  sim::Scenario scenario = ring_job(test::small_roce(), 1);
  scenario.jobs[0].start = Time::ms(10);
  scenario.faults = {test::nic_link_down(Time::ms(8), Time::ms(500)), test::nic_link_down(Time::ms(9))};
  scenario.faults[1].kind = fabric::FaultKind::kSlow;
  scenario.faults[1].rate = Rate::gbps(190);
  const Answer sampled = test::answer_of(scenario);
  EXPECT_GT(sampled.result.time, Time::ms(500));
  EXPECT_GT(sampled.result.faults[0].recovery, Time::ms(490));
}

TEST(LongFault, OneJobsRestartMendsNothingForAnother) {
  sim::Scenario scenario = ring_job(ring_job(test::small_roce(), 10), 10);
  scenario.jobs[0].on = {GpuId{0}, GpuId{4}};
  scenario.jobs[1].on = {GpuId{1}, GpuId{5}};
  scenario.jobs[1].start = Time::seconds(40);
  scenario.faults.push_back({.target = fabric::NamedSwitch{"p0.t0.0"}});
  const Answer sampled = test::answer_of(scenario);
  for (const SampledJob& job : sampled.sampling->jobs) EXPECT_EQ(job.restarts, 1);
}

TEST(LongFault, NoRestartEscapesADeadFabric) {
  sim::Scenario scenario = ring_job(test::small_roce(), 10);
  scenario.faults.push_back({.target = fabric::LinkClass{}});
  const sim::Result result = answer(sim::prepare(scenario)).result;
  EXPECT_EQ(result.status, sim::Status::kFailed);
  EXPECT_FALSE(result.jobs[0].time);
}

TEST(LongFault, MrcWithoutAPathWaitsForTheRepair) {
  sim::Scenario scenario = test::small_mrc();
  scenario.fabric.planes = 1;
  scenario = ring_job(scenario, 1000);
  scenario.faults.push_back(test::nic_link_down(Time::seconds(1), Time::seconds(3601)));
  const Answer sampled = test::answer_of(scenario);
  EXPECT_NEAR((sampled.result.time - *sampled.sampling->jobs[0].healthy_time).in_seconds(), 3600, 0.1);
}

TEST(LongFault, LossTooRareForItsSamplesIsNotTakenForNone) {
  sim::Scenario scenario = ring_job(test::small_roce(), 1000);
  scenario.faults.push_back(
      {.kind = fabric::FaultKind::kLoss, .target = fabric::LinkClass{}, .probability = 1e-7});
  const Answer sampled = test::answer_of(scenario);
  EXPECT_GT(*sampled.sampling->jobs[0].error, 0.1);
  EXPECT_TRUE(test::has_note(sampled.result, "did not settle"));
}

TEST(LongFault, AFaultBesideTheJobCostsNothing) {
  sim::Scenario scenario = ring_job(test::small_roce(), 1000);
  scenario.jobs[0].on = {GpuId{1}, GpuId{5}};
  scenario.faults.push_back(test::nic_link_down(Time::seconds(1)));
  EXPECT_NEAR(*test::answer_of(scenario).sampling->jobs[0].gpu_hours_lost, 0, 1e-9);
}

}  // namespace
}  // namespace weft::study
