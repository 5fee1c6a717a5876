// The control laws of HPCC, TIMELY, DCTCP and Swift, worked by hand at 100 Gb/s and a round trip of 10 us.
#include <gtest/gtest.h>

#include <cmath>

#include "network/congestion/controller_box.h"
#include "support/printers.h"

namespace weft::congestion {
namespace {

constexpr std::int64_t kFull = 1000;  // a packet
constexpr std::int64_t kInFlight = 9 * kFull;
// An ACK that covers what was in flight at the last one and more, and so ends a round.
constexpr std::int64_t kRound = 10 * kFull;

class ControlLaw : public ::testing::Test {
 protected:
  void start(std::string_view name) {
    config = default_config(name, Rate::gbps(100));
    config.base_rtt = Time::us(10);
    config.switches = 3;
    config.nscc.full_packet = kFull;
    config.nscc.max_window = 125'000;
    controller = config.make_controller(config, Time());
  }
  double gbps() const { return controller->rate(now).in_gbps(); }

  Config config;
  ControllerBox controller;
  Time now;
};

class HpccLaw : public ControlLaw {
 protected:
  // The first ACK only gives the readings to compare with.
  HpccLaw() {
    start("hpcc");
    report(kFull, Time(), 0, Time());
  }
  // The second of two hops has been busy for a share of the time that has passed. The first has 10% load.
  void report(std::int64_t received, Time passed, double share, Time queued) {
    now += passed;
    busy += passed.scaled(share);
    const std::array hops{HopTelemetry(now, now / 10, Time()), HopTelemetry(now, busy, queued)};
    controller->on_ack(now, {.received = received, .in_flight = kInFlight, .telemetry = hops});
  }
  void round(double share, Time queued = {}) { report(kRound, Time::us(10), share, queued); }

  Time busy;
};

TEST_F(HpccLaw, AFullLinkScalesTheRateTo95PercentAndAdds40Mbps) {
  EXPECT_EQ(gbps(), 100);
  round(1);
  EXPECT_NEAR(gbps(), 95.04, 0.01);
  EXPECT_NEAR(controller->window(), 125'000 * 0.9504, 20);
  round(1);
  EXPECT_NEAR(gbps(), 95.04 * 0.95 + 0.04, 0.01);
}

TEST_F(HpccLaw, TheShorterOfTwoQueueReadingsCountsAsLoad) {
  round(0.95, Time::us(16));
  EXPECT_NEAR(gbps(), 100, 0.01) << "the reading before had no queue";
  round(1, Time::us(8));
  EXPECT_NEAR(gbps(), 100 * 0.95 / 1.8 + 0.04, 0.01);
}

TEST_F(HpccLaw, WithinARoundEveryReactionStartsFromTheSameRate) {
  for (int ack = 0; ack < 5; ++ack) report(kFull, Time::us(10), 1, Time());
  EXPECT_NEAR(gbps(), 95.04, 0.01);
}

TEST_F(HpccLaw, AReadingWeighsAsMuchAsItsShareOfARoundTrip) {
  round(1, Time::us(16));
  report(kFull, Time::us(1), 1, Time::us(16));
  EXPECT_NEAR(gbps(), 95.04 * 0.95 / (0.9 * 1 + 0.1 * 2.6) + 0.04, 0.02);
}

TEST_F(HpccLaw, BelowTheTargetItAddsForFiveRoundsAndThenScalesUp) {
  round(1, Time::us(32));
  round(1, Time::us(32));
  const double low = gbps();
  for (int stage = 1; stage <= 5; ++stage) {
    round(0.5);
    EXPECT_NEAR(gbps(), low + stage * 0.04, 1e-6);
  }
  round(0.5);
  EXPECT_NEAR(gbps(), (low + 0.2) * 0.95 / 0.5 + 0.04, 0.01);
}

class TimelyLaw : public ControlLaw {
 protected:
  TimelyLaw() { start("timely"); }
  void round(std::int64_t rtt_us, std::int64_t received = kRound) {
    controller->on_ack(now, {.received = received, .in_flight = kInFlight, .rtt = Time::us(rtt_us)});
  }
};

TEST_F(TimelyLaw, ARisingRoundTripCutsByItsGradientOnceInARound) {
  round(60);
  round(70);
  EXPECT_NEAR(gbps(), 100 * (1 - 0.8 * 8.75 / 20), 1e-6);
  round(400, kFull);
  EXPECT_NEAR(gbps(), 65, 1e-6);
  round(70);
  EXPECT_NEAR(gbps(), 65 * (1 - 0.8 * 0.125 * 8.75 / 20), 1e-6);
  EXPECT_TRUE(std::isinf(controller->window()));
}

TEST_F(TimelyLaw, ARoundDoesNotWaitForPacketsThatWereTrimmed) {
  round(1000);
  for (int ack = 0; ack < 2; ++ack) controller->on_ack(now, {.received = kFull, .rtt = Time::us(1000)});
  EXPECT_NEAR(gbps(), 60, 1e-6);
}

TEST_F(TimelyLaw, AboveTheHighMarkItCutsEvenIfTheRoundTripFalls) {
  round(2000);
  round(1000);
  EXPECT_NEAR(gbps(), 100 * (1 - 0.8 * 0.5), 1e-6);
}

TEST_F(TimelyLaw, AFallingOrLowRoundTripAddsAndAfterFiveRoundsFiveTimesAsMuch) {
  round(1000);
  round(1000);
  for (const std::int64_t rtt : {400, 300, 10, 20, 49}) round(rtt);
  EXPECT_NEAR(gbps(), 60 + 5 * 0.1, 1e-6);
  round(49);
  EXPECT_NEAR(gbps(), 60.5 + 0.5, 1e-6);
}

TEST_F(TimelyLaw, TheRateStaysAtOneGbpsOrMoreAndPacesPackets) {
  round(60);
  round(200);
  EXPECT_EQ(gbps(), 1);
  EXPECT_EQ(controller->on_send(now, 1000), Time::us(8));
}

class DctcpLaw : public ControlLaw {
 protected:
  DctcpLaw() {
    start("dctcp");
    ack(false);
  }
  void ack(bool marked) {
    controller->on_ack(now, {.received = kFull, .in_flight = kInFlight, .marked = marked});
  }
  // Ten packets, of which the last so many are marked.
  void round(int marks) {
    for (int left = 10; left > 0; --left) ack(left <= marks);
  }
};

TEST_F(DctcpLaw, SwitchesMarkAllAbove30KbForEach10Gbps) {
  EXPECT_EQ(config.ecn.kmin, Bytes(300'000));
  EXPECT_EQ(config.ecn.kmax, Bytes(300'000));
}

TEST_F(DctcpLaw, AMarkCutsByHalfOfAlphaWhichFollowsTheMarkedShare) {
  for (int clean = 0; clean < 8; ++clean) round(0);
  round(1);
  const double alpha = std::pow(15.0 / 16, 9) + 0.1 / 16;
  EXPECT_NEAR(gbps(), 100 * (1 - alpha / 2), 1e-6);
  EXPECT_NEAR(controller->window(), 125'000 * (1 - alpha / 2), 1);
}

TEST_F(DctcpLaw, ManyMarksCutOnceInARoundAndCleanRoundsAddAPacketEach) {
  round(10);
  EXPECT_NEAR(gbps(), 50, 1e-6);
  round(0);
  round(0);
  EXPECT_NEAR(controller->window(), 62'500 + 2 * kFull, 1);
}

class SwiftLaw : public ControlLaw {
 protected:
  SwiftLaw() { start("swift"); }
  void ack(std::int64_t rtt_us) { controller->on_ack(now, {.received = kFull, .rtt = Time::us(rtt_us)}); }
  double packets() const { return controller->window() / kFull; }
};

TEST_F(SwiftLaw, AboveItsTargetItCutsByTheExcessOnceInARoundTripAndBelowItAdds) {
  ack(35);
  const double cut = 125 * (1 - 0.8 * (35.0 - 28) / 35);
  EXPECT_NEAR(packets(), cut, 1e-6);
  ack(35);
  EXPECT_NEAR(packets(), cut, 1e-6);
  ack(20);
  EXPECT_NEAR(packets(), cut + 1 / cut, 1e-6);
}

TEST_F(SwiftLaw, ACutIsAtMostAHalfAndBelowOnePacketItPaces) {
  for (int cut = 0; cut < 8; ++cut, now += Time::ms(1)) ack(1000);
  EXPECT_EQ(packets(), 1);
  EXPECT_EQ(controller->on_send(now, kFull), Time::ms(1).scaled(256.0 / 125));
}

}  // namespace
}  // namespace weft::congestion
