// RoCE on random fabrics, traffic and faults: every scheduler gives the same result.
#include "support/random_scenario.h"
#include "support/roce_scenarios.h"

namespace weft::test {
namespace {

sim::Scenario random_roce_scenario(std::uint64_t seed) {
  using enum fabric::FlowControl;
  Random random(mix(~seed));
  sim::Scenario scenario = random_scenario(random);
  sim::TransportSettings& transport = scenario.transport;
  fabric::SwitchingSettings& switching = scenario.switching;
  transport.kind = sim::TransportKind::kRoce;
  transport.congestion_control = one_of<const char*>(random, {"dcqcn", "dcqcn-published", "none"});
  transport.qps = one_of(random, {1U, 3U});
  transport.qp_cost = Time::ns(one_of(random, {0, 7}));
  transport.timeout = Time::us(150);
  transport.first_psn = one_of(random, {0U, 0xFFFFF0U});
  switching.kind = fabric::SwitchingKind::kEcmp;
  if (random.chance(0.5)) scenario = with_dlb(scenario);
  switching.dlb.unit = one_of(random, {fabric::DlbUnit::kPacket, fabric::DlbUnit::kFlowlet});
  switching.dlb.grading = one_of(random, {fabric::kInstantGrading, fabric::kSampledGrading});
  switching.flow_control = one_of(random, {kNone, kPfc, kPfc, kCredit});
  switching.alpha = 1.0 / 1024;
  scenario.fabric.switch_buffer = Bytes::mib(switching.flow_control == kCredit ? 48 : 40);
  switching.ecn.on_arrival = seed % 2 == 0;
  switching.ecn.kmin = Bytes::kib(5);
  switching.ecn.kmax = Bytes::kib(60);
  switching.routing = {Time::us(3), Time::us(5), Time::us(40)};
  switching.pfc.watchdog_time = Time::us(one_of(random, {30, 200'000}));
  return scenario;
}

Counters check_roce_seeds(std::uint64_t first, std::uint64_t end) {
  Counters sum;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const sim::Scenario scenario = random_roce_scenario(seed);
    const sim::Result result = expect_same_on_every_scheduler(scenario);
    if (!scenario.time_limit) {
      EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    }
    if (scenario.faults.empty() && scenario.switching.flow_control != fabric::FlowControl::kNone) {
      EXPECT_EQ(result.counters.queue_drops, 0);
    }
    sum += result.counters;
  }
  return sum;
}

TEST(RoceDeterminism, EverySchedulerAgrees) { EXPECT_GT(check_roce_seeds(0, 8).fabric_bytes, 0); }

TEST(RoceDeterminismSlow, EverySchedulerAgreesAndNoLossHangsARun) {
  const Counters sum = check_roce_seeds(8, 150);
  for (const std::uint64_t count :
       {sum.timeouts, sum.cnps, sum.pfc_pauses, sum.queue_drops, sum.fault_drops, sum.corrupt_drops,
        sum.no_route_drops, sum.watchdog_drops, sum.discarded}) {
    EXPECT_GT(count, 0);
  }
}

}  // namespace
}  // namespace weft::test
