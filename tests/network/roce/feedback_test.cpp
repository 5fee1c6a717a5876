// What a RoCE QP tells a controller that needs ACKs, and how it obeys its window.
#include <gtest/gtest.h>

#include <vector>

#include "network/roce/requestor.h"
#include "network/roce/responder.h"
#include "support/printers.h"

namespace weft::roce {
namespace {

constexpr std::int64_t kNominal = 4096 + 84;

struct ControllerLog {
  double window = 100 * kNominal;
  std::vector<congestion::Ack> acks;
  std::vector<std::int64_t> losses;
};

class RoceFeedback : public testing::Test {
 protected:
  class Logger final : public congestion::Controller {
    double window() const override { return log.window; }
    void on_ack(Time /*now*/, const congestion::Ack& ack) override { log.acks.push_back(ack); }
    void on_loss(Time /*now*/, std::int64_t size) override { log.losses.push_back(size); }
  };

  static Config logging_config() {
    log = {};
    const auto make = [](const congestion::Config&, Time) { return congestion::ControllerBox::of<Logger>(); };
    return {.congestion = {.make_controller = make, .gives_window = true, .needs_acks = true}};
  }

  void SetUp() override { qp.post(Bytes::mib(1), std::nullopt, 0); }

  // One in each microsecond.
  void send_packets(int count, Time from) {
    for (int sent = 0; sent < count; ++sent) ASSERT_TRUE(qp.poll_transmit(from + Time::us(sent)));
  }

  static inline ControllerLog log;
  Config config = logging_config();
  Requestor qp{config};
};

TEST_F(RoceFeedback, AnAckGivesItsBytesItsMarkAndTheRoundTripOfItsLastPacket) {
  send_packets(20, Time());
  qp.handle_ack(Time::us(25), {.expected = Psn(16), .marked = true});
  ASSERT_EQ(log.acks.size(), 1U);
  EXPECT_EQ(log.acks[0].received, 16 * kNominal);
  EXPECT_EQ(log.acks[0].in_flight, 4 * kNominal);
  EXPECT_EQ(log.acks[0].rtt, Time::us(10));
  EXPECT_TRUE(log.acks[0].marked);
}

TEST_F(RoceFeedback, ANakIsALossAndWhatIsSentTwiceGivesNoRoundTrip) {
  send_packets(5, Time());
  qp.handle_ack(Time::us(10), {.expected = Psn(2), .kind = AckKind::kGoBack});
  EXPECT_EQ(log.losses, std::vector{3 * kNominal});
  send_packets(4, Time::us(10));
  qp.handle_ack(Time::us(20), {.expected = Psn(5)});
  EXPECT_EQ(log.acks.back().rtt, Time());
  qp.handle_ack(Time::us(21), {.expected = Psn(6)});
  EXPECT_EQ(log.acks.back().rtt, Time::us(8));
  EXPECT_EQ(log.acks.back().in_flight, 0);
}

TEST_F(RoceFeedback, AWindowThatShrinksBelowWhatIsInFlightStillDrawsAnAck) {
  send_packets(20, Time());
  log.window = kNominal;
  qp.handle_ack(Time::us(25), {.expected = Psn(16)});
  EXPECT_TRUE(qp.poll_transmit(Time::us(25)).value().header.ack_request);
  EXPECT_EQ(qp.ready_at(), Time::never());
}

TEST_F(RoceFeedback, AControllerThatNeedsNoSignalsStillLimitsTheQp) {
  config.congestion.needs_acks = false;
  log.window = 3 * kNominal;
  Requestor fixed(config);
  fixed.post(Bytes::mib(1), std::nullopt, 0);
  while (fixed.poll_transmit(Time())) continue;
  EXPECT_EQ(fixed.unacknowledged_packets(), 3);
}

TEST_F(RoceFeedback, TheResponderEchoesAMarkOnceAndSendsNoCnp) {
  Responder responder(config);
  EXPECT_FALSE(responder.handle_write(Time(), {.psn = Psn(0)}, true).send_cnp);
  responder.handle_write(Time(), {.psn = Psn(1), .ack_request = true}, false);
  EXPECT_TRUE(responder.poll_ack().value().marked);
  responder.handle_write(Time(), {.psn = Psn(2), .ack_request = true}, false);
  EXPECT_FALSE(responder.poll_ack().value().marked);
}

}  // namespace
}  // namespace weft::roce
