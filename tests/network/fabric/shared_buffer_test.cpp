#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

class SharedBufferTest : public OutboxTest {
 protected:
  // 65,535 quanta of 512 bits.
  static constexpr Time kLongestPause = Time::ns(65'535) * 64;

  void build(FlowControl flow_control, std::int64_t shared, std::int64_t reserved = 0, double alpha = 1) {
    const BufferSpec::Port port{kRate, {{{flow_control, Bytes(reserved)}}}};
    buffer.emplace(BufferSpec{Bytes(shared), alpha, Bytes(kFrame), {port, port}});
  }
  SharedBuffer::Ingress ingress(PortIndex port) { return {port, links.at(port), class_id}; }
  // Returns how many of the frames were admitted.
  int admit(PortIndex port, int frames) {
    int admitted = 0;
    for (; frames > 0; --frames) admitted += buffer->admit(ingress(port), kFrame, 0, now, context) ? 1 : 0;
    return admitted;
  }
  void release(PortIndex port, int frames) {
    for (; frames > 0; --frames) buffer->release(ingress(port), kFrame, now, context);
  }
  std::vector<std::int64_t> pauses() { return amounts_of(take_sent(), LinkFrame::Kind::kPause); }
  std::vector<std::int64_t> credits() { return amounts_of(take_sent(), LinkFrame::Kind::kCreditLimit); }

  std::array<Link, 2> links{Link(link_of_port(0)), Link(link_of_port(1))};
  std::optional<SharedBuffer> buffer;
  ClassId class_id = kDefaultClass;
  Time now = us(7);
};

// Choudhury and Hahne's steady state: each of n congested queues holds alpha B / (1 + n alpha).
TEST_F(SharedBufferTest, CongestedQueuesStopAtTheDynamicThreshold) {
  constexpr std::int64_t kShared = 200'000;
  for (const double alpha : {0.125, 1.0, 4.0}) {
    for (const std::uint32_t count : {1U, 2U, 5U}) {
      build(FlowControl::kNone, kShared, 0, alpha);
      std::vector<std::uint32_t> queues(count);
      for (std::uint32_t offered = 0; offered < 1000; ++offered) {
        std::uint32_t& queue = queues[offered % count];
        if (buffer->admit(ingress(0), kFrame, queue, now, context)) queue += kFrame;
      }
      for (const std::uint32_t queue : queues) {
        EXPECT_NEAR(queue, alpha * kShared / (1 + count * alpha), kFrame)
            << count << " queues, alpha " << alpha;
      }
    }
  }
  EXPECT_THAT(take_sent(), IsEmpty());
}

TEST_F(SharedBufferTest, PfcPausesOnlyThePortThatCrossesTheThreshold) {
  build(FlowControl::kPfc, 10'000, 3000);
  EXPECT_EQ(admit(1, 5), 5);
  EXPECT_THAT(take_sent(), IsEmpty());
  EXPECT_EQ(admit(1, 1), 1);
  EXPECT_EQ(admit(0, 1), 1);
  const Packets sent = take_sent();
  EXPECT_THAT(amounts_of(on_port(sent, 1), LinkFrame::Kind::kPause), ElementsAre(kLongestPause.in_ps()));
  EXPECT_THAT(on_port(sent, 0), IsEmpty());
}

TEST_F(SharedBufferTest, HeadroomTakesWhatIsStillInFlightAndNoMore) {
  build(FlowControl::kPfc, 10'000, 3000);
  EXPECT_EQ(admit(0, 20), 5 + 3);
  EXPECT_EQ(pauses().size(), 1U);
  EXPECT_EQ(counters.pfc_pauses, 1U);
}

TEST_F(SharedBufferTest, PfcResumesWithEmptyHeadroomAndTwoFramesOfRoomBelowTheThreshold) {
  build(FlowControl::kPfc, 10'000, 3000);
  admit(0, 8);
  take_sent();
  release(0, 3);
  EXPECT_THAT(pauses(), IsEmpty());
  // Now 4 frames are held, and the threshold is 6.
  release(0, 1);
  EXPECT_THAT(pauses(), ElementsAre(0));
  EXPECT_EQ(buffer->renew_at(0), Time::never());
}

TEST_F(SharedBufferTest, APauseIsRenewedHalfwayThroughAndCountedOnce) {
  build(FlowControl::kPfc, 10'000, 3000);
  admit(0, 6);
  ASSERT_EQ(buffer->renew_at(0), now + kLongestPause / 2);
  buffer->renew(0, links[0], buffer->renew_at(0), context);
  EXPECT_THAT(pauses(), ElementsAre(kLongestPause.in_ps(), kLongestPause.in_ps()));
  EXPECT_EQ(buffer->renew_at(0), now + kLongestPause);
  EXPECT_EQ(counters.pfc_pauses, 1U);
}

TEST_F(SharedBufferTest, ARenewalResumesInsteadIfOtherPortsHaveFreedTheBuffer) {
  build(FlowControl::kPfc, 10'000, 3000);
  admit(1, 4);
  admit(0, 4);
  release(0, 1);
  release(1, 4);
  EXPECT_THAT(pauses(), ElementsAre(kLongestPause.in_ps()));
  buffer->renew(0, links[0], buffer->renew_at(0), context);
  EXPECT_THAT(pauses(), ElementsAre(0));
}

TEST(PfcHeadroom, CoversTheRoundTripTwoFramesAndTheResponseTime) {
  EXPECT_EQ(pfc_headroom(Rate::gbps(100), us(2), Bytes(4200)), Bytes(25'000 + 2 * 4200 + 819 + 394 * 64));
  EXPECT_EQ(pfc_headroom(Rate::gbps(400), us(2), Bytes(4200)), Bytes(100'000 + 2 * 4200 + 819 + 905 * 64));
}

TEST_F(SharedBufferTest, CreditReturnsAsARunningTotalInSixteenthsOfThePortsMemory) {
  build(FlowControl::kCredit, 0, 32'000);
  admit(0, 5);
  release(0, 1);
  EXPECT_THAT(credits(), IsEmpty());
  release(0, 4);
  EXPECT_THAT(credits(), ElementsAre(31'000 + 2000, 31'000 + 4000));
}

TEST_F(SharedBufferTest, APacketThatNeverWaitsStillReturnsItsCredit) {
  build(FlowControl::kCredit, 0, 16'000);
  buffer->pass(ingress(0), kFrame, now, context);
  EXPECT_THAT(credits(), ElementsAre(15'000 + kFrame));
}

TEST_F(SharedBufferTest, ASenderThatKeepsToItsCreditFillsThePortsMemoryExactly) {
  build(FlowControl::kCredit, 100'000, 16'000);
  LinkGate gate(initial_credit(Bytes(16'000), Bytes(kFrame)));
  for (; gate.is_open(now); gate.count_sent(kFrame)) ASSERT_EQ(admit(0, 1), 1);
  EXPECT_EQ(admit(0, 1), 0);
}

TEST_F(SharedBufferTest, ASyncRestoresTheCreditOfPacketsThatWereLost) {
  build(FlowControl::kCredit, 0, 16'000);
  admit(0, 2);
  buffer->handle_sync(ingress(0), 5000, now, context);
  EXPECT_THAT(credits(), ElementsAre(15'000 + 3000));
}

}  // namespace
}  // namespace weft::fabric
