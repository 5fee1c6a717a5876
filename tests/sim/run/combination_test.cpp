// Transports, switches, flow control and congestion controllers are chosen apart, and any mix that can work
// does.
#include "support/random_scenario.h"
#include "support/roce_scenarios.h"

namespace weft::test {
namespace {

using fabric::FlowControl;
using fabric::SwitchingKind;

// 32 NICs with one port of 400 Gb/s, under two leaves.
sim::Scenario mrc_over(SwitchingKind switching, FlowControl flow_control) {
  sim::Scenario scenario;
  scenario.cluster.gpus = 32;
  scenario.cluster.nic_rate = Rate::gbps(400);
  scenario.fabric.leaf_down = 16;
  scenario.switching.kind = switching;
  scenario.switching.flow_control = flow_control;
  return scenario;
}

sim::Scenario with_incast(sim::Scenario scenario, Bytes size) {
  scenario.jobs.push_back({.work = workload::Incast{size}});
  return scenario;
}

double times_its_bound(const sim::Result& result) {
  return ratio(result.jobs.front().time.value(), result.jobs.front().ideal);
}

TEST(Combinations, DlbSpreadsAnMrcFlowThatHasOnlyOneEv) {
  const auto slowness = [](SwitchingKind switching) {
    sim::Scenario scenario = mrc_over(switching, FlowControl::kNone);
    scenario.transport.evs = 1;
    std::vector<workload::Flow> flows;
    flows.reserve(16);
    for (std::uint32_t gpu = 0; gpu < 16; ++gpu) flows.push_back(flow(gpu, 16 + gpu, Bytes::mib(8)));
    add_flows(scenario, flows);
    const sim::Result result = finish(scenario);
    EXPECT_GT(result.counters.fabric_bytes, 0);
    return times_its_bound(result);
  };
  EXPECT_LT(slowness(SwitchingKind::kDlb), 1.15);
  EXPECT_GT(slowness(SwitchingKind::kEcmp), 1.8) << "two of 16 flows on 16 uplinks collide";
}

TEST(Combinations, DlbSwitchesTrimAnMrcIncast) {
  const sim::Result result =
      finish(with_incast(mrc_over(SwitchingKind::kDlb, FlowControl::kNone), Bytes::mib(1)));
  EXPECT_GT(result.counters.trims, 0);
  EXPECT_LT(times_its_bound(result), 1.2);
}

TEST(Combinations, UnderDlbTheSwitchesRouteMrcRoundADeadUplink) {
  sim::Scenario scenario = mrc_over(SwitchingKind::kDlb, FlowControl::kNone);
  scenario.switching.routing.convergence = Time::us(50);
  add_flows(scenario, {flow(0, 16, Bytes::mib(32))});
  scenario.faults.push_back({.kind = fabric::FaultKind::kDown,
                             .target = fabric::ElementOfGpu{fabric::ElementOfGpu::Element::kUplink, GpuId{0}},
                             .at = Time::us(100)});
  const sim::Result result = finish(scenario);
  EXPECT_GT(result.counters.fault_drops, 0);
  EXPECT_LT(result.counters.fault_drops, 30) << "a 16th of what is sent in the 10 us until local repair";
  EXPECT_LT(times_its_bound(result), 1.2);
}

TEST(Combinations, AnUplinkThatIsDeadFromTheStartLosesNoPacketWhereSwitchesRouteRoundIt) {
  for (const SwitchingKind switching :
       {SwitchingKind::kEcmp, SwitchingKind::kDlb, SwitchingKind::kCell, SwitchingKind::kContainer}) {
    for (const fabric::FaultKind kind : {fabric::FaultKind::kDown, fabric::FaultKind::kBlackhole}) {
      sim::Scenario scenario = without_congestion_control(roce(32));
      scenario.switching.kind = switching;
      scenario.transport.out_of_order = switching == SwitchingKind::kDlb;
      add_permutation(scenario, Bytes::mib(1));
      scenario.faults.push_back(
          {.kind = kind, .target = fabric::ElementOfGpu{fabric::ElementOfGpu::Element::kUplink, GpuId{0}}});
      const sim::Result result = finish(scenario);
      EXPECT_GT(result.counters.fabric_bytes, 0);
      EXPECT_EQ(result.counters.retransmits, 0) << index_of(switching) << ' ' << index_of(kind);
    }
  }
}

class LosslessMrc : public testing::TestWithParam<std::tuple<SwitchingKind, FlowControl>> {};

TEST_P(LosslessMrc, AnIncastIsHeldBackAndLosesNothing) {
  sim::Scenario scenario = with_incast(std::apply(mrc_over, GetParam()), Bytes::mib(1));
  scenario.fabric.switch_buffer = Bytes::mib(12);
  const sim::Result result = finish(scenario, true);
  EXPECT_TRUE(std::ranges::any_of(result.links, [](const auto& link) { return link.paused > Time(); }));
  EXPECT_EQ(result.counters.drops + result.counters.trims + result.counters.timeouts, 0);
  EXPECT_LT(times_its_bound(result), 1.2);
}

INSTANTIATE_TEST_SUITE_P(Combinations, LosslessMrc,
                         testing::Combine(testing::Values(SwitchingKind::kSrv6, SwitchingKind::kEcmp,
                                                          SwitchingKind::kDlb),
                                          testing::Values(FlowControl::kPfc, FlowControl::kCredit)));

TEST(Combinations, NsccKeepsTheQueueOfARoceIncastShort) {
  const auto pauses = [](std::string_view controller) {
    sim::Scenario scenario = with_incast(roce(9), Bytes::mib(32));
    scenario.transport.congestion_control = controller;
    const sim::Result result = finish(scenario);
    EXPECT_LT(times_its_bound(result), 1.1) << controller;
    return result.counters.pfc_pauses;
  };
  EXPECT_EQ(pauses(congestion::kNscc), 0);
  EXPECT_GT(pauses(congestion::kNone), 0);
}

TEST(Combinations, AWindowCoversTheWaitForGrantsInAScheduledFabric) {
  for (const auto transport : {sim::TransportKind::kMrc, sim::TransportKind::kRoce}) {
    for (const int variant : {0, 1, 2}) {
      SCOPED_TRACE(variant);
      sim::Scenario scenario =
          mrc_over(variant == 0 ? SwitchingKind::kCell : SwitchingKind::kContainer, FlowControl::kPfc);
      scenario.switching.container.in_nic = variant == 2;
      scenario.transport.kind = transport;
      add_flows(scenario, {flow(0, 16, Bytes::mib(16))});
      scenario.transport.congestion_control = congestion::kNscc;
      const sim::Result limited = finish(scenario);
      scenario.transport.congestion_control = congestion::kNone;
      EXPECT_EQ(limited.counters.ecn_marks, 0);
      EXPECT_LT(times_its_bound(limited), times_its_bound(finish(scenario)) * 1.02);
    }
  }
}

TEST(Combinations, DcqcnPacesAnMrcIncast) {
  const auto trims = [](std::string_view controller) {
    sim::Scenario scenario = with_incast(mrc_over(SwitchingKind::kSrv6, FlowControl::kNone), Bytes::mib(4));
    scenario.cluster.gpus = 5;
    scenario.transport.congestion_control = controller;
    return finish(scenario).counters.trims;
  };
  EXPECT_LT(trims(congestion::kDcqcn) * 2, trims(congestion::kNone));
}

std::string_view draw_controller(Random& random, bool mrc, bool has_telemetry) {
  const auto controllers = congestion::controller_types();
  for (;;) {
    const auto& drawn = controllers[random.below(static_cast<std::uint32_t>(controllers.size()))];
    const congestion::Config needs = drawn.defaults(Rate::gbps(100));
    if ((mrc || !needs.needs_credits) && (has_telemetry || !needs.needs_telemetry)) return drawn.name;
  }
}

// One in three is lossy among lossless ones, or the other way round.
void draw_classes(sim::Scenario& scenario, Random& random) {
  for (workload::JobSpec& job : scenario.jobs) {
    if (random.chance(0.5)) continue;
    job.class_name = "c" + std::to_string(scenario.classes.size());
    scenario.classes.push_back(
        {.name = job.class_name, .priority = random.below(2), .weight = 1 + random.below(4)});
    if (random.chance(0.33))
      scenario.classes.back().lossless = scenario.switching.flow_control == FlowControl::kNone;
  }
}

sim::Scenario random_combination(std::uint64_t seed) {
  using enum SwitchingKind;
  Random random(mix(seed, 9));
  sim::Scenario scenario = random_scenario(random);
  const bool mrc = random.chance(0.75);
  fabric::SwitchingSettings& switching = scenario.switching;
  scenario.transport.kind = mrc ? sim::TransportKind::kMrc : sim::TransportKind::kRoce;
  switching.kind = mrc ? one_of(random, {kSrv6, kStructured, kEcmp, kDlb, kDlb, kCell, kContainer})
                       : one_of(random, {kEcmp, kDlb, kCell, kContainer});
  switching.flow_control =
      fabric::is_scheduled(switching.kind)
          ? FlowControl::kPfc
          : one_of(random, {FlowControl::kNone, FlowControl::kPfc, FlowControl::kCredit});
  switching.container.in_nic = scenario.fabric.planes == 1 && random.chance(0.5);
  if (!fabric::is_scheduled(switching.kind)) switching.alpha = one_of(random, {0.125, 0.001});
  scenario.transport.out_of_order = switching.kind == kDlb;
  scenario.transport.congestion_control =
      draw_controller(random, mrc, !mrc && switching.kind == kEcmp && scenario.fabric.tiers <= 3U);
  if (mrc) scenario.transport.path_selection = one_of(random, {"ev-set", "ev-set", "reps", "oblivious"});
  switching.link_retry = random.chance(0.25);
  draw_classes(scenario, random);
  return scenario;
}

Counters check_combinations(std::uint64_t first, std::uint64_t end) {
  Counters sum;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const sim::Scenario scenario = random_combination(seed);
    const sim::Result result = expect_same_on_every_scheduler(scenario);
    if (!scenario.time_limit) {
      EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    }
    const auto is_lossless = [&](const fabric::TrafficClass& each) {
      return each.flow_control(scenario.switching) != FlowControl::kNone;
    };
    if (scenario.faults.empty() && std::ranges::all_of(scenario.classes, is_lossless)) {
      EXPECT_EQ(result.counters.drops + result.counters.trims, 0);
    }
    sum += result.counters;
  }
  return sum;
}

TEST(Combinations, EverySchedulerAgrees) { EXPECT_GT(check_combinations(0, 8).fabric_bytes, 0); }

TEST(CombinationsSlow, EverySchedulerAgreesOnAnyMix) {
  const Counters sum = check_combinations(8, 240);
  for (const std::uint64_t count :
       {sum.pfc_pauses, sum.trims, sum.ecn_marks, sum.fault_drops, sum.probes, sum.link_replays})
    EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace weft::test
