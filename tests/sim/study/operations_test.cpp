// A month of one kind of failure against its closed form: the rate times the cost.
#include <gtest/gtest.h>

#include <cmath>

#include "sim/assembly/prepare.h"
#include "sim/study/operations/history.h"
#include "sim/study/sampled_scenarios.h"

namespace weft::study {
namespace {

constexpr double kMonthSeconds = 30 * 86'400;
constexpr double kGpus = 8;

// Under one leaf in each plane, so that every link is a NIC's.
sim::Scenario quiet_month(sim::Scenario scenario) {
  scenario.fabric.leaf_down = 8;
  scenario.operations = {.duration = Period::days(30),
                         .link_flaps_per_year = 0,
                         .link_failures_per_year = 0,
                         .switch_failures_per_year = 0};
  scenario.operations.samples = 2;
  return test::repeated(scenario, workload::CollectiveKind::kAllReduce, Bytes::mib(64), 1);
}

double events_in_month(double elements, double per_year) { return elements * per_year * 30 / 365; }

// Events that overlap cost less than their sum, which `slack` allows for.
void expect_loss(const Operations& month, double seconds, double slack) {
  const double gpu_hours = seconds * kGpus / 3600;
  EXPECT_LT(month.gpu_hours_lost.p5, gpu_hours);
  EXPECT_GT(month.gpu_hours_lost.p95, gpu_hours);
  EXPECT_NEAR(month.gpu_hours_lost.mean / gpu_hours, 1, slack);
  EXPECT_NEAR(month.availability.mean, 1 - seconds / kMonthSeconds, slack * seconds / kMonthSeconds);
}

TEST(Month, ARestartCostsHalfACheckpointInterval) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.operations.link_failures_per_year = 30;
  const Operations month = test::answer_of(scenario).operations.at(0);
  const double events = events_in_month(8, 30);
  EXPECT_NEAR(month.restarts.mean, events, 0.03 * events);
  EXPECT_NEAR(month.restarts.p95 - month.restarts.p5, 2 * 1.645 * std::sqrt(events), 2);
  expect_loss(month, events * (30 + 600 + 1800.0 / 2), 0.04);
}

TEST(Month, AFlapCostsItsStall) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.operations.link_flaps_per_year = 100;
  const Operations month = test::answer_of(scenario).operations.at(0);
  const std::vector<FailureCost>& costs = month.classes.at(0).costs;
  for (const FailureCost& cost : costs) {
    // The retry that gets through comes at most three times as late as the last that did not.
    EXPECT_GE(cost.stall, Time::seconds(5));
    EXPECT_LT(cost.stall, Time::seconds(15));
  }
  EXPECT_EQ(month.restarts.p95, 0);
  expect_loss(month, events_in_month(8, 100) * (costs[0].stall + costs[1].stall).in_seconds() / 2, 0.02);
}

TEST(Month, ALostPlaneOfTwoCostsHalfTheTimeToRepairIt) {
  sim::Scenario scenario = quiet_month(test::small_mrc());
  scenario.sampling.budget = Bytes::mib(64);
  scenario.operations.link_failures_per_year = 10;
  scenario.operations.link_repair_time = Time::seconds(7200);
  const Operations month = test::answer_of(scenario).operations.at(0);
  EXPECT_EQ(month.restarts.p95, 0);
  expect_loss(month, events_in_month(16, 10) * 7200 / 2, 0.15);
}

TEST(Month, TheSeedDrawsTheEventsAtEitherFidelity) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.operations.switch_failures_per_year = 500;
  const double first = test::answer_of(scenario).operations.at(0).availability.drawn;
  scenario.fidelity = sim::Fidelity::kPacket;
  EXPECT_EQ(test::answer_of(scenario).operations.at(0).availability.drawn, first);
  scenario.seed = 2;
  EXPECT_NE(test::answer_of(scenario).operations.at(0).availability.drawn, first);
}

TEST(Month, SlowDownsThatOverlapDoNotAddUp) {
  const FailureClass always{
      .elements = 1000, .per_year = 100, .lasts = Time::seconds(86'400), .costs = {{.slowdown = 2}}};
  EXPECT_NEAR(draw_history({&always, 1}, {.duration = Period::days(30)}, Random(1)).availability, 0.5, 0.001);
}

TEST(Month, TooManyEventsAreRefused) {
  sim::Scenario scenario = quiet_month(test::small_mrc(64));
  scenario.operations.duration = Period::days(3650);
  scenario.operations.link_flaps_per_year = 10'000;
  EXPECT_THROW(sim::prepare(scenario), SettingError);
}

}  // namespace
}  // namespace weft::study
