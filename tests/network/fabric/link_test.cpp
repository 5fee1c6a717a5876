#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

class LinkTest : public OutboxTest {
 protected:
  Link link_with(const FaultSpec& spec, bool (*counts_as_packet)(const Packet&) = nullptr) {
    fault = spec;
    LinkSpec link = link_of_port(0);
    link.condition.add({FaultIndex{0}, &fault});
    link.counts_as_packet = counts_as_packet;
    return Link(std::move(link));
  }
  bool arrives(Link& link, Time start) {
    link.transmit(data_packet(), start, context);
    return !take_sent().empty();
  }
  Packets send_back_to_back(Link& link, std::uint32_t count) {
    for (std::uint32_t id = 0; id < count; ++id) link.transmit(data_packet(id), link.free_at(), context);
    return take_sent();
  }

  FaultSpec fault;
};

TEST_F(LinkTest, APacketArrivesAfterItsSerialisationAndTheDelay) {
  Link link(link_of_port(7));
  link.transmit(data_packet(), us(5), context);
  EXPECT_EQ(link.free_at(), us(6));
  EXPECT_EQ(link.bytes_sent(), Bytes(kFrame));
  const Packets sent = take_sent();
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(sent[0].arrival, us(6) + kLatency);
  EXPECT_EQ(sent[0].ingress, 7U);
}

TEST_F(LinkTest, SerialisationRoundsUpSoThatNoLinkBeatsItsRate) {
  Link link({.rate = Rate::gbps(3)});
  link.transmit(data_packet(), Time(), context);
  EXPECT_EQ(link.free_at().in_ps(), 2'666'667);
}

TEST_F(LinkTest, AnOutageDropsEveryPacketThatIsOnTheLinkAtAnyTimeDuringIt) {
  const FaultSpec outage{.kind = FaultKind::kDown, .at = us(10), .until = us(10) + Time::ns(10)};
  const auto survives = [&](Time start) {
    Link link = link_with(outage);
    return arrives(link, start);
  };
  const Time last_safe_start = outage.at - kLatency - us(1);
  EXPECT_TRUE(survives(last_safe_start));
  EXPECT_FALSE(survives(last_safe_start + kInstant));
  EXPECT_FALSE(survives(outage.at - Time::ns(500)));
  EXPECT_FALSE(survives(*outage.until - kInstant));
  EXPECT_TRUE(survives(*outage.until));
  EXPECT_EQ(counters.fault_drops, 3U);
}

TEST_F(LinkTest, AFaultRecordsThePacketsAndConnectionsThatItHit) {
  Link link = link_with({.kind = FaultKind::kBlackhole, .at = Time::ns(2500), .until = us(4)});
  EXPECT_THAT(ids_of(send_back_to_back(link, 6)), ElementsAre(0, 1, 4, 5));
  const FaultLosses& losses = link.fault_losses()->at(FaultIndex{0});
  EXPECT_EQ(losses.packets, 2U);
  EXPECT_THAT(losses.connections, ElementsAre(ConnectionId{2}, ConnectionId{3}));
}

TEST_F(LinkTest, ALinkThatIsDownLosesItsCarrierAndABlackHoleKeepsIt) {
  const Link down = link_with({.kind = FaultKind::kDown, .at = us(10), .until = us(20)});
  EXPECT_TRUE(down.carrier(us(9)).up);
  EXPECT_FALSE(down.carrier(us(10)).up);
  EXPECT_EQ(down.carrier(us(10)).until, us(20));
  EXPECT_TRUE(down.carrier(us(20)).up);
  EXPECT_TRUE(link_with({.kind = FaultKind::kBlackhole}).carrier(us(10)).up);
}

TEST_F(LinkTest, APacketTakesTheRateThatHoldsWhenItStarts) {
  Link link = link_with({.kind = FaultKind::kSlow, .at = us(1), .until = us(6), .rate = kRate / 4});
  for (const Time end : {us(1), us(5), us(9), us(10)}) {
    link.transmit(data_packet(), link.free_at(), context);
    EXPECT_EQ(take_sent().at(0).arrival, end + kLatency);
  }
}

TEST_F(LinkTest, ASlowFaultNeverSpeedsALinkUp) {
  Link link = link_with({.kind = FaultKind::kSlow, .rate = kRate * 2});
  EXPECT_THAT(starts_of(send_back_to_back(link, 2)), ElementsAre(us(0), us(1)));
}

TEST_F(LinkTest, LossDropsItsShareOfPackets) {
  Link link = link_with({.kind = FaultKind::kLoss, .probability = 0.1});
  const Packets sent = send_back_to_back(link, 10'000);
  EXPECT_THAT(counters.fault_drops, is_binomial(10'000, 0.1));
  EXPECT_EQ(sent.size() + counters.fault_drops, 10'000U);
}

TEST_F(LinkTest, APacketIsLostIfAnyOfItsBitsIs) {
  Link link = link_with({.kind = FaultKind::kLoss, .bit_error_rate = 5e-5});
  EXPECT_THAT(send_back_to_back(link, 10'000).size(), is_binomial(10'000, std::pow(1 - 5e-5, kFrame * 8)));
  const LinkState::Errors rare{.per_bit = {1e-18}};
  EXPECT_NEAR(rare.chance_for(1000).probability / 8e-15, 1, 1e-9);
}

TEST_F(LinkTest, OnlyBitErrorsStrikeAPieceThatDoesNotCountAsItsPacket) {
  const auto never = [](const Packet& /*piece*/) { return false; };
  Link by_packet = link_with({.kind = FaultKind::kLoss, .probability = 1}, never);
  EXPECT_TRUE(arrives(by_packet, Time()));
  Link by_bit = link_with({.kind = FaultKind::kLoss, .bit_error_rate = 1}, never);
  EXPECT_FALSE(arrives(by_bit, Time()));
}

TEST_F(LinkTest, CorruptedPacketsStillArrive) {
  Link link = link_with({.kind = FaultKind::kCorrupt, .probability = 0.2});
  const Packets sent = send_back_to_back(link, 10'000);
  const auto corrupt = std::ranges::count_if(sent, [](const Packet& packet) { return packet.corrupt; });
  EXPECT_EQ(sent.size(), 10'000U);
  EXPECT_THAT(corrupt, is_binomial(10'000, 0.2));
  EXPECT_EQ(link.fault_losses()->at(FaultIndex{0}).packets, static_cast<std::uint64_t>(corrupt));
}

TEST_F(LinkTest, OnlyATapAtTheNearEndSeesWhatAFaultDrops) {
  const auto tapped_at = [&](TapEnd end) {
    Link link = link_with({.kind = FaultKind::kDown, .until = us(1)});
    link.tap(end);
    send_back_to_back(link, 2);
    return link.take_tapped();
  };
  const Packets near = tapped_at(TapEnd::kNear);
  ASSERT_THAT(ids_of(near), ElementsAre(0, 1));
  EXPECT_EQ(near[1].arrival, us(1));
  const Packets far = tapped_at(TapEnd::kFar);
  ASSERT_THAT(ids_of(far), ElementsAre(1));
  EXPECT_EQ(far[0].arrival, us(2) + kLatency);
}

}  // namespace
}  // namespace weft::fabric
