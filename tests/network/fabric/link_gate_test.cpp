#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

class LinkGateTest : public OutboxTest {
 protected:
  static LinkFrame pause_for(Time time) { return {LinkFrame::Kind::kPause, time.in_ps()}; }
  static LinkFrame limit_of(std::int64_t bytes) { return {LinkFrame::Kind::kCreditLimit, bytes}; }

  Link link{link_of_port(0)};
};

TEST_F(LinkGateTest, APauseExpiresByItself) {
  LinkGate gate;
  gate.handle(us(5), pause_for(us(10)));
  EXPECT_FALSE(gate.is_open(us(15) - kInstant));
  EXPECT_TRUE(gate.is_open(us(15)));
  EXPECT_EQ(gate.wait(us(6), link, context), us(15));
  EXPECT_THAT(take_sent(), IsEmpty());
}

TEST_F(LinkGateTest, EachPauseReplacesTheLastAndOnlyTimeSpentPausedIsCounted) {
  LinkGate gate;
  gate.handle(us(5), pause_for(us(10)));
  EXPECT_EQ(gate.closed_time(us(8)), us(3));
  gate.handle(us(10), pause_for(us(10)));
  EXPECT_FALSE(gate.is_open(us(16)));
  gate.handle(us(17), pause_for(Time()));
  EXPECT_TRUE(gate.is_open(us(17)));
  EXPECT_EQ(gate.closed_time(us(100)), us(12));
}

TEST_F(LinkGateTest, APacketMayStartUntilMoreThanTheCreditLimitHasBeenSent) {
  LinkGate gate(Bytes(2000));
  gate.count_sent(2000);
  EXPECT_TRUE(gate.is_open(Time()));
  gate.count_sent(1);
  EXPECT_FALSE(gate.is_open(Time()));
  gate.handle(us(1), limit_of(2001));
  EXPECT_TRUE(gate.is_open(us(1)));
}

TEST_F(LinkGateTest, APortWithoutCreditSendsItsTotalEveryTenMicroseconds) {
  LinkGate gate(Bytes(2000));
  gate.count_sent(3000);
  EXPECT_EQ(gate.wait(us(1), link, context), us(11));
  EXPECT_EQ(gate.wait(us(5), link, context), us(11));
  EXPECT_EQ(gate.wait(us(11), link, context), us(21));
  const Packets sent = take_sent();
  EXPECT_THAT(amounts_of(sent, LinkFrame::Kind::kCreditSync), ElementsAre(3000, 3000));
  EXPECT_THAT(starts_of(sent), ElementsAre(us(1), us(11)));
  gate.handle(us(14), limit_of(5000));
  EXPECT_EQ(gate.closed_time(us(100)), us(13));
}

TEST_F(LinkGateTest, APortThatHasLostItsCarrierDoesNotWaitForCredit) {
  const FaultSpec outage{.kind = FaultKind::kDown};
  LinkCondition condition;
  condition.add({FaultIndex{0}, &outage});
  Link down(link_of_port(0, condition));
  LinkGate gate(Bytes(2000));
  gate.count_sent(3000);
  EXPECT_EQ(gate.wait(us(1), down, context), us(1) + kInstant);
  EXPECT_TRUE(gate.is_open(us(1) + kInstant));
}

TEST_F(LinkGateTest, ALinkFrameWaitsOnlyForThePacketOnTheLink) {
  link.transmit(data_packet(), Time(), context);
  send_link_frame(link, pause_for(us(1)), Time::ns(300), context);
  EXPECT_THAT(starts_of(take_sent()), ElementsAre(us(0), us(1)));
}

}  // namespace
}  // namespace weft::fabric
