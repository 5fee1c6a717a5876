// Each end alone, given packets one by one.
#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "network/roce/requestor.h"
#include "network/roce/responder.h"

namespace weft::roce {
namespace {

using Psns = std::vector<std::uint32_t>;
using Acks = std::vector<Ack>;

Ack ack(std::uint32_t expected, AckKind kind = AckKind::kAck) {
  return {.expected = Psn(expected), .kind = kind};
}
Ack gap(std::uint32_t expected, std::uint32_t start, std::uint32_t length) {
  return {Psn(expected), Psn(start), length, AckKind::kGap};
}

TEST(WireSizes, AddUpTheHeaders) {
  const auto in_order = [](Framing framing, const Write& write, std::uint32_t payload) {
    return wire_bytes(framing, Ordering::kInOrder, write, payload);
  };
  EXPECT_EQ(in_order(Framing::kIpv4, {}, 4096), 4096 + 82);
  EXPECT_EQ(in_order(Framing::kIpv6, {}, 4096), 4096 + 102);
  EXPECT_EQ(in_order(Framing::kInfiniBand, {}, 4096), 4096 + 26);
  EXPECT_EQ(in_order(Framing::kIpv4, {.first = true, .has_immediate = true}, 5), 8 + 82 + 16 + 4);
  EXPECT_EQ(wire_bytes(Framing::kIpv4, Ordering::kOutOfOrder, {}, 4096), 4096 + 82 + 16);
  EXPECT_EQ(wire_bytes(Framing::kIpv4, Ack{}), 66 + kPreambleAndGap);
  EXPECT_EQ(wire_bytes(Framing::kIpv4, gap(0, 0, 1)), 74 + kPreambleAndGap);
  EXPECT_EQ(wire_bytes(Framing::kIpv4, Cnp{}), 78 + kPreambleAndGap);
}

class RequestorTest : public testing::Test {
 protected:
  void post_packets(std::int64_t count) { qp.post(Bytes(count * config.mtu), std::nullopt, 0); }
  Psns send(Time now, std::size_t most = 1000) {
    Psns sent;
    while (sent.size() < most) {
      const std::optional<Transmit> packet = qp.poll_transmit(now);
      if (!packet) break;
      sent.push_back(packet->header.psn.value());
      if (packet->header.ack_request) requests.push_back(sent.back());
    }
    return sent;
  }

  Config config{.timeout = Time::ms(1)};
  Requestor qp{config};
  Psns requests;
};

TEST_F(RequestorTest, CutsMessagesIntoPacketsAndCompletesThemInOrder) {
  EXPECT_EQ(qp.ready_at(), Time::never());
  qp.post(Bytes(4097), 77, 1);
  qp.post(Bytes(0), std::nullopt, 2);
  const Transmit head = *qp.poll_transmit(Time());
  const Transmit tail = *qp.poll_transmit(Time());
  const Transmit empty = *qp.poll_transmit(Time());
  EXPECT_TRUE(head.header.first && !head.header.last && !head.header.has_immediate);
  EXPECT_TRUE(!tail.header.first && tail.header.last && tail.header.has_immediate);
  EXPECT_TRUE(empty.header.first && empty.header.last && !empty.header.has_immediate);
  EXPECT_EQ(tail.header.immediate, 77);
  EXPECT_EQ((Psns{head.payload_bytes, tail.payload_bytes, empty.payload_bytes}), (Psns{4096, 1, 0}));
  EXPECT_EQ((Psns{head.wire_bytes, tail.wire_bytes, empty.wire_bytes}), (Psns{4194, 90, 98}));

  qp.handle_ack(Time(), ack(1));
  EXPECT_FALSE(qp.poll_completion());
  qp.handle_ack(Time(), ack(3));
  EXPECT_EQ(qp.poll_completion(), 1);
  EXPECT_EQ(qp.poll_completion(), 2);
  EXPECT_FALSE(qp.poll_completion());
  EXPECT_TRUE(qp.idle());
  EXPECT_EQ(qp.next_deadline(), Time::never());
}

TEST_F(RequestorTest, TakesMessagesOfUpToTwoGibibytes) {
  EXPECT_THROW(qp.post(kMaxMessage + Bytes(1), std::nullopt, 0), std::logic_error);
  qp.post(kMaxMessage, std::nullopt, 0);
  Bytes sent;
  while (const std::optional<Transmit> packet = qp.poll_transmit(Time()))
    sent += Bytes(packet->payload_bytes);
  EXPECT_EQ(sent, kMaxMessage);
}

TEST_F(RequestorTest, AsksForAnAckEverySixteenPacketsAndAtTheEnd) {
  post_packets(35);
  send(Time());
  EXPECT_EQ(requests, (Psns{15, 31, 34}));
}

TEST_F(RequestorTest, GoesBackToANakAndIgnoresStaleOrImpossibleOnes) {
  post_packets(5);
  send(Time());
  qp.handle_ack(Time(), ack(2, AckKind::kGoBack));
  EXPECT_TRUE(qp.poll_transmit(Time())->header.retransmitted);
  EXPECT_EQ(send(Time()), (Psns{3, 4}));
  qp.handle_ack(Time(), ack(1, AckKind::kGoBack));
  qp.handle_ack(Time(), ack(6));
  EXPECT_EQ(send(Time()), Psns{});
  EXPECT_FALSE(qp.idle());
}

TEST_F(RequestorTest, TimeoutDoublesAfterEightExpiriesUpToItsCap) {
  config.max_timeout = Time::ms(6);
  post_packets(3);
  send(Time());
  Time now;
  for (const int wait : {1, 2, 4, 6, 6}) {
    for (int expiry = 0; expiry < 8; ++expiry) {
      now += Time::ms(wait);
      ASSERT_EQ(qp.next_deadline(), now);
      EXPECT_EQ(send(now - Time::ps(1)), Psns{});
      EXPECT_EQ(send(now), Psns{0});
    }
  }
  EXPECT_EQ(qp.timeouts(), 40);
}

TEST_F(RequestorTest, EachProgressHalvesTheTimeoutDownToTheLeast) {
  post_packets(5);
  send(Time());
  Time now;
  for (int expiry = 0; expiry < 24; ++expiry) send(now = qp.next_deadline());
  EXPECT_EQ(qp.next_deadline(), now + Time::ms(8));
  std::uint32_t acknowledged = 0;
  for (const int wait : {4, 2, 1, 1}) {
    qp.handle_ack(now, ack(++acknowledged));
    send(now);
    EXPECT_EQ(qp.next_deadline(), now + Time::ms(wait));
  }
}

TEST_F(RequestorTest, TriesOnceMoreAfterThirtySecondsAndThenGivesUp) {
  post_packets(3);
  send(Time());
  while (qp.next_deadline() < Time::seconds(30)) send(qp.next_deadline());
  EXPECT_EQ(send(Time::seconds(30)), Psns{0});
  const Time end = Time::seconds(30) + config.timeout;
  EXPECT_EQ(qp.next_deadline(), end);
  EXPECT_FALSE(qp.failed());
  qp.handle_ack(end, ack(3));
  EXPECT_TRUE(qp.failed());
  EXPECT_FALSE(qp.poll_completion());
  EXPECT_EQ(qp.ready_at(), Time::never());
  EXPECT_EQ(qp.next_deadline(), Time::never());
}

TEST_F(RequestorTest, RandomBitsChooseThePointOfTheRangeAtWhichTheTimeoutStarts) {
  config.timer_spread = 0.25;
  for (const int bits : {0, 64, 128}) {
    Requestor other(config, Time(), static_cast<std::uint8_t>(bits));
    other.post(Bytes(1), std::nullopt, 0);
    other.poll_transmit(Time());
    EXPECT_EQ(other.next_deadline(), Time::ms(1) + Time::us(250) * bits / 256);
  }
}

TEST_F(RequestorTest, ProgressRestartsTheTimerAndReopensTheWindow) {
  post_packets(3);
  send(Time());
  send(Time::ms(1));
  qp.handle_ack(Time::ms(2), ack(1));
  EXPECT_EQ(send(Time::ms(2)), (Psns{1, 2}));
  EXPECT_EQ(qp.next_deadline(), Time::ms(3));
}

TEST_F(RequestorTest, TimeoutCanStayConstant) {
  config.double_timeout = false;
  post_packets(1);
  for (int expiry = 0; expiry < 300; ++expiry) ASSERT_EQ(send(Time::ms(expiry)), Psns{0});
}

TEST_F(RequestorTest, APausedQpDoesNotTimeOutOnPacketsThatAskedForNoAck) {
  post_packets(40);
  send(Time(), 20);
  qp.handle_ack(Time::us(10), ack(16));
  EXPECT_EQ(qp.next_deadline(), Time::never());
  EXPECT_EQ(send(Time::seconds(1), 1), Psns{20});
}

TEST_F(RequestorTest, APausedQpTimesOutOnceUntilItsRetryLeaves) {
  post_packets(1);
  send(Time());
  qp.handle_timeout(Time::ms(1));
  EXPECT_EQ(qp.next_deadline(), Time::seconds(30));
  send(Time::ms(500));
  EXPECT_EQ(qp.next_deadline(), Time::ms(501));
}

TEST_F(RequestorTest, ResendsOnlyAGapAndKeepsWithinTheWindow) {
  config.ordering = Ordering::kOutOfOrder;
  config.reorder_window = 6;
  qp = Requestor(config);
  post_packets(20);
  EXPECT_EQ(send(Time()).size(), 6);
  EXPECT_EQ(requests, Psns{5});
  qp.handle_ack(Time(), gap(1, 1, 2));
  qp.handle_ack(Time(), gap(1, 4, 1));
  EXPECT_EQ(send(Time()), (Psns{1, 2, 4, 6}));
  qp.handle_ack(Time(), gap(1, 5, 1));
  qp.handle_ack(Time(), ack(6));
  EXPECT_EQ(send(Time(), 1), Psns{7});
}

TEST_F(RequestorTest, PacesAtTheControllersRateEvenIfEachPacketLeavesLate) {
  config.congestion = congestion::default_config("dcqcn-published", Rate::gbps(40));
  post_packets(100);
  send(Time(), 1);
  qp.handle_cnp(Time());
  const Time spacing = Rate::gbps(20).time_for(Bytes(4178));
  for (int sent = 0; sent < 20; ++sent) {
    ASSERT_EQ(qp.ready_at(), spacing * sent);
    ASSERT_EQ(send(qp.ready_at() + Time::ns(100)).size(), 1);
  }
}

TEST_F(RequestorTest, AsksForAnAckOnEveryPacketAtTheRateFloor) {
  config.congestion = congestion::default_config("dcqcn-published", Rate::gbps(40));
  for (int cut = 0; cut < 20; ++cut) qp.handle_cnp(Time());
  post_packets(100);
  EXPECT_EQ(send(Time()), Psns{0});
  EXPECT_EQ(requests, Psns{0});
}

class ResponderTest : public testing::Test {
 protected:
  Arrival receive(std::uint32_t psn, Write write = {}) {
    write.psn = Psn(psn);
    return qp.handle_write(now, write, false);
  }
  Acks replies() {
    Acks acks;
    while (const std::optional<Ack> reply = qp.poll_ack()) acks.push_back(*reply);
    return acks;
  }
  bool cnp_at(Time time) { return qp.handle_write(time, {}, true).send_cnp; }

  Config config;
  Responder qp{config};
  Time now;
};

TEST_F(ResponderTest, SendsOneNakForEachGap) {
  EXPECT_EQ(receive(0).placement, Placement::kNew);
  EXPECT_EQ(replies(), Acks{});
  EXPECT_EQ(receive(2).placement, Placement::kDiscarded);
  EXPECT_EQ(replies(), Acks{ack(1, AckKind::kGoBack)});
  receive(3, {.ack_request = true});
  EXPECT_EQ(replies(), Acks{});
  EXPECT_TRUE(receive(1).out_of_order);
  receive(3);
  EXPECT_EQ(replies(), Acks{ack(2, AckKind::kGoBack)});
  EXPECT_EQ(qp.next_deadline(), Time::never());
}

TEST_F(ResponderTest, AcknowledgesADuplicateAgainButGivesItsImmediateOnce) {
  const Write write{.immediate = 9, .last = true, .has_immediate = true, .ack_request = true};
  receive(0, write);
  EXPECT_EQ(replies(), Acks{ack(1)});
  EXPECT_EQ(qp.poll_immediate(), 9);
  EXPECT_EQ(receive(0, write).placement, Placement::kDuplicate);
  EXPECT_EQ(replies(), Acks{ack(1)});
  EXPECT_FALSE(qp.poll_immediate());
}

TEST_F(ResponderTest, AcknowledgesATrickleUnasked) {
  now = Time::seconds(1);
  receive(0);
  EXPECT_EQ(replies(), Acks{});
  now += config.ack_delay();
  receive(1);
  EXPECT_EQ(replies(), Acks{ack(2)});
  receive(2);
  EXPECT_EQ(replies(), Acks{});
}

TEST_F(ResponderTest, HoldsAcksAndImmediatesUntilTheGapBeforeThemCloses) {
  config.ordering = Ordering::kOutOfOrder;
  const Write second{.immediate = 2, .last = true, .has_immediate = true, .ack_request = true};
  EXPECT_FALSE(receive(2, second).out_of_order);
  EXPECT_TRUE(receive(1, {.immediate = 1, .last = true, .has_immediate = true}).out_of_order);
  EXPECT_FALSE(qp.poll_immediate());
  EXPECT_EQ(replies(), Acks{});
  EXPECT_EQ(receive(0).placement, Placement::kNew);
  EXPECT_EQ(replies(), Acks{ack(3)});
  EXPECT_EQ(qp.poll_immediate(), 1);
  EXPECT_EQ(qp.poll_immediate(), 2);
  EXPECT_EQ(qp.next_deadline(), Time::never());
}

TEST_F(ResponderTest, ReportsWhatIsStillMissingOfEachGapAfterItsOwnTimeout) {
  config.ordering = Ordering::kOutOfOrder;
  receive(4);
  now = Time::us(30);
  receive(1);
  receive(6);
  EXPECT_EQ(qp.next_deadline(), Time::us(100));
  qp.handle_timeout(Time::us(100));
  EXPECT_EQ(replies(), (Acks{gap(0, 0, 1), gap(0, 2, 2)}));
  EXPECT_EQ(qp.next_deadline(), Time::us(130));
  qp.handle_timeout(Time::us(130));
  EXPECT_EQ(replies(), Acks{gap(0, 5, 1)});
  EXPECT_EQ(qp.next_deadline(), Time::never());
}

TEST_F(ResponderTest, AFullWindowIsNoSignOfLossButWhatLiesBeyondItIsDiscarded) {
  config.ordering = Ordering::kOutOfOrder;
  receive(0);
  for (std::uint32_t psn = 2; psn < 1024; ++psn) receive(psn);
  EXPECT_EQ(receive(1024).placement, Placement::kNew);
  EXPECT_EQ(replies(), Acks{});
  EXPECT_EQ(receive(1025).placement, Placement::kDiscarded);
  EXPECT_EQ(receive(5).placement, Placement::kDuplicate);
}

TEST_F(ResponderTest, SendsAtMostOneCnpInAnIntervalAndNoneWithoutAController) {
  EXPECT_TRUE(cnp_at(Time::us(1)));
  EXPECT_FALSE(cnp_at(Time::us(17) - Time::ps(1)));
  EXPECT_TRUE(cnp_at(Time::us(17)));
  now = Time::us(20);
  EXPECT_FALSE(receive(1).send_cnp);
  config.congestion = congestion::default_config("none", Rate::gbps(400));
  EXPECT_FALSE(cnp_at(Time::us(50)));
}

}  // namespace
}  // namespace weft::roce
