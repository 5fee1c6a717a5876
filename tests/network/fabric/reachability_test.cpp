// Keep-alives go every 10 us, and a link may be silent for 30 us.
#include "network/fabric/fixture.h"

namespace weft::fabric::scheduled {
namespace {

class ReachabilityTest : public ChipTest {
 protected:
  explicit ReachabilityTest(std::uint32_t bundle = 1) : ChipTest(bundle) {}

  bool leads_to(PortIndex port, std::uint32_t edge) { return chip->reachability().leads_to(port, edge); }
  // By port, the edges that the news of one tick withdraws. A port that sends none is left out.
  std::map<PortIndex, std::uint64_t> withdrawals_at(Time tick) {
    run_chip(tick - kInstant);
    take_sent();
    run_chip(tick);
    std::map<PortIndex, std::uint64_t> edges;
    for (const Packet& message : take_sent()) {
      const auto speeds = message.body_as<Speeds>();
      for (std::size_t edge = 0; edge < speeds.size(); ++edge)
        edges[message.ingress] |= speeds.at(edge) == 0 ? 1U << edge : 0U;
    }
    return edges;
  }
  FaultSpec slow_uplink(std::uint32_t to, Rate rate) const {
    return {.kind = FaultKind::kSlow, .target = link_between(leaf(0), spine(to)), .at = us(5), .rate = rate};
  }
  std::vector<PortIndex> spray(std::uint32_t destination, std::size_t packets) {
    std::vector<PortIndex> ports(packets);
    for (PortIndex& port : ports) port = chip->next_in_turn(data_packet(0, destination));
    return ports;
  }
};

TEST_F(ReachabilityTest, AFabricWithoutFaultsSimulatesNoKeepAlives) {
  build_chip(leaf(0));
  EXPECT_EQ(chip->deadline(), Time::never());
  EXPECT_EQ(chip->reachability().capacity(), kRate * 4);
}

TEST_F(ReachabilityTest, ALastingFaultCostsNoTicksOnceItIsKnown) {
  for (const FaultKind kind : {FaultKind::kDown, FaultKind::kBlackhole, FaultKind::kSlow}) {
    set_faults({{.kind = kind, .target = link_between(leaf(0), spine(0)), .at = us(45), .rate = kRate / 9}});
    build_chip(spine(0));
    run_chip(us(100));
    EXPECT_EQ(chip->deadline(), Time::never());
  }
}

TEST_F(ReachabilityTest, ALossyLinkIsLookedAtOnlyWhenItFallsSilent) {
  set_faults({{.kind = FaultKind::kLoss, .target = link_between(leaf(0), spine(0)), .probability = 0.1}});
  build_chip(leaf(0));
  int ticks = 0;
  for (; chip->deadline() < Time::seconds(1); ++ticks) run_chip(chip->deadline());
  // Of 100,000 keep-alives, one arrives and the next three are lost.
  EXPECT_THAT(chip->stats().ports_removed, is_binomial(100'000, 0.9 * 0.001));
  EXPECT_LT(ticks, 400);
}

TEST_F(ReachabilityTest, ALinkThatLosesItsCarrierIsRemovedAtTheNextTick) {
  set_faults({{.target = link_between(leaf(0), spine(1)), .at = us(45)}});
  build_chip(leaf(0));
  run_chip(us(50) - kInstant);
  EXPECT_TRUE(leads_to(5, 1));
  run_chip(us(50));
  EXPECT_FALSE(leads_to(5, 1));
  EXPECT_EQ(chip->reachability().capacity(), kRate * 3);
}

TEST_F(ReachabilityTest, ASilentLinkIsRemovedAtTheFirstTickPastTheLimitAndReturnsWithAKeepAlive) {
  // The keep-alive of 40 us is the last to arrive, and that of 100 us the next.
  set_faults({{FaultKind::kBlackhole, link_between(leaf(0), spine(1)), us(49), us(95)}});
  build_chip(leaf(0));
  run_chip(us(80) - kInstant);
  EXPECT_TRUE(leads_to(5, 1));
  run_chip(us(80));
  EXPECT_FALSE(leads_to(5, 1));
  run_chip(us(110) - kInstant);
  EXPECT_FALSE(leads_to(5, 1));
  run_chip(us(110));
  EXPECT_TRUE(leads_to(5, 1));
  EXPECT_EQ(chip->reachability().capacity(), kRate * 4);
  EXPECT_EQ(chip->stats().ports_removed, 1);
}

TEST_F(ReachabilityTest, ASlowLinkIsLeftOutAtTheNextTickIfTheOthersCarryMoreAlone) {
  set_faults({slow_uplink(1, kRate.scaled(0.7))});
  build_chip(leaf(0));
  run_chip(us(10) - kInstant);
  EXPECT_TRUE(leads_to(5, 1));
  run_chip(us(10));
  EXPECT_THAT(spray(4, 3), UnorderedElementsAre(4, 6, 7));
  EXPECT_EQ(chip->reachability().capacity(), kRate * 3);
  EXPECT_EQ(chip->reachability().stretched(us(8), 1), us(8));
}

TEST_F(ReachabilityTest, ALinkThatIsALittleSlowSetsThePaceOfAll) {
  set_faults({slow_uplink(1, kRate.scaled(0.8))});
  build_chip(leaf(0));
  run_chip(us(10));
  EXPECT_THAT(spray(4, 4), UnorderedElementsAre(4, 5, 6, 7));
  EXPECT_NEAR(chip->reachability().capacity().in_gbps() / kRate.in_gbps(), 3.2, 0.001);
  EXPECT_NEAR(chip->reachability().stretched(us(8), 1).in_us(), 10, 0.001);
}

TEST_F(ReachabilityTest, ASlowWayBeyondANeighbourIsUsedOnlyWhenNoBetterOneIsLeft) {
  build_chip(leaf(0));
  receive_keep_alive(5, us(1), 1U << 2, kFullSpeed / 100);
  EXPECT_THAT(spray(8, 3), UnorderedElementsAre(4, 6, 7));
  for (const PortIndex port : {4U, 6U, 7U}) receive_keep_alive(port, us(2), 1U << 2);
  EXPECT_THAT(spray(8, 2), ElementsAre(5, 5));
}

TEST_F(ReachabilityTest, SprayingSkipsAPortOnlyForTheEdgesThatItsNeighbourHasWithdrawn) {
  build_chip(leaf(0));
  receive_keep_alive(5, us(1), 1U << 2);
  EXPECT_THAT(spray(8, 6), UnorderedElementsAre(4, 4, 6, 6, 7, 7));
  EXPECT_THAT(spray(4, 4), UnorderedElementsAre(4, 5, 6, 7));
  receive_keep_alive(5, us(2));
  EXPECT_THAT(spray(8, 4), UnorderedElementsAre(4, 5, 6, 7));
}

TEST_F(ReachabilityTest, SprayingSkipsAPortWithMoreThanTwiceTheUsualBacklog) {
  build_chip(leaf(0));
  add_backlog(4, 8);
  add_backlog(5, 9);
  EXPECT_THAT(spray(4, 3), UnorderedElementsAre(4, 6, 7));
}

TEST_F(ReachabilityTest, ACoreDeviceWithdrawsAnEdgeThatItCannotReachFromAllItsNeighbours) {
  set_faults({{.target = link_between(leaf(2), spine(0)), .at = us(45)}});
  build_chip(spine(0));
  EXPECT_THAT(withdrawals_at(us(40)), IsEmpty());
  EXPECT_THAT(withdrawals_at(us(50)), ElementsAre(std::pair(0U, 1U << 2), std::pair(1U, 1U << 2)));
  EXPECT_THAT(spray(8, 1), ElementsAre(kNoRoute));
}

class BundledReachabilityTest : public ReachabilityTest {
 protected:
  BundledReachabilityTest() : ReachabilityTest(2) {}
};

TEST_F(BundledReachabilityTest, LosingHalfTheLinksToAnEdgeWithdrawsItFromHalfOfEachBundle) {
  set_faults({{.target = NamedLink{clos.name(leaf(2)), clos.name(spine(0)), 0}, .at = us(45)}});
  build_chip(spine(0));
  auto withdrawn = withdrawals_at(us(50));
  EXPECT_THAT((std::array{withdrawn[0], withdrawn[1]}), UnorderedElementsAre(0U, 1U << 2));
  EXPECT_THAT((std::array{withdrawn[2], withdrawn[3]}), UnorderedElementsAre(0U, 1U << 2));
}

}  // namespace
}  // namespace weft::fabric::scheduled
