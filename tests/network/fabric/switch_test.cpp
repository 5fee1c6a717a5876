// The two packet switches, through Device::run alone. NIC n is on port n, and ports 4 to 7 are uplinks.
#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

constexpr std::uint32_t kRemoteNic = 9;

// Copies of `packet`, numbered from its id on, that arrive `gap` apart. By default all of them have come
// before the first has left.
Packets burst_of(std::uint32_t count, Packet packet, Time gap = kInstant) {
  Packets packets;
  packets.reserve(count);
  for (std::uint32_t index = 0; index < count; ++index) {
    packets.push_back(packet);
    packet.arrival += gap;
    packet.connection = ConnectionId{index_of(packet.connection) + 1};
  }
  return packets;
}

Packets operator+(Packets first, const Packets& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Packet from_uplink(CodePoint code_point = CodePoint::kData, Time arrival = {}) {
  Packet packet = data_packet(0, 0, arrival, 4);
  packet.code_point = code_point;
  if (is_trimmed(code_point)) packet.wire_bytes = kSmallFrame;
  return packet;
}

Packets link_frame(const LinkFrame& frame, Time arrival, PortIndex port) {
  Packet packet = control_packet(0, 0, arrival, port);
  packet.kind = PacketKind::kLinkFrame;
  packet.set_body(frame);
  return {packet};
}

Packets pause_port_0(Time arrival, Time length) {
  return link_frame({LinkFrame::Kind::kPause, length.in_ps()}, arrival, 0);
}

class EitherSwitchTest : public SwitchTest, public testing::WithParamInterface<SwitchKind> {};

INSTANTIATE_TEST_SUITE_P(, EitherSwitchTest, testing::Values(SwitchKind::kLossy, SwitchKind::kBuffered),
                         [](const auto& each) {
                           return each.param == SwitchKind::kLossy ? "Lossy" : "Buffered";
                         });

TEST_P(EitherSwitchTest, DataLeavesInOrderAndBackToBackWithoutDelayingOtherPorts) {
  build({.kind = GetParam()});
  const Packets sent = run(burst_of(4, from_uplink()) + Packets{data_packet(9, 1, Time::ns(5), 4)});
  EXPECT_THAT(ids_of(on_port(sent, 0)), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(starts_of(on_port(sent, 0)), ElementsAre(us(0), us(1), us(2), us(3)));
  EXPECT_THAT(starts_of(on_port(sent, 1)), ElementsAre(Time::ns(5)));
  EXPECT_EQ(device->stats(0, us(10)).peak_queue, Bytes(3000));
  EXPECT_EQ(device->stats(0, us(10)).queue, Bytes());
}

TEST_P(EitherSwitchTest, ControlOvertakesWaitingDataButNotThePacketOnTheLink) {
  build({.kind = GetParam()});
  const Packets sent = run(burst_of(3, from_uplink()) + Packets{control_packet(9, 0, Time::ns(500), 5)});
  EXPECT_THAT(ids_of(sent), ElementsAre(0, 9, 1, 2));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(0), us(1), Time::ns(1100), Time::ns(2100)));
}

TEST_P(EitherSwitchTest, APacketIsMarkedByTheQueueThatItLeavesBehind) {
  build({.kind = GetParam(), .ecn = {.kmin = 1500, .kmax = 1500}});
  EXPECT_THAT(marks_of(run(burst_of(5, from_uplink()))), ElementsAre(false, true, true, false, false));
  EXPECT_EQ(counters.ecn_marks, 2U);
  EXPECT_EQ(device->stats(0, us(10)).ecn_marks, 2U);
}

TEST_P(EitherSwitchTest, MarkingOnArrivalGoesByTheQueueAhead) {
  build({.kind = GetParam(), .ecn = {.kmin = 1500, .kmax = 1500, .on_arrival = true}});
  EXPECT_THAT(marks_of(run(burst_of(5, from_uplink()))), ElementsAre(false, false, false, true, true));
}

TEST_P(EitherSwitchTest, OnlyDataCountsAsHopsAndOnlyUplinksAsFabricBytes) {
  build({.kind = GetParam()});
  const Packet up = data_packet(0, kRemoteNic, us(1), 1);
  run({from_uplink(), up, control_packet(0, kRemoteNic, us(2), 1)});
  EXPECT_EQ(counters.data_packet_hops, 2U);
  EXPECT_EQ(counters.fabric_bytes, up.payload_bytes);
}

TEST_P(EitherSwitchTest, AWindowEndsJustBeforeItsEndAndTheNextGoesOnFromThere) {
  build({.kind = GetParam()});
  EXPECT_THAT(starts_of(run(burst_of(4, from_uplink()), us(2))), ElementsAre(us(0), us(1)));
  EXPECT_EQ(device->packets_queued(), 2U);
  EXPECT_EQ(device->run({}, us(2), context), us(2));
  EXPECT_THAT(starts_of(run({})), ElementsAre(us(2), us(3)));
  EXPECT_EQ(device->run({}, Time::seconds(1), context), Time::never());
}

class LossySwitchTest : public SwitchTest {
 protected:
  LossySwitchTest() { build({.kind = SwitchKind::kLossy}); }

  static std::uint64_t count_with(const Packets& sent, CodePoint code_point) {
    return static_cast<std::uint64_t>(
        std::ranges::count_if(sent, [&](const Packet& packet) { return packet.code_point == code_point; }));
  }
  // One frame is on the link, and the queue's limit of 8 varies by an eighth.
  static auto fills_the_queue() { return testing::AllOf(testing::Ge(1U + 7), testing::Le(1U + 9)); }
};

TEST_F(LossySwitchTest, DataThatMayNotBeTrimmedIsDroppedAtAFullQueue) {
  const Packets sent = run(burst_of(20, from_uplink()));
  EXPECT_THAT(sent.size(), fills_the_queue());
  EXPECT_EQ(counters.queue_drops, 20 - sent.size());
  EXPECT_EQ(device->stats(0, us(100)).drops, counters.queue_drops);
}

TEST_F(LossySwitchTest, AFullQueueTrimsToTheHeaderAndKeepsThePayloadLength) {
  const Packet whole = from_uplink(CodePoint::kTrimmable);
  const Packets sent = run(burst_of(20, whole));
  ASSERT_EQ(sent.size(), 20U);
  EXPECT_THAT(20 - counters.trims, fills_the_queue());
  EXPECT_EQ(count_with(sent, CodePoint::kTrimmedLastHop), counters.trims);
  for (const Packet& packet : sent) {
    EXPECT_EQ(packet.wire_bytes, is_trimmed(packet.code_point) ? kSmallFrame : kFrame);
    EXPECT_EQ(packet.payload_bytes, whole.payload_bytes);
  }
}

TEST_F(LossySwitchTest, ATrimAtAnUplinkIsNotCalledLastHop) {
  Packet whole = data_packet(0, kRemoteNic);
  whole.code_point = CodePoint::kTrimmable;
  const Packets sent = run(burst_of(20, whole));
  EXPECT_THAT(20 - count_with(sent, CodePoint::kTrimmed), fills_the_queue());
}

TEST_F(LossySwitchTest, TrimmedPacketsAndDataShareTheLinkEquallyInBytes) {
  const Packets sent =
      run(burst_of(4, from_uplink()) + burst_of(30, from_uplink(CodePoint::kTrimmed, Time::ns(1))));
  Packets data = sent;
  std::erase_if(data, [](const Packet& packet) { return is_trimmed(packet.code_point); });
  // A header goes first. From then on ten headers, which take as long as one frame, go between two frames.
  EXPECT_THAT(starts_of(data), ElementsAre(us(0), Time::ns(1100), Time::ns(3100), Time::ns(5100)));
  EXPECT_EQ(sent.size(), 34U);
  EXPECT_EQ(counters.trims, 0U);
}

TEST_F(LossySwitchTest, TrimmedAndControlPacketsAreDroppedBeyondThePriorityLimit) {
  constexpr std::size_t kKept = 1 + 4 * kFrame / kSmallFrame;
  const Packets sent =
      run(burst_of(50, from_uplink(CodePoint::kTrimmed)) + burst_of(50, control_packet(0, 1, us(1), 4)));
  EXPECT_EQ(on_port(sent, 0).size(), kKept);
  EXPECT_EQ(on_port(sent, 1).size(), kKept);
  EXPECT_EQ(counters.queue_drops, 2 * (50 - kKept));
}

class BufferedSwitchTest : public SwitchTest {
 protected:
  void build_with_pfc(Time watchdog = Time::never()) {
    build({.kind = SwitchKind::kBuffered,
           .flow_control = FlowControl::kPfc,
           .reserved = Bytes(3000),
           .watchdog = watchdog});
  }
  // At line rate from an uplink to NIC 0, the first at 1 us.
  static Packets stream_of(std::uint32_t count) {
    return burst_of(count, from_uplink(CodePoint::kData, us(1)), us(1));
  }
};

TEST_F(BufferedSwitchTest, WithoutFlowControlAQueueDropsBeyondTheDynamicThreshold) {
  build({.kind = SwitchKind::kBuffered});
  EXPECT_THAT(ids_of(run(burst_of(10, from_uplink()))), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(counters.queue_drops, 4U);
}

TEST_F(BufferedSwitchTest, APauseHoldsDataUntilItIsLiftedAndLetsControlPass) {
  build_with_pfc();
  const Packets sent = run(pause_port_0(Time(), us(100)) + stream_of(2) +
                           Packets{control_packet(9, 0, us(5), 4)} + pause_port_0(us(30), Time()));
  EXPECT_THAT(ids_of(sent), ElementsAre(9, 0, 1));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(5), us(30), us(31)));
  EXPECT_EQ(device->stats(0, us(200)).paused, us(30));
}

TEST_F(BufferedSwitchTest, ACorruptPauseIsIgnored) {
  build_with_pfc();
  Packets pause = pause_port_0(Time(), us(100));
  pause[0].corrupt = true;
  EXPECT_THAT(starts_of(run(pause + stream_of(1))), ElementsAre(us(1)));
  EXPECT_EQ(counters.corrupt_drops, 1U);
}

TEST_F(BufferedSwitchTest, APauseSpreadsUpstreamWithoutLossAndIsLiftedAsTheQueueDrains) {
  build_with_pfc();
  const Packets sent = run(pause_port_0(Time(), us(100)) + stream_of(8));
  // The sixth frame crosses the threshold of five, and the fourth to leave makes room for two.
  EXPECT_THAT(starts_of(on_port(sent, 4)), ElementsAre(us(6), us(103)));
  EXPECT_THAT(amounts_of(on_port(sent, 4), LinkFrame::Kind::kPause), ElementsAre(testing::Gt(0), 0));
  EXPECT_EQ(on_port(sent, 0).size(), 8U);
}

TEST_F(BufferedSwitchTest, APauseIsRenewedForAsLongAsTheQueueIsHeld) {
  build_with_pfc();
  const Packets upstream = on_port(run(pause_port_0(Time(), Time::ms(5)) + stream_of(6), Time::ms(5)), 4);
  const Time half = Time::ps(amounts_of(upstream, LinkFrame::Kind::kPause).at(0)) / 2;
  EXPECT_THAT(starts_of(upstream), ElementsAre(us(6), us(6) + half, us(6) + half * 2));
}

TEST_F(BufferedSwitchTest, AHeldQueueReportsThePortsThatItBlocks) {
  build_with_pfc();
  run(pause_port_0(Time(), us(100)) + stream_of(3), us(50));
  EXPECT_THAT(device->buffer_dependencies(Time()), IsEmpty());
  EXPECT_THAT(device->buffer_dependencies(us(1)), ElementsAre(testing::FieldsAre(4U, 0U)));
  run({});
  EXPECT_THAT(device->buffer_dependencies(us(200)), IsEmpty());
}

TEST_F(BufferedSwitchTest, TheWatchdogEmptiesAHeldQueueAndDropsForAsLongAgain) {
  build_with_pfc(us(50));
  run(pause_port_0(Time(), us(120)) + stream_of(6), us(51));
  EXPECT_EQ(counters.watchdog_drops, 0U);
  EXPECT_THAT(amounts_of(run({}, us(52)), LinkFrame::Kind::kPause), ElementsAre(0));
  EXPECT_EQ(counters.watchdog_drops, 6U);
  const Packets sent = run({data_packet(7, 0, us(101) - kInstant, 4), data_packet(8, 0, us(101), 5)});
  EXPECT_THAT(ids_of(sent), ElementsAre(8));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(120)));
  EXPECT_EQ(counters.watchdog_drops, 7U);
}

TEST_F(BufferedSwitchTest, APortOutOfCreditAsksForMoreAndReturnsCreditOnlyForWhatHasLeft) {
  build({.kind = SwitchKind::kBuffered,
         .flow_control = FlowControl::kCredit,
         .reserved = Bytes(16'000),
         .credit = Bytes(1000)});
  const Packets before = run(stream_of(3), us(8));
  ASSERT_THAT(starts_of(on_port(before, 0)), ElementsAre(us(1), us(2), us(3)));
  EXPECT_THAT(amounts_of({on_port(before, 0).back()}, LinkFrame::Kind::kCreditSync), ElementsAre(2000));
  EXPECT_THAT(amounts_of(on_port(before, 4), LinkFrame::Kind::kCreditLimit), ElementsAre(16'000, 17'000));

  const Packets after = run(link_frame({LinkFrame::Kind::kCreditLimit, 2000}, us(8), 0));
  EXPECT_THAT(ids_of(on_port(after, 0)), ElementsAre(2));
  EXPECT_THAT(starts_of(on_port(after, 0)), ElementsAre(us(8)));
  EXPECT_THAT(amounts_of(on_port(after, 4), LinkFrame::Kind::kCreditLimit), ElementsAre(18'000));
}

TEST_F(BufferedSwitchTest, DlbSpreadsOneFlowOverAllUplinksEvenly) {
  build({.kind = SwitchKind::kBuffered, .shared = Bytes::mib(1), .dlb = true});
  Packet packet = data_packet(0, kRemoteNic);
  packet.adaptive = true;
  const Packets sent = run(burst_of(40, packet));
  for (PortIndex port = 4; port < 8; ++port) EXPECT_EQ(on_port(sent, port).size(), 10U);
}

}  // namespace
}  // namespace weft::fabric
