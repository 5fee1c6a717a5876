// Sampled runs against runs of every packet, and against closed forms.
#include <gtest/gtest.h>

#include "sim/assembly/prepare.h"
#include "sim/study/job_study.h"
#include "sim/study/sampled_scenarios.h"

namespace weft::study {
namespace {

using workload::CollectiveKind;
using workload::Purpose;

void expect_alike_both_ways(sim::Scenario scenario, double tolerance) {
  const Answer sampled = test::answer_of(scenario);
  scenario.fidelity = sim::Fidelity::kPacket;
  const sim::Result full = test::finish(scenario);
  EXPECT_GT(full.counters.fabric_bytes, 0);
  for (std::size_t job = 0; job < full.jobs.size(); ++job) {
    EXPECT_NEAR(ratio(*sampled.result.jobs[job].time, *full.jobs[job].time), 1, tolerance) << "job " << job;
    EXPECT_EQ(sampled.result.jobs[job].bytes, full.jobs[job].bytes);
    EXPECT_EQ((*sampled.result.jobs[job].gpu_time)[Purpose::kCompute],
              (*full.jobs[job].gpu_time)[Purpose::kCompute]);
  }
}

TEST(SampledSlow, EveryCollectiveAgreesWithEveryPacket) {
  for (const auto kind : {CollectiveKind::kAllReduce, CollectiveKind::kAllGather, CollectiveKind::kAllToAll,
                          CollectiveKind::kBroadcast, CollectiveKind::kSendReceive}) {
    SCOPED_TRACE(name_of(kind));
    sim::Scenario scenario = test::repeated(test::small_mrc(), kind, Bytes::mib(64), 2);
    expect_alike_both_ways(scenario, 0.05);
    scenario.library.kind = workload::LibraryKind::kIdeal;
    expect_alike_both_ways(scenario, 0.05);
  }
}

TEST(SampledSlow, AModelWithAllKindsOfParallelismAgreesWithEveryPacket) {
  sim::Scenario scenario = test::small_mrc(16);
  scenario.cluster.gpus_per_server = 2;
  workload::TrainingWork work{
      .model = {.layers = 4, .hidden = 512, .vocabulary = 4096, .heads = 8, .experts = 4, .top_k = 2}};
  work.tp = work.pp = 2;
  work.ep = 4;
  work.expert_skew = 0.5;
  work.global_batch = 16;
  work.gpu_tflops = 20;
  work.iterations = 2;
  scenario.jobs.push_back({.name = "model", .work = work});
  expect_alike_both_ways(scenario, 0.05);
}

// Both cross one pair of uplinks that carries half of what their NICs could send.
sim::Scenario two_jobs_on_one_uplink(std::uint32_t steps) {
  sim::Scenario scenario = test::small_mrc(4);
  scenario.fabric.leaf_down = 2;
  scenario.fabric.leaf_up = 1;
  for (const std::uint32_t job : {0U, 1U}) {
    scenario = test::repeated(scenario, CollectiveKind::kSendReceive, Bytes::mib(16), steps * (job + 1));
    scenario.jobs.back().on = {GpuId{job}, GpuId{job + 2}};
  }
  return scenario;
}

TEST(SampledSlow, JobsThatShareLinksAgreeWithEveryPacket) {
  expect_alike_both_ways(two_jobs_on_one_uplink(4), 0.05);
}

TEST(Sampled, AJobRunsAtHalfSpeedUntilItsContenderEnds) {
  sim::Scenario scenario = two_jobs_on_one_uplink(100'000);
  scenario.slowdown = true;
  const sim::Setup setup = sim::prepare(scenario);
  const Answer both = answer(setup, {.threads = 1});
  const std::vector<JobStudy> studies = study_jobs(setup, both.result, {.threads = 1});
  EXPECT_NEAR(ratio(*both.result.jobs[0].time, *studies[0].alone), 2, 0.15);
  EXPECT_NEAR(ratio(*both.result.jobs[1].time, *studies[1].alone), 1.5, 0.1);
  EXPECT_LT(both.sampling->jobs[0].steps_walked, 1000);
}

TEST(Sampled, ATerabyteTakesItsTimeAtLineRateFromAFewPackets) {
  const Answer sampled =
      test::answer_of(test::repeated(test::small_mrc(), CollectiveKind::kAllReduce, Bytes::gib(64), 16));
  const sim::JobResult& job = sampled.result.jobs[0];
  const Time at_line_rate = Rate::gbps(200).time_for(Bytes::gib(64) * 16 * 2 * 7 / 8);
  EXPECT_GT(*job.time, at_line_rate);
  EXPECT_LT(*job.time, at_line_rate.scaled(1.12));
  EXPECT_LT(static_cast<double>(sampled.sampling->packets_simulated),
            sampled.sampling->packets_represented / 1000);
  const std::vector<Bytes>& steps = sampled.result.timeline.delivered[0];
  EXPECT_NEAR(ratio(std::accumulate(steps.begin(), steps.end(), Bytes()), job.bytes), 1, 1e-6);
}

TEST(Sampled, APhaseThatDidNotSettleIsNamedAndRaisesTheError) {
  sim::Scenario scenario = test::repeated(test::small_mrc(), CollectiveKind::kAllReduce, Bytes::gib(1), 1);
  const Answer settled = test::answer_of(scenario);
  EXPECT_TRUE(settled.sampling->phases.at(0).settled);
  EXPECT_FALSE(test::has_note(settled.result, "did not settle"));
  scenario.sampling.budget = Bytes();
  const Answer hasty = test::answer_of(scenario);
  EXPECT_FALSE(hasty.sampling->phases.at(0).settled);
  EXPECT_TRUE(test::has_note(hasty.result, "did not settle, such as the all-reduce of 1GiB"));
  EXPECT_GT(*hasty.sampling->jobs[0].error, *settled.sampling->jobs[0].error);
}

TEST(Sampled, IsTheSameOnThreadsAndInATeam) {
  sim::Scenario scenario = two_jobs_on_one_uplink(50);
  scenario.faults.push_back(test::nic_link_down(Time::ms(3), Time::ms(20)));
  scenario.sampling.budget = Bytes::mib(16);
  const sim::Setup setup = sim::prepare(scenario);
  const sim::Result expected = answer(setup, {.threads = 1}).result;
  EXPECT_TRUE(expected == answer(setup, {.threads = 2}).result);
  test::ThreadTeam::run(
      2, [&](engine::Team& team) { EXPECT_TRUE(expected == answer(setup, {.team = &team}).result); });
}

TEST(Sampled, AJobThatIsCheaperThanItsSamplesIsRunWhole) {
  sim::Scenario scenario = test::repeated(test::small_roce(), CollectiveKind::kAllGather, Bytes::mib(1), 3);
  scenario.sampling.whole_if_cheaper = true;
  const auto on_packets = [](sim::Scenario each) {
    each.fidelity = sim::Fidelity::kPacket;
    return test::finish(each).jobs[0].time;
  };
  const std::optional<Time> healthy = on_packets(scenario);
  EXPECT_EQ(test::answer_of(scenario).result.jobs[0].time, healthy);
  scenario.faults.push_back(test::nic_link_down(Time::us(50), Time::ms(40)));
  const Answer whole = test::answer_of(scenario);
  EXPECT_EQ(whole.result.jobs[0].time, on_packets(scenario));
  EXPECT_EQ(whole.sampling->jobs[0].healthy_time, healthy);
  EXPECT_EQ(whole.sampling->jobs[0].error, 0);
  // Only a composition can restart a job.
  scenario.faults[0].until.reset();
  EXPECT_EQ(test::answer_of(scenario).sampling->jobs[0].restarts, 1);
  scenario.faults.clear();
  scenario.jobs[0].work = workload::CollectiveWork{{CollectiveKind::kAllGather, Bytes::gib(4)}, 3};
  EXPECT_FALSE(test::answer_of(scenario).sampling->phases.empty());
}

TEST(Sampled, TrafficInsideADomainTakesNoSampleAndKeepsToItsBound) {
  sim::Scenario scenario = test::repeated(test::small_mrc(), CollectiveKind::kAllReduce, Bytes::mib(256), 1);
  scenario.cluster.gpus_per_server = 8;
  scenario.sampling = {.budget = Bytes(), .shortest = 1, .whole_if_cheaper = false};
  const Answer sampled = test::answer_of(scenario);
  EXPECT_EQ(sampled.sampling->runs, 0);
  EXPECT_GT(sampled.sampling->phases.at(0).time, sampled.result.jobs[0].ideal);
  scenario.fidelity = sim::Fidelity::kPacket;
  EXPECT_NEAR(ratio(sampled.result.time, test::finish(scenario).time), 1, 0.02);
}

TEST(Sampled, UnfinishedWorkHasNoTime) {
  sim::Scenario scenario =
      test::repeated(test::small_mrc(), CollectiveKind::kAllReduce, Bytes::mib(1), 100'000);
  scenario.time_limit = Time::seconds(1);
  const sim::Setup setup = sim::prepare(scenario);
  const sim::Result limited = answer(setup).result;
  EXPECT_EQ(limited.status, sim::Status::kTimeLimit);
  EXPECT_EQ(limited.time, Time::seconds(1));
  EXPECT_FALSE(limited.jobs[0].time);
  const std::atomic<bool> interrupt = true;
  const sim::Result interrupted = answer(setup, {.interrupt = &interrupt}).result;
  EXPECT_EQ(interrupted.status, sim::Status::kInterrupted);
  EXPECT_FALSE(interrupted.jobs[0].time);
}

TEST(Sampled, PacketsGoOnlyWhereLinksAreContended) {
  sim::Scenario scenario = two_jobs_on_one_uplink(1000);
  scenario.cluster.gpus = 64;
  // A job on other leaves, which mostly computes.
  workload::TrainingWork work{.model = {.layers = 4, .hidden = 1024, .vocabulary = 4096, .heads = 8}};
  work.global_batch = 64;
  work.gpu_tflops = 5;
  scenario.jobs.push_back({.name = "model", .on = {GpuId{8}, GpuId{9}}, .work = work});
  const Answer answer = test::answer_of(scenario);
  std::set<JobId> sampled;
  for (const PhaseResult& phase : answer.sampling->phases) {
    if (phase.times_simulated > 0) sampled.insert(phase.job);
  }
  EXPECT_EQ(sampled, (std::set{JobId{0}, JobId{1}}));
}

TEST(Sampled, FlowsAreRunWholeIfTheBudgetAllowsAndElseAtFairRates) {
  sim::Scenario scenario = test::small_mrc();
  scenario.sampling.whole_if_cheaper = true;
  test::add_permutation(scenario, Bytes::mib(1));
  EXPECT_EQ(test::answer_of(scenario).sampling->jobs[0].error, 0);
  scenario.sampling.budget = Bytes::kib(1);
  const Answer composed = test::answer_of(scenario);
  EXPECT_EQ(composed.sampling->runs, 0);
  EXPECT_GT(composed.sampling->jobs[0].error, 0);
  scenario.operations.duration = Period::days(1);
  EXPECT_THROW(sim::prepare(scenario), SettingError);
}

}  // namespace
}  // namespace weft::study
