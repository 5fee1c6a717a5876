// Keep-alives go every 10 us, and a link may be silent for 30 us.
#include "network/fabric/fixture.h"

namespace weft::fabric::scheduled {
namespace {

class ReachabilityTest : public ChipTest {
 protected:
  explicit ReachabilityTest(std::uint32_t bundle = 1) : ChipTest(bundle) {
    config.fault_changes = {{Time(), us(200)}};
  }

  // Each neighbour's keep-alive comes 1 us after each tick, except on the port `silent`.
  void run_until(Time end, PortIndex silent = kNoRoute) {
    for (; next_keep_alive <= end; next_keep_alive += us(10)) {
      run_chip(next_keep_alive);
      for (PortIndex port = spec.hosts; port < spec.ports.size(); ++port) {
        if (port != silent) receive_keep_alive(port, next_keep_alive);
      }
    }
    run_chip(end);
  }
  bool leads_to(PortIndex port, std::uint32_t edge) { return chip->reachability().leads_to(port, edge); }
  // By port, the edges that the keep-alives of one tick withdraw. A port that sends none is left out.
  std::map<PortIndex, std::uint64_t> withdrawals_at(Time tick) {
    run_until(tick - kInstant);
    take_sent();
    run_until(tick);
    std::map<PortIndex, std::uint64_t> edges;
    for (const Packet& message : take_sent())
      edges[message.ingress] = message.body_as<Withdrawals>().edges[0];
    return edges;
  }
  std::vector<PortIndex> spray(std::uint32_t destination, std::size_t packets) {
    std::vector<PortIndex> ports(packets);
    for (PortIndex& port : ports) port = chip->next_in_turn(data_packet(0, destination));
    return ports;
  }

  Time next_keep_alive = us(1);
};

TEST_F(ReachabilityTest, AFabricWithoutFaultsSimulatesNoKeepAlives) {
  config.fault_changes.clear();
  build_chip(leaf(0));
  chip->reachability().note_traffic(us(5));
  EXPECT_EQ(chip->deadline(), Time::never());
  EXPECT_EQ(chip->reachability().capacity(), kRate * 4);
}

TEST_F(ReachabilityTest, KeepAlivesGoOnUplinksOnlyAndOutlastTheChecksForSilence) {
  build_chip(leaf(0));
  run_until(us(200));
  // The neighbours stop here, and that must not look like a fault.
  run_chip(Time::ms(1));
  EXPECT_EQ(chip->stats().ports_removed, 0);
  const Packets sent = take_sent();
  std::vector<Time> ticks;
  for (Time tick; tick <= us(200) + config.convergence + us(10); tick += us(10)) ticks.push_back(tick);
  EXPECT_EQ(starts_of(on_port(sent, 4)), ticks);
  EXPECT_EQ(sent.size(), 4 * ticks.size());
}

TEST_F(ReachabilityTest, TrafficStartsKeepAlivesOnlyWhileFaultsAreIntermittent) {
  config.fault_changes.clear();
  config.intermittent_faults = {us(100), us(200)};
  build_chip(leaf(0));
  chip->reachability().note_traffic(us(99));
  EXPECT_EQ(chip->deadline(), Time::never());
  chip->reachability().note_traffic(us(103));
  run_chip(us(110));
  EXPECT_EQ(take_sent().at(0).body_as<Withdrawals>().keep_alives_until, us(103) + config.convergence);
}

TEST_F(ReachabilityTest, ALinkThatLosesItsCarrierIsRemovedAtTheNextTick) {
  set_faults({{.target = link_between(leaf(0), spine(1)), .at = us(45)}});
  build_chip(leaf(0));
  run_until(us(50) - kInstant);
  EXPECT_TRUE(leads_to(5, 1));
  run_until(us(50));
  EXPECT_FALSE(leads_to(5, 1));
  EXPECT_EQ(chip->reachability().capacity(), kRate * 3);
}

TEST_F(ReachabilityTest, ASilentLinkIsRemovedAtTheFirstTickPastTheLimitAndReturnsWithAKeepAlive) {
  build_chip(leaf(0));
  run_until(us(41));
  run_until(us(80) - kInstant, 5);
  EXPECT_TRUE(leads_to(5, 1));
  run_until(us(80), 5);
  EXPECT_FALSE(leads_to(5, 1));
  run_until(us(81));
  EXPECT_TRUE(leads_to(5, 1));
  EXPECT_EQ(chip->reachability().capacity(), kRate * 4);
  EXPECT_EQ(chip->stats().ports_removed, 1);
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
  EXPECT_THAT(withdrawals_at(us(40)), ElementsAre(std::pair(0U, 0U), std::pair(1U, 0U), std::pair(2U, 0U)));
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
  const auto withdrawn = withdrawals_at(us(50));
  EXPECT_THAT((std::array{withdrawn.at(0), withdrawn.at(1)}), UnorderedElementsAre(0U, 1U << 2));
  EXPECT_THAT((std::array{withdrawn.at(2), withdrawn.at(3)}), UnorderedElementsAre(0U, 1U << 2));
}

}  // namespace
}  // namespace weft::fabric::scheduled
