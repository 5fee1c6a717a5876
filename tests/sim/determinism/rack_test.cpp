// With short host cables the engine runs hosts and their leaves as racks, and the oracle runs each by itself.
#include "sim/assembly/network.h"
#include "support/random_scenario.h"

namespace weft::test {
namespace {

sim::Scenario scenario_with_short_cables(std::uint64_t seed) {
  Random random(mix(seed));
  sim::Scenario scenario = random_scenario(random);
  scenario.fabric.link_delay.front() = Time::ns(one_of(random, {1, 20, 60}));
  scenario.fabric.switch_delay = {Time::ns(one_of(random, {0, 0, 25}))};
  if (random.chance(0.5)) {
    scenario.switching.kind = fabric::SwitchingKind::kEcmp;
    scenario.switching.flow_control = one_of(random, {fabric::FlowControl::kNone, fabric::FlowControl::kPfc});
  }
  return scenario;
}

void check_racks(std::uint64_t first, std::uint64_t end) {
  for (std::uint64_t seed = first; seed < end; ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    const sim::Scenario scenario = scenario_with_short_cables(seed);
    const sim::Setup setup = sim::prepare(scenario);
    const sim::Network plain(setup, 1, engine::Team::alone(), sim::Network::Racks::kNever);
    EXPECT_TRUE(sim::Network(setup, 1).lookahead() > plain.lookahead() * 3);
    EXPECT_GT(expect_same_on_every_scheduler(scenario).counters.packets_delivered, 0);
  }
}

TEST(Racks, LengthenTheWindowAndChangeNoResult) { check_racks(0, 6); }
TEST(Racks, TakeLinksOnWhichTheSmallestPacketLastsAMillisecond) {
  sim::Scenario scenario = scenario_with_short_cables(0);
  scenario.cluster.nic_rate = Rate::mbps(1) * *scenario.fabric.planes;
  scenario.switching.flow_control = fabric::FlowControl::kNone;
  scenario.faults.clear();
  scenario.time_limit = Time::ms(200);
  EXPECT_GT(expect_same_on_every_scheduler(scenario).counters.packets_delivered, 0);
}

TEST(RacksSlow, LengthenTheWindowAndChangeNoResult) { check_racks(6, 80); }

}  // namespace
}  // namespace weft::test
