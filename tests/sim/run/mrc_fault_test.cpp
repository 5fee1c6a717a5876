// MRC under faults, on eight planes of 100 Gb/s with 16 NICs on a leaf and the default settings.
#include "core/error.h"
#include "sim/analysis/fault_impact.h"
#include "sim/assembly/prepare.h"
#include "support/scenarios.h"

namespace weft::test {
namespace {

using fabric::FaultKind;
using fabric::FaultSpec;
using fabric::FaultTarget;
using fabric::LinkClass;
using fabric::NamedLink;
using fabric::NamedSwitch;

constexpr double kHealthyGbps = 800 * 4096.0 / 4258;

sim::Scenario one_flow(Bytes size) {
  sim::Scenario scenario = eight_planes(32);
  add_flows(scenario, {flow(0, 16, size)});
  return scenario;
}

sim::Scenario with(sim::Scenario scenario, FaultSpec fault) {
  scenario.faults.push_back(std::move(fault));
  return scenario;
}

NamedLink nic_link(std::uint32_t gpu, std::uint32_t plane) {
  return {"h" + std::to_string(gpu), "p" + std::to_string(plane) + ".t0." + std::to_string(gpu / 16)};
}

std::vector<FaultTarget> fabric_targets() {
  return {NamedLink{"p0.t0.0", "p0.t1.2"}, NamedLink{"p3.t1.9", "p3.t0.1"}, NamedSwitch{"p5.t1.0"}};
}

// The longest that a fault at any of the times delays the flow.
Time worst_delay(const sim::Scenario& healthy, const FaultTarget& target, FaultKind kind, Time from, Time to,
                 Time step) {
  const Time undisturbed = finish(healthy).time;
  Time worst;
  std::uint64_t lost = 0;
  for (Time at = from; at < to; at += step) {
    const sim::Result result = finish(with(healthy, {kind, target, at}));
    worst = std::max(worst, result.time - undisturbed);
    lost += result.faults[0].packets_lost;
  }
  EXPECT_GT(lost, 0);
  return worst;
}

TEST(MrcFaults, TheDefaultsAreMpr32AndTimeout6) {
  const sim::TransportSettings derived = sim::prepare(one_flow(Bytes(1))).scenario.transport;
  EXPECT_EQ(derived.mpr, 32);
  EXPECT_EQ(derived.timeout, Time::ns(1024 << 6));
}

TEST(MrcFaultsSlow, ADeadLinkOrSpineUnderALongFlowCostsAtMost30us) {
  const sim::Scenario healthy = one_flow(Bytes::mib(16));
  const Time last_round_trip = finish(healthy).time - Time::us(19);
  for (const FaultTarget& target : fabric_targets()) {
    for (const FaultKind kind : {FaultKind::kDown, FaultKind::kBlackhole}) {
      EXPECT_LE(worst_delay(healthy, target, kind, Time(), last_round_trip, Time::ns(3700)), Time::us(30));
    }
  }
}

// Each spine in turn, so that those that carry the last packet and its acknowledgement are among them.
TEST(MrcFaultsSlow, AFaultAnywhereInTheLastRoundTripCostsAtMost100us) {
  const sim::Scenario healthy = one_flow(Bytes::mib(4));
  const Time end = finish(healthy).time;
  Time worst;
  for (int spine = 0; spine < 128; ++spine) {
    const NamedSwitch target{"p" + std::to_string(spine / 16) + ".t1." + std::to_string(spine % 16)};
    worst = std::max(
        worst, worst_delay(healthy, target, FaultKind::kBlackhole, end - Time::us(20), end, Time::us(1)));
  }
  RecordProperty("worst_delay_us", std::to_string(worst.in_us()));
  EXPECT_LE(worst, Time::us(100));
}

TEST(MrcFaults, AFaultsReportNamesWhatItHitAndWhatItCost) {
  const sim::Result result =
      finish(with(one_flow(Bytes::mib(32)), {FaultKind::kBlackhole, NamedSwitch{"p0.t1.2"}, Time::us(100)}));
  const sim::FaultResult& fault = result.faults[0];
  EXPECT_EQ(fault.elements, std::vector<std::string>{"p0.t1.2"});
  EXPECT_EQ(fault.links, 2);
  EXPECT_DOUBLE_EQ(fault.capacity_share, 1.0 / 128);
  EXPECT_EQ(fault.packets_lost, result.counters.drops);
  EXPECT_EQ(fault.connections_touched, 1);
  EXPECT_EQ(fault.recovery, Time());
  EXPECT_EQ(result.counters.evs_retired, 2) << "256 EVs share 128 paths";
  EXPECT_EQ(result.counters.timeouts, 0);
  EXPECT_EQ(result.counters.duplicates, 0);
}

TEST(MrcFaultsSlow, ThroughputFollowsTheNicLinksThatAreUpAtEitherEnd) {
  for (const std::uint32_t gpu : {0U, 16U}) {
    for (std::uint32_t down = 1; down < 8; ++down) {
      SCOPED_TRACE(::testing::Message() << down << " links of h" << gpu);
      sim::Scenario scenario = one_flow(Bytes::mib(72));
      for (std::uint32_t plane = 0; plane < down; ++plane) {
        scenario.faults.push_back({FaultKind::kDown, nic_link(gpu, plane), Time::us(100), Time::us(500)});
      }
      scenario.timeline_step = Time::us(2);
      const sim::Result result = finish(scenario);
      const double expected = kHealthyGbps * (8 - down) / 8;
      EXPECT_NEAR(gbps_between(result, Time::us(180), Time::us(500)), expected, 0.03 * expected);
      EXPECT_NEAR(gbps_between(result, Time::us(560), Time::us(760)), kHealthyGbps, 0.03 * kHealthyGbps);
      EXPECT_GT(result.counters.fault_drops, 0);
      EXPECT_EQ(result.counters.port_status_updates > 0, gpu == 16);
      EXPECT_NEAR(result.faults[0].recovery.value().in_us(), 420, 30);
    }
  }
}

TEST(MrcFaults, LosingOnePlanesLeafCostsAnEighth) {
  for (const FaultKind kind : {FaultKind::kDown, FaultKind::kBlackhole}) {
    for (const char* leaf : {"p2.t0.0", "p2.t0.1"}) {
      const sim::Result result =
          finish(with(one_flow(Bytes::mib(40)), {kind, NamedSwitch{leaf}, Time::us(50)}));
      EXPECT_NEAR(gbps_between(result, Time::us(150), Time::us(450)), kHealthyGbps * 7 / 8, 5) << leaf;
      EXPECT_GT(result.faults[0].packets_lost, 0);
    }
  }
}

// With nothing new to send, the dead plane's port is as free as any, and a resend must still keep off it.
TEST(MrcFaults, APlaneThatFallsSilentNearTheEndOfAFlowCostsNoTimeout) {
  const Time end = finish(one_flow(Bytes::mib(4))).time;
  for (Time at = end - Time::us(30); at < end - Time::us(8); at += Time::us(3)) {
    const sim::Result result =
        finish(with(one_flow(Bytes::mib(4)), {FaultKind::kBlackhole, NamedSwitch{"p0.t0.1"}, at}));
    EXPECT_GT(result.counters.retransmits, 0);
    EXPECT_EQ(result.counters.timeouts, 0) << at.in_us();
    EXPECT_LT(result.time - end, Time::us(50)) << at.in_us();
  }
}

TEST(MrcFaultsSlow, APermutationRidesThroughFlappingLinks) {
  sim::Scenario scenario = eight_planes(256);
  add_permutation(scenario, Bytes::mib(64));
  const Time healthy = finish(scenario).time;
  const sim::Result result = finish(with(scenario, {.kind = FaultKind::kFlap,
                                                    .target = LinkClass{LinkClass::Which::kFabric, {}, 0.02},
                                                    .down_for = Time::us(100),
                                                    .every = Time::us(300)}));
  EXPECT_EQ(result.faults[0].links, 41);
  EXPECT_GT(result.faults[0].packets_lost, 0);
  EXPECT_GT(result.counters.evs_restored, 0);
  EXPECT_GE(ratio(healthy, result.time), 0.9);
}

TEST(MrcFaults, ALossyPathIsReplacedAndTheRateHolds) {
  sim::Scenario scenario = one_flow(Bytes::mib(64));
  scenario.transport.evs = 16;
  const sim::Setup setup = sim::prepare(scenario);
  const auto uplinks_in_use = [](const sim::Result& result) {
    std::vector<sim::LinkResult> used;
    for (const sim::LinkResult& link : result.links) {
      if (link.from == NodeId{32} && link.port >= 16 && link.load > 0.2) used.push_back(link);
    }
    return used;
  };
  const std::vector<sim::LinkResult> before = uplinks_in_use(finish(scenario, true));
  ASSERT_EQ(before.size(), 2);

  const NamedLink lossy{"p0.t0.0", sim::node_name(setup, before[0].to)};
  const sim::Result result = finish(
      with(scenario, {.kind = FaultKind::kLoss, .target = lossy, .at = Time::us(20), .probability = 0.2}),
      true);
  const std::vector<sim::LinkResult> after = uplinks_in_use(result);
  ASSERT_EQ(after.size(), 2);
  for (const sim::LinkResult& link : after) EXPECT_NE(link.to, before[0].to);
  EXPECT_GT(result.faults[0].packets_lost, 0);
  EXPECT_GT(gbps(result.flows[0]), 0.97 * kHealthyGbps);
}

TEST(MrcFaults, OnePercentLossOrCorruptionOnEveryHostLinkLeavesMostOfTheRate) {
  for (const FaultKind kind : {FaultKind::kLoss, FaultKind::kCorrupt}) {
    for (const std::uint32_t receiver : {1U, 16U}) {
      sim::Scenario scenario = eight_planes(32);
      add_flows(scenario, {flow(0, receiver, Bytes::mib(128))});
      const sim::Result result = finish(
          with(scenario, {.kind = kind, .target = LinkClass{LinkClass::Which::kHost}, .probability = 0.01}));
      EXPECT_GE(gbps(result.flows[0]), 0.7 * kHealthyGbps) << "to h" << receiver;
      // Each packet crosses two host links.
      EXPECT_NEAR(
          static_cast<double>(result.counters.drops) / static_cast<double>(result.counters.packets_sent),
          0.0199, 0.003);
      EXPECT_EQ(result.counters.corrupt_drops > 0, kind == FaultKind::kCorrupt);
    }
  }
}

TEST(MrcFaults, AnIncastRetiresHealthyPathsOnlyWithoutTrimming) {
  for (const std::uint32_t gpus : {24U, 64U}) {
    sim::Scenario scenario = eight_planes(gpus);
    scenario.jobs.push_back({.work = workload::Incast{Bytes::mib(2)}});
    const Counters trimming = finish(scenario).counters;
    EXPECT_GT(trimming.trims, 0);
    EXPECT_EQ(trimming.evs_retired, 0);
    scenario.switching.trimming = false;
    const Counters dropping = finish(scenario).counters;
    EXPECT_EQ(dropping.trims, 0);
    EXPECT_GT(dropping.queue_drops, 0);
    EXPECT_GT(dropping.evs_retired, 0);
  }
}

TEST(MrcFaults, EveryKindOfEvSteersRoundADeadSpineAndReturnsToIt) {
  using enum fabric::SwitchingKind;
  for (const fabric::SwitchingKind kind : {kSrv6, kStructured, kEcmp}) {
    sim::Scenario scenario = one_flow(Bytes::mib(48));
    scenario.fabric.planes = 1;
    scenario.switching.kind = kind;
    const Time healthy = finish(scenario).time;
    const sim::Result result =
        finish(with(scenario, {FaultKind::kBlackhole, NamedSwitch{"p0.t1.2"}, Time::us(50), Time::us(250)}));
    EXPECT_GT(result.counters.evs_retired, 0);
    EXPECT_EQ(result.counters.evs_restored, result.counters.evs_retired);
    EXPECT_LT(result.time - healthy, Time::us(30));
  }
}

TEST(MrcFaults, DeniedPlanesAndEvsCarryNothing) {
  sim::Scenario scenario = one_flow(Bytes::mib(16));
  scenario.transport.denied_planes = {7};
  scenario.transport.denied_evs = {8 * 2 + 0};
  scenario.faults = {{FaultKind::kBlackhole, fabric::WholePlane{7}},
                     {FaultKind::kBlackhole, NamedSwitch{"p0.t1.2"}}};
  const sim::Result result = finish(scenario);
  EXPECT_EQ(result.counters.drops, 0);
  EXPECT_NEAR(gbps_between(result, Time::us(20), Time::us(180)), kHealthyGbps * 7 / 8, 3);
}

TEST(MrcFaults, ADeniedEvMustNameAPath) {
  sim::Scenario scenario = one_flow(Bytes(1));
  scenario.transport.denied_evs = {8 * 15};
  EXPECT_NO_THROW(sim::prepare(scenario));
  scenario.transport.denied_evs = {8 * 16};
  EXPECT_THROW(sim::prepare(scenario), SettingError);
}

TEST(MrcFaults, ASlowFaultThatSlowsNothingSaysSo) {
  FaultSpec fault{.kind = FaultKind::kSlow, .target = nic_link(0, 0), .rate = Rate::gbps(400)};
  EXPECT_EQ(finish(with(one_flow(Bytes(1)), fault)).notes,
            std::vector<std::string>{"Fault 0 had no effect, as none of its links is faster than 400Gbps."});
  fault.rate = Rate::gbps(99);
  EXPECT_TRUE(finish(with(one_flow(Bytes(1)), fault)).notes.empty());
}

TEST(MrcFaults, ASlowLinkCarriesNoMoreThanItsRate) {
  sim::Scenario scenario = one_flow(Bytes::mib(8));
  scenario.fabric.planes = 1;
  const sim::Result result = finish(with(
      scenario, {.kind = FaultKind::kSlow, .target = NamedLink{"h0", "p0.t0.0"}, .rate = Rate::gbps(100)}));
  EXPECT_NEAR(gbps_between(result, Time::us(100), Time::us(600)), kHealthyGbps / 8, 0.5);
}

TEST(MrcFaults, AnOutageFarLongerThanTheTimeoutIsWaitedOut) {
  for (const FaultKind kind : {FaultKind::kDown, FaultKind::kBlackhole}) {
    const sim::Result result = finish(with(
        one_flow(Bytes::mib(8)), {kind, LinkClass{LinkClass::Which::kAll}, Time::us(30), Time::seconds(2)}));
    EXPECT_GT(result.time, Time::seconds(2));
    EXPECT_LT(result.time, Time::seconds(2) + Time::ms(20));
  }
}

TEST(MrcFaults, WithEveryPathGoneTheRunEndsAndNamesTheFault) {
  for (const FaultKind kind : {FaultKind::kDown, FaultKind::kBlackhole}) {
    for (const LinkClass::Which which : {LinkClass::Which::kHost, LinkClass::Which::kFabric}) {
      for (const std::uint32_t retries : {0U, 3U, 24U, 25U}) {
        sim::Scenario scenario = with(one_flow(Bytes::mib(8)), {kind, LinkClass{which}, Time::us(30)});
        scenario.transport.exponential_retries = retries;
        const sim::Result result = simulate(scenario);
        EXPECT_EQ(result.status, retries == 25 ? sim::Status::kStalled : sim::Status::kFailed);
        EXPECT_EQ(result.jobs[0].status, result.status);
        for (const std::string_view part :
             {std::string_view("h0 to h16"), std::string_view("fault 0"), name_of(kind)}) {
          EXPECT_NE(result.diagnosis.find(part), std::string::npos) << result.diagnosis;
        }
      }
    }
  }
}

TEST(RecoveryTime, DoesNotFollowTheTimelinesStep) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes::mib(32))});
  scenario.timeline_step = Time::us(100);
  scenario.faults.push_back({.kind = FaultKind::kDown,
                             .target = fabric::LinkClass{.fraction = 0.25},
                             .at = Time::us(50),
                             .until = Time::us(120)});
  const sim::Result coarse = finish(scenario);
  EXPECT_EQ(coarse.timeline.step, Time::us(100));
  scenario.timeline_step.reset();
  EXPECT_NEAR(coarse.faults.at(0).recovery.value().in_us(),
              finish(scenario).faults.at(0).recovery.value().in_us(), 10);
}

// An incast starts far below its rate, so seven planes soon deliver more than eight did.
TEST(RecoveryTime, IsNotJudgedByTheRateOfAJobThatIsStillStarting) {
  sim::Scenario scenario = eight_planes(9);
  scenario.fabric.leaf_down = 2;
  scenario.jobs.push_back({.work = workload::Incast{Bytes::mib(4)}});
  const auto recovery = [&](Time at) {
    return finish(with(scenario, {FaultKind::kDown, fabric::WholePlane{0}, at, at + Time::us(100)}))
        .faults[0]
        .recovery;
  };
  EXPECT_EQ(recovery(Time::us(30)), std::nullopt);
  EXPECT_NEAR(recovery(Time::us(150)).value().in_us(), 105, 10);
}

TEST(RecoveryTime, IsWhenGoodputIsBackForFourRoundTrips) {
  std::vector<Bytes> steps(100, Bytes(1000));
  const auto recovery = [&] { return sim::recovery_time(steps, Time::us(1), Time::us(20), Time::us(1)); };
  EXPECT_EQ(recovery(), Time());
  std::fill(steps.begin() + 22, steps.begin() + 40, Bytes(900));
  steps[42] = Bytes(0);
  EXPECT_EQ(recovery(), Time::us(23));
  std::fill(steps.begin() + 40, steps.end(), Bytes(900));
  EXPECT_EQ(recovery(), std::nullopt);
}

TEST(MrcFault, APlaneWhoseEvsAreAllDeniedIsNoWayOut) {
  sim::Scenario scenario = test::eight_planes(8);
  scenario.fabric.planes = 2;
  scenario.fabric.leaf_down = 2;
  scenario.transport.denied_evs = {0, 8};
  test::add_flows(scenario, {test::flow(0, 4, Bytes::mib(1))});
  scenario.faults.push_back({.target = fabric::ElementOfGpu{}, .at = Time::us(5), .until = Time::us(300)});
  const sim::Result result = test::finish(scenario);
  EXPECT_GT(result.faults[0].packets_lost, 0);
  EXPECT_GT(result.time, Time::us(300));
}

}  // namespace
}  // namespace weft::test
