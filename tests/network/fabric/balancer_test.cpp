#include "network/fabric/packet/balancer.h"

#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

class BalancerTest : public testing::Test {
 protected:
  static constexpr int kPackets = 4000;

  Balancer ecmp(std::uint64_t salt) const { return {nullptr, dlb, salt}; }
  Balancer adaptive() const { return {make_picker(dlb, std::vector<Rate>(4, kRate), 1), dlb, 0}; }

  PortIndex choose(Balancer& balancer, int flow, Time now = {}, bool marked_adaptive = true) const {
    Packet packet = data_packet(0, 9, now);
    packet.entropy = static_cast<std::uint16_t>(flow);
    packet.adaptive = marked_adaptive;
    balancer.advance(now, loads);
    return balancer.choose(packet, ports, loads);
  }
  // How many of kPackets packets, each of another flow, take each port.
  std::array<int, 4> spread(Balancer& balancer, Time now = {}) const {
    std::array<int, 4> counts{};
    for (int flow = 0; flow < kPackets; ++flow) ++counts.at(choose(balancer, flow, now));
    return counts;
  }
  void set_queues(const std::array<Time, 4>& queued) {
    for (std::size_t port = 0; port < queued.size(); ++port) loads[port].queued = queued[port];
  }
  static auto one_in(int count) { return is_binomial(kPackets, 1.0 / count); }

  // One step of the resolution is a microsecond of queue.
  DlbSettings dlb{.resolution = Bytes(kFrame), .sample_period = us(16), .flowlet_gap = us(100)};
  std::vector<std::uint16_t> ports{0, 1, 2, 3};
  std::array<PortLoad, 4> loads{};
};

TEST_F(BalancerTest, EcmpSpreadsFlowsEvenlyWhateverTheLoad) {
  Balancer balancer = ecmp(1);
  set_queues({us(100), us(0), us(0), us(0)});
  EXPECT_THAT(spread(balancer), Each(one_in(4)));
}

TEST_F(BalancerTest, SwitchesWithOneSaltChooseAlikeAndWithTwoIndependently) {
  const auto agreements = [&](Balancer one, Balancer other) {
    int count = 0;
    for (int flow = 0; flow < kPackets; ++flow)
      count += choose(one, flow) == choose(other, flow, us(1)) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(agreements(ecmp(mix(1)), ecmp(mix(1))), kPackets);
  EXPECT_THAT(agreements(ecmp(mix(1)), ecmp(mix(2))), one_in(4));
}

TEST_F(BalancerTest, DlbHashesPacketsThatLackTheAdaptiveRoutingMark) {
  Balancer balancer = adaptive();
  Balancer hashing = ecmp(0);
  set_queues({us(9), us(0), us(9), us(9)});
  for (int flow = 0; flow < 100; ++flow)
    EXPECT_EQ(choose(balancer, flow, Time(), false), choose(hashing, flow));
}

TEST_F(BalancerTest, InstantGradingTakesTheLeastLoadedOfThePortsOnOffer) {
  Balancer balancer = adaptive();
  set_queues({us(5), us(2), us(3), us(9)});
  EXPECT_THAT(spread(balancer), ElementsAre(0, kPackets, 0, 0));
  ports = {0, 2, 3};
  EXPECT_THAT(spread(balancer), ElementsAre(0, 0, kPackets, 0));
}

TEST_F(BalancerTest, QueuesWithinOneStepOfTheResolutionAreTiesAndShareEvenly) {
  Balancer balancer = adaptive();
  for (const Time base : {us(0), us(7)}) {
    set_queues({base, base + us(1), base + us(1) - kInstant, base + Time::ns(500)});
    EXPECT_THAT(spread(balancer), ElementsAre(one_in(3), 0, one_in(3), one_in(3)));
  }
}

// A port's band is 4 times the sum of two averages, of its use and of its queue over 8 us. Each sample moves
// them a quarter of the way.
TEST_F(BalancerTest, SampledGradingSeesAQueueOnlyAtTheNextSample) {
  dlb.grading = kSampledGrading;
  Balancer balancer = adaptive();
  set_queues({us(8), us(0), us(0), us(0)});
  EXPECT_THAT(spread(balancer, us(16) - kInstant), Each(one_in(4)));
  EXPECT_THAT(spread(balancer, us(16)), ElementsAre(0, one_in(3), one_in(3), one_in(3)));
}

TEST_F(BalancerTest, AHalfFullQueueLeavesTheBestBandAtTheThirdSample) {
  dlb.grading = kSampledGrading;
  Balancer balancer = adaptive();
  set_queues({us(4), us(0), us(0), us(0)});
  // 4 x 0.5 x (1 - 0.75^n) is 0.88 for two samples and 1.16 for three.
  EXPECT_THAT(spread(balancer, us(32))[0], one_in(4));
  EXPECT_EQ(spread(balancer, us(48))[0], 0);
}

TEST_F(BalancerTest, SampledGradingAvoidsABusyPortWithoutAQueueUntilItHasIdled) {
  dlb.grading = kSampledGrading;
  Balancer balancer = adaptive();
  loads[0].sent = us(16);
  EXPECT_EQ(spread(balancer, us(16))[0], 0);
  EXPECT_THAT(spread(balancer, us(32))[0], one_in(4));
}

TEST_F(BalancerTest, AFlowletKeepsItsPortUntilTheFlowHasPausedForTheGap) {
  dlb.unit = DlbUnit::kFlowlet;
  Balancer balancer = adaptive();
  set_queues({us(0), us(9), us(9), us(9)});
  EXPECT_EQ(choose(balancer, 1), 0U);
  set_queues({us(9), us(0), us(9), us(9)});
  EXPECT_EQ(choose(balancer, 2), 1U);
  for (const Time now : {us(99), us(198), us(297)}) EXPECT_EQ(choose(balancer, 1, now), 0U);
  EXPECT_EQ(choose(balancer, 1, us(397)), 1U);
}

TEST_F(BalancerTest, AFlowletMovesAtOnceWhenItsPortIsWithdrawn) {
  dlb.unit = DlbUnit::kFlowlet;
  Balancer balancer = adaptive();
  set_queues({us(0), us(9), us(5), us(9)});
  EXPECT_EQ(choose(balancer, 1), 0U);
  ports = {1, 2, 3};
  EXPECT_EQ(choose(balancer, 1), 2U);
}

TEST_F(BalancerTest, FlowsThatShareAFlowletEntryShareItsPort) {
  dlb.unit = DlbUnit::kFlowlet;
  dlb.flowlet_entries = 1;
  Balancer balancer = adaptive();
  EXPECT_THAT(spread(balancer), UnorderedElementsAre(kPackets, 0, 0, 0));
}

}  // namespace
}  // namespace weft::fabric
