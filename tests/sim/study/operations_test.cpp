// A month of one kind of failure against its closed form: the rate times the cost.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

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
                         .switch_failures_per_year = 0,
                         .nic_failures_per_year = 0,
                         .gpu_failures_per_year = 0,
                         .server_failures_per_year = 0,
                         .checkpoint_time = Time()};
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

TEST(Month, AFlapCostsItsLengthAndOneThatOutlastsTheRetriesARestart) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.operations.link_flaps_per_year = 100;
  scenario.operations.flap_spread = 0;
  const double events = events_in_month(8, 100);
  const Operations equal = test::answer_of(scenario).operations.at(0);
  EXPECT_EQ(equal.restarts.p95, 0);
  // The retry that gets through is up to an eighth late.
  expect_loss(equal, events * 6 * 17 / 16, 0.06);
  scenario.operations.flap_spread = 0.8;
  const double share_over_30s = std::erfc(std::log(30.0 / 6) / 0.8 / std::numbers::sqrt2) / 2;
  EXPECT_NEAR(test::answer_of(scenario).operations.at(0).restarts.mean / events / share_over_30s, 1, 0.08);
}

TEST(Month, ANicsModuleTakesBothPlanesAndASwitchsModuleOneOfEach) {
  sim::Scenario scenario = quiet_month(test::small_mrc());
  scenario.sampling.budget = Bytes::mib(64);
  scenario.operations.link_failures_per_year = 20;
  scenario.operations.link_repair_time = Time::seconds(7200);
  const Operations month = test::answer_of(scenario).operations.at(0);
  // Each end has 8 modules, which fail 10 times a year. MRC never gives up, so the job is restarted after a
  // minute.
  const double events = events_in_month(8, 10);
  ASSERT_TRUE(month.classes.at(0).at_nic);
  EXPECT_NEAR(month.losses.at(0).restarts / events, 1, 0.05);
  EXPECT_NEAR(month.losses.at(0).gpu_hours / (events * (60 + 600 + 900) * kGpus / 3600), 1, 0.06);
  EXPECT_EQ(month.losses.at(1).restarts, 0);
  EXPECT_NEAR(month.losses.at(1).gpu_hours / (events * 7200 / 2 * kGpus / 3600), 1, 0.15);
}

TEST(Month, GpusNicsServersAndCheckpointsCostWhatTheyShouldAndNoneOfItIsTheNetworks) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  sim::OperationsSettings& operations = scenario.operations;
  operations.gpu_failures_per_year = 6;
  operations.nic_failures_per_year = 3;
  operations.server_failures_per_year = 2;
  operations.checkpoint_time = Time::seconds(18);
  operations.gpu_hour_usd = 4;
  const Operations month = test::answer_of(scenario).operations.at(0);
  const double events = events_in_month(8, 11);
  EXPECT_NEAR(month.restarts.mean / events, 1, 0.04);
  expect_loss(month, events * (60 + 600 + 900) + kMonthSeconds / 101, 0.03);
  EXPECT_EQ(month.to_network.gpu_hours, 0);
  EXPECT_NEAR(month.cost_usd.mean, 4 * month.gpu_hours_lost.mean, 1e-6);
  double by_cause = month.gpu_hours_in_checkpoints;
  for (const Operations::Loss& loss : month.losses) by_cause += loss.gpu_hours;
  EXPECT_NEAR(by_cause, month.gpu_hours_lost.mean, 1e-6);
}

TEST(Month, WithoutASpareTheJobWaitsForTheRepair) {
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.operations.gpu_failures_per_year = 3;
  scenario.operations.server_repair_time = Period::seconds(20'000);
  scenario.operations.spare_servers = 0;
  expect_loss(test::answer_of(scenario).operations.at(0), events_in_month(8, 3) * (20'000 + 600 + 900), 0.07);
}

TEST(Month, NoDefaultMovesTheCostByAQuarterWhenItMovesByATenth) {
  using Settings = sim::OperationsSettings;
  sim::Scenario scenario = quiet_month(test::small_roce());
  scenario.fidelity = sim::Fidelity::kFlow;
  scenario.operations = {.duration = Period::days(3650)};
  const Operations usual = test::answer_of(scenario).operations.at(0);
  const auto expect_little_change = [&](const auto& change) {
    sim::Scenario changed = scenario;
    change(changed.operations);
    const Operations month = test::answer_of(changed).operations.at(0);
    EXPECT_NEAR(month.cost_usd.mean / usual.cost_usd.mean, 1, 0.11);
    EXPECT_NEAR(month.to_network.gpu_hours / usual.to_network.gpu_hours, 1, 0.25);
  };
  for (const auto member : {&Settings::link_flaps_per_year, &Settings::link_failures_per_year,
                            &Settings::gpu_failures_per_year, &Settings::flap_spread})
    expect_little_change([&](Settings& settings) { settings.*member *= 1.1; });
  for (const auto member : {&Settings::flap_time, &Settings::checkpoint_every, &Settings::checkpoint_time,
                            &Settings::detection_time, &Settings::restart_time})
    expect_little_change([&](Settings& settings) { settings.*member = (settings.*member).scaled(1.1); });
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
  const FailureClass always{.elements = 1000, .per_year = 100, .seconds = 86'400, .costs = {{.slowdown = 2}}};
  EXPECT_NEAR(draw_history({&always, 1}, {.duration = Period::days(30), .checkpoint_time = Time()}, 0, 1)
                  .availability,
              0.5, 0.001);
}

TEST(Month, TooManyEventsAreRefused) {
  sim::Scenario scenario = quiet_month(test::small_mrc(64));
  scenario.operations.duration = Period::days(3650);
  scenario.operations.link_flaps_per_year = 10'000;
  EXPECT_THROW(sim::prepare(scenario), SettingError);
}

}  // namespace
}  // namespace weft::study
