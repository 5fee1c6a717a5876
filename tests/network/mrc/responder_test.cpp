#include "network/mrc/fixture.h"
#include "network/mrc/peer_link.h"

namespace weft::mrc {
namespace {

class ResponderTest : public ::testing::Test {
 protected:
  Responder::Verdict arrive(const Write& write) { return responder.handle_write(write, false); }

  Config config = test_config();
  Responder responder{config, Psn(100)};
};

TEST_F(ResponderTest, PlacesPacketsInAnyOrderAndEachOnce) {
  EXPECT_TRUE(arrive(middle(102)).place);
  const Responder::Verdict late = arrive(middle(100));
  EXPECT_TRUE(late.place && late.out_of_order);
  for (const std::uint32_t psn : {100U, 102U}) {
    const Responder::Verdict again = arrive(middle(psn));
    EXPECT_TRUE(!again.place && again.duplicate && again.sack && again.ack);
  }
}

TEST_F(ResponderTest, DropsWhatLiesBeyondItsWindowInSilence) {
  const Responder::Verdict beyond = arrive(middle(228));
  EXPECT_FALSE(beyond.place || beyond.sack || beyond.ack);
  EXPECT_FALSE(responder.handle_trimmed(middle(228), Ev(), false));
  EXPECT_TRUE(arrive(middle(227)).place);
}

TEST_F(ResponderTest, ASackReportsTheGapTheTriggerAndTheBytes) {
  arrive(middle(100));
  arrive(middle(102));
  EXPECT_TRUE(responder.handle_write(middle(103), true).sack);
  const Sack sack = responder.make_sack(middle(103), Ev(1, 7), true);
  EXPECT_EQ(sack.cack_psn, Psn(100));
  EXPECT_EQ(sack.trigger_offset, 3);
  EXPECT_EQ(sack.bitmap_offset, 0);
  EXPECT_EQ(sack.bitmap, 0b1101);
  EXPECT_EQ(sack.out_of_order, 2);
  EXPECT_EQ(sack.received_bytes, 49) << "three packets of 4,180 nominal bytes, in units of 256";
  EXPECT_EQ(sack.entropy, Ev(1, 7));
  EXPECT_EQ(sack.advice, PathAdvice::kSkipOnce);
}

TEST_F(ResponderTest, SacksAboveTheThresholdAndForEveryRetransmission) {
  for (std::uint32_t psn = 100; psn < 104; ++psn) EXPECT_FALSE(arrive(middle(psn)).sack);
  EXPECT_TRUE(arrive(middle(104)).sack);
  responder.make_sack(middle(104), Ev(), false);
  EXPECT_FALSE(arrive(middle(105)).sack);
  Write resent = middle(106);
  resent.retransmission = true;
  EXPECT_TRUE(arrive(resent).sack);
  EXPECT_TRUE(responder.make_sack(resent, Ev(), false).retransmission);
}

TEST(Responder, TheBitmapStartsAtTheLowestArrivalNotYetReported) {
  Config config = test_config();
  config.window_packets = 1024;
  config.sack_threshold = 1U << 20;
  Responder responder(config, Psn(406));
  responder.handle_write(middle(800), false);
  // Five SACKs move the start of the bitmap from 405 to 725.
  for (int sacks = 0; sacks < 5; ++sacks) responder.make_sack(middle(800), Ev(), false);
  for (const std::uint32_t psn : {673U, 704U, 705U, 680U}) responder.handle_write(middle(psn), false);
  const Sack sack = responder.make_sack(middle(680), Ev(), false);
  EXPECT_EQ(sack.bitmap_offset, 268) << "the specification's example";
  EXPECT_EQ(sack.bitmap, 1ULL | 1ULL << 7 | 1ULL << 31 | 1ULL << 32);
  const Sack next = responder.make_sack(middle(680), Ev(), false);
  EXPECT_EQ(next.bitmap_offset + std::bit_width(next.bitmap) - 1, 800 - 405) << "the highest packet is shown";
}

TEST_F(ResponderTest, ARequestThatOvertookOthersIsAnsweredAgainWhenTheyHaveCome) {
  Write asking = middle(102);
  asking.ack_request = true;
  const Responder::Verdict early = arrive(asking);
  EXPECT_TRUE(early.sack && !early.ack);
  responder.make_sack(asking, Ev(), false);
  EXPECT_FALSE(arrive(middle(100)).sack);
  const Responder::Verdict closing = arrive(middle(101));
  EXPECT_TRUE(closing.sack && closing.ack);
  EXPECT_EQ(responder.make_ack().psn, Psn(102));
}

TEST_F(ResponderTest, ImmediatesWaitForAllThatWasPostedBefore) {
  arrive(only(102, 22));
  arrive(only(101, 11));
  EXPECT_FALSE(responder.poll_immediate());
  EXPECT_TRUE(arrive(only(100, std::nullopt)).ack);
  EXPECT_EQ(responder.poll_immediate(), 11);
  EXPECT_EQ(responder.poll_immediate(), 22);
  EXPECT_FALSE(responder.poll_immediate());
  EXPECT_EQ(responder.make_ack().msn, 3);
}

TEST_F(ResponderTest, TooManyWaitingImmediatesDrawANakOnceTheGapHasClosed) {
  config.max_immediates = 1;
  arrive(only(101, 1));
  const Responder::Verdict refused = arrive(only(102, 2));
  EXPECT_FALSE(refused.place || refused.ack);
  EXPECT_TRUE(arrive(only(100, std::nullopt)).ack);
  EXPECT_EQ(responder.make_ack().syndrome, Syndrome::kInvalidRequest);
  EXPECT_EQ(responder.make_ack().psn, Psn(102));
  EXPECT_TRUE(responder.failed());
}

TEST_F(ResponderTest, APayloadOfTheWrongLengthDrawsANak) {
  Write short_middle = middle(100);
  short_middle.payload = 4000;
  const Responder::Verdict verdict = arrive(short_middle);
  EXPECT_TRUE(verdict.ack && !verdict.place);
  EXPECT_EQ(responder.make_ack().syndrome, Syndrome::kInvalidRequest);
}

TEST_F(ResponderTest, ATrimmedPacketIsRefusedAndNotCounted) {
  EXPECT_EQ(responder.handle_trimmed(middle(101), Ev(1, 3), false).value().reason, NackReason::kTrimmed);
  const Nack nack = responder.handle_trimmed(middle(101), Ev(1, 3), true).value();
  EXPECT_EQ(nack.reason, NackReason::kTrimmedLastHop);
  EXPECT_EQ(nack.psn, Psn(101));
  EXPECT_EQ(nack.entropy, Ev(1, 3));
  const Sack sack = responder.handle_probe({0x9001}, Ev(), false);
  EXPECT_TRUE(sack.answers_probe);
  EXPECT_EQ(static_cast<std::uint16_t>(sack.trigger_offset), 0x9001);
  EXPECT_EQ(sack.received_bytes, 0);
  EXPECT_EQ(sack.out_of_order, 0);
}

TEST(PeerLink, RepeatsAPortStatusUpdateUntilItIsAnswered) {
  const Config config = test_config();
  PeerLink peer(config, true, 1);
  EXPECT_FALSE(peer.poll_request(Time(), Ev(), 0b11));
  const EndpointRequest update = peer.poll_request(Time(), Ev(), 0b01).value().message;
  EXPECT_EQ(update.ports, 0b01);
  EXPECT_FALSE(peer.poll_request(kRtt, Ev(), 0b01));
  EXPECT_TRUE(peer.poll_request(kRtt * 2, Ev(), 0b01));
  peer.handle_response({update.op, update.id});
  EXPECT_FALSE(peer.poll_request(kRtt * 9, Ev(), 0b01));
  EXPECT_EQ(peer.poll_request(kRtt * 9, Ev(), 0b11).value().message.ports, 0b11);
}

TEST(PeerLink, WhereSwitchesHashRepliesKeepToAnEvOnWhichAProbeCameBack) {
  const Config config = test_config();
  PeerLink peer(config, false, 1);
  const Routed<EndpointRequest> answered = peer.poll_request(Time(), Ev(1, 5), 0b11).value();
  EXPECT_EQ(answered.message.op, EndpointOp::kEvProbe);
  peer.handle_response({EndpointOp::kEvProbe, answered.message.id});
  EXPECT_NE(peer.poll_request(kRtt, Ev(1, 5), 0b11).value().ev, answered.ev);
  EXPECT_EQ(peer.reply_ev(Ev(1, 9)), answered.ev);
}

}  // namespace
}  // namespace weft::mrc
