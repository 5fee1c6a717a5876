// Faults that are named by a GPU.
#include "support/roce_scenarios.h"
#include "support/scheduled_scenarios.h"
#include "support/text_checks.h"

namespace weft::test {
namespace {

using Aimed = fabric::ElementOfGpu::Element;

// Whether a brief fault meets GPU 0's one flow to another leaf. Its flow within the leaf must not mislead.
void expect_hit(sim::Scenario scenario, Aimed element, GpuId named = GpuId{0}) {
  add_flows(scenario, {flow(0, 1, Bytes(1)), flow(0, 40, Bytes::mib(2))});
  scenario.faults.push_back({.kind = fabric::FaultKind::kBlackhole,
                             .target = fabric::ElementOfGpu{element, named},
                             .at = Time::ns(1),  // so that routing has not converged
                             .until = Time::us(100)});
  scenario.time_limit = Time::us(100);
  for (scenario.seed = 1; scenario.seed <= 4; ++scenario.seed)
    EXPECT_GT(simulate(scenario).faults[0].packets_lost, 1) << "with seed " << scenario.seed;
}

TEST(FaultAim, ItFindsTheUplinkThatAHashChose) {
  sim::Scenario unmarked = with_dlb(roce(64));
  unmarked.transport.adaptive_routing = false;
  for (const sim::Scenario& scenario : {roce(64), with_qps(roce(64), 4), unmarked}) {
    expect_hit(scenario, Aimed::kUplink);
    expect_hit(scenario, Aimed::kSpine);
    expect_hit(scenario, Aimed::kUplink, GpuId{40});
  }
}

TEST(FaultAim, ItFindsThePlaneThatAQpTook) {
  sim::Scenario scenario = roce(64);
  scenario.fabric.planes = 4;
  expect_hit(scenario, Aimed::kUplink);
}

TEST(FaultAim, ItFindsOneOfMrcsFewPathsInAPlaneThatIsNotDenied) {
  sim::Scenario scenario = eight_planes();
  scenario.transport.evs = 16;
  scenario.transport.denied_planes = {0};
  for (const Aimed element : {Aimed::kNicLink, Aimed::kLeaf, Aimed::kUplink, Aimed::kSpine}) {
    expect_hit(scenario, element);
    expect_hit(scenario, element, GpuId{40});
  }
}

TEST(FaultAim, WhereSwitchesSprayOrTheGpuIsIdleItTakesTheFirst) {
  for (sim::Scenario scenario : {with_dlb(roce(64)), ddc(64), roce(64)}) {
    const bool hashes = scenario.switching.kind == fabric::SwitchingKind::kEcmp;
    add_flows(scenario, {flow(hashes ? 1 : 0, 40, Bytes(1))});
    scenario.faults.push_back({.target = fabric::ElementOfGpu{Aimed::kSpine, GpuId{0}}});
    EXPECT_EQ(simulate(scenario).faults[0].elements, std::vector<std::string>{"p0.t1.0"});
  }
}

TEST(FaultAim, OneThatMeetsNoTrafficIsNoted) {
  sim::Scenario scenario = roce(64);
  add_flows(scenario, {flow(0, 1, Bytes::mib(1))});
  scenario.faults.push_back({.target = fabric::ElementOfGpu{Aimed::kUplink, GpuId{0}}});
  EXPECT_TRUE(contains(finish(scenario).notes.at(0), "Fault 0 lost no packet"));
}

}  // namespace
}  // namespace weft::test
