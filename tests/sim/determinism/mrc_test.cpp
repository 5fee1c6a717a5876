// MRC on random fabrics, traffic and faults: every scheduler gives the same result. Each run also checks for
// itself that packets and bytes are conserved, and that no job or link beats its bound.
#include "support/random_scenario.h"

namespace weft::test {
namespace {

sim::Scenario random_mrc_scenario(std::uint64_t seed) {
  using enum fabric::SwitchingKind;
  Random random(mix(seed));
  sim::Scenario scenario = random_scenario(random);
  scenario.switching.kind = one_of(random, {kSrv6, kSrv6, kStructured, kEcmp});
  scenario.switching.trimming = random.chance(0.7);
  scenario.switching.ecn.last_hop = random.chance(0.3);
  if (random.chance(0.5)) scenario.switching.data_queue = Bytes::kib(20);
  if (random.chance(0.2)) scenario.transport.congestion_control = congestion::kNone;
  scenario.transport.mtu = Bytes(one_of(random, {2048, 4096}));
  scenario.transport.evs = one_of(random, {1U, 16U, 256U});
  scenario.transport.first_psn = one_of(random, {0U, 0xFFFFF0U});
  return scenario;
}

Counters check_seeds(std::uint64_t first, std::uint64_t end) {
  Counters sum;
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const sim::Scenario scenario = random_mrc_scenario(seed);
    const sim::Result result = expect_same_on_every_scheduler(scenario);
    if (!scenario.time_limit) {
      EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    }
    EXPECT_EQ(result.counters.no_route_drops, 0);
    sum += result.counters;
  }
  return sum;
}

TEST(Determinism, EverySchedulerAgrees) { EXPECT_GT(check_seeds(0, 12).fabric_bytes, 0); }

TEST(DeterminismSlow, EverySchedulerAgreesOnScenariosThatReachEveryMechanism) {
  const Counters sum = check_seeds(12, 200);
  for (const std::uint64_t count :
       {sum.timeouts, sum.trims, sum.ecn_marks, sum.queue_drops, sum.fault_drops, sum.corrupt_drops,
        sum.duplicates, sum.evs_restored, sum.port_status_updates, sum.packets_in_flight}) {
    EXPECT_GT(count, 0);
  }
}

}  // namespace
}  // namespace weft::test
