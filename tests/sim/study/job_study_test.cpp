#include "sim/study/job_study.h"

#include "sim/assembly/prepare.h"
#include "sim/study/estimate.h"
#include "support/scenarios.h"

namespace weft::study {
namespace {

workload::JobSpec send_receive(std::string name, std::uint32_t one, std::uint32_t other, Bytes size) {
  return {.name = std::move(name),
          .on = {GpuId{one}, GpuId{other}},
          .work = workload::CollectiveWork{{workload::CollectiveKind::kSendReceive, size}}};
}

std::pair<sim::Result, std::vector<JobStudy>> study(const sim::Scenario& scenario) {
  const sim::Setup setup = sim::prepare(scenario);
  const sim::Result result = sim::run(setup, {.threads = 1});
  return {result, study_jobs(setup, result, {.threads = 1})};
}

TEST(JobStudy, JobsThatShareAnUplinkSlowEachOtherAndOneThatSharesNothingIsNotSlowed) {
  sim::Scenario scenario = test::eight_planes();
  scenario.slowdown = true;
  scenario.fabric.leaf_up = 1;
  scenario.library.kind = workload::LibraryKind::kIdeal;
  const Bytes size = Bytes::mib(32);
  scenario.jobs = {send_receive("a", 0, 16, size), send_receive("b", 1, 17, size),
                   send_receive("apart", 32, 48, size)};
  const auto [result, studies] = study(scenario);
  for (const std::size_t job : {0U, 1U})
    EXPECT_NEAR(ratio(result.jobs[job].time.value(), studies[job].alone.value()), 2, 0.25);
  EXPECT_EQ(studies[2].alone, result.jobs[2].time);
}

TEST(JobStudy, ASweepHasEachSizeAsARunOfItsOwnWouldMeasureIt) {
  sim::Scenario scenario = test::eight_planes();
  scenario.jobs = {send_receive("sweep", 0, 16, Bytes::kib(100))};
  auto& work = std::get<workload::CollectiveWork>(scenario.jobs[0].work);
  work.sweep_from = Bytes::kib(1);
  work.sweep_factor = 8;
  const std::vector<sim::CollectiveResult> points = study(scenario).second[0].sweep;
  const std::vector sizes{Bytes::kib(1), Bytes::kib(8), Bytes::kib(64), Bytes::kib(100)};
  ASSERT_EQ(points.size(), sizes.size());
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    work.collective.size = sizes[index];
    EXPECT_TRUE(points[index] == test::finish(scenario).jobs[0].collective) << index;
  }
}

TEST(JobStudy, TheEstimateIncludesTheRunsOfASweepAndOfEachJobAlone) {
  sim::Scenario scenario = test::eight_planes();
  const auto seconds = [&] {
    const sim::Setup setup = sim::prepare(scenario);
    return estimate_answer(setup).cpu_seconds + seconds_for_studies(setup);
  };
  scenario.jobs = {send_receive("a", 0, 16, Bytes::gib(64))};
  const double one = seconds();
  scenario.jobs.push_back(send_receive("b", 1, 17, Bytes::gib(64)));
  scenario.slowdown = true;
  EXPECT_NEAR(seconds() / one, 4, 0.01);
  scenario.jobs.pop_back();
  std::get<workload::CollectiveWork>(scenario.jobs[0].work).sweep_from = Bytes::gib(16);
  EXPECT_NEAR(seconds() / one, 1.75, 0.01);
}

TEST(JobStudy, ARunOfTheSweepThatDoesNotFinishIsReportedAndHasNoRow) {
  sim::Scenario scenario = test::eight_planes();
  scenario.time_limit = Time::us(40);
  scenario.jobs = {send_receive("sweep", 0, 16, Bytes::mib(64))};
  auto& work = std::get<workload::CollectiveWork>(scenario.jobs[0].work);
  work.sweep_from = Bytes::kib(8);
  work.sweep_factor = 1024;
  const JobStudy found = study(scenario).second[0];
  EXPECT_EQ(found.sweep.size(), 1);
  ASSERT_EQ(found.unfinished.size(), 1);
  EXPECT_TRUE(found.unfinished[0].starts_with("at 8MiB: "));
}

}  // namespace
}  // namespace weft::study
