// NSCC's steps, worked by hand at 800 Gb/s and 8 us with trimming.
#include <gtest/gtest.h>

#include "network/congestion/nscc.h"
#include "support/printers.h"

namespace weft::congestion {
namespace {

constexpr Time kBase = Time::us(8);
constexpr double kPacket = 4180;

class NsccTest : public ::testing::Test {
 protected:
  // Halves the window by losses, so that there is room to grow.
  void halve() { nscc.on_loss(Time(), 600'000); }
  void sack(Time now, std::int64_t bytes, Time delay, bool marked) {
    nscc.on_ack(now, {.received = bytes, .in_flight = 500'000, .rtt = kBase + delay, .marked = marked});
  }

  NsccConfig config = NsccConfig::derive(Rate::gbps(800), kBase, Bytes(4096), true);
  Nscc nscc{config, Time()};
};

TEST_F(NsccTest, TheParametersScaleWithTheBandwidthDelayProduct) {
  EXPECT_EQ(nscc.window(), 1'200'000);
  EXPECT_EQ(config.target_delay, Time::us(6));
  EXPECT_NEAR(config.alpha * 1e6, 7282, 1);
  EXPECT_NEAR(config.fair_increase, 109'227, 1);
  EXPECT_NEAR(config.eta, 3277, 1);
  EXPECT_NEAR(config.fast_increase_scale, 1.333, 0.001);
  EXPECT_EQ(NsccConfig::derive(Rate::gbps(800), kBase, Bytes(4096), false).target_delay, kBase);
}

TEST_F(NsccTest, BelowTheTargetItGrowsInProportionToTheRoomLeft) {
  halve();
  sack(Time::us(1), 60'000, Time::us(2), false);
  EXPECT_NEAR(nscc.window(), 600'000 + 7282 * 4 * 60'000 / 600'000.0, 1);
}

TEST_F(NsccTest, AboveTheTargetWithoutAMarkItGrowsFairlyAndOnceAPeriodByEta) {
  halve();
  sack(kBase, 60'000, Time::us(7), false);
  EXPECT_NEAR(nscc.window(), 600'000 + 109'227 / 10.0 + 3277, 1);
}

TEST_F(NsccTest, AMarkBelowTheTargetLeavesTheWindowAlone) {
  halve();
  sack(Time::us(1), 60'000, Time::us(2), true);
  EXPECT_EQ(nscc.window(), 600'000);
}

TEST_F(NsccTest, MarksAboveTheTargetCutOnceARoundTripByTheAverageExcess) {
  for (int sample = 0; sample < 2000; ++sample) sack(Time::us(1), 0, Time::us(8), true);
  EXPECT_EQ(nscc.window(), 1'200'000);
  sack(Time::us(9), 0, Time::us(8), true);
  sack(Time::us(10), 0, Time::us(8), true);
  EXPECT_NEAR(nscc.window(), 1'200'000 * (1 - 0.8 * 2 / 8) + 3277, 1);
  for (int sample = 0; sample < 2000; ++sample) sack(Time::us(10), 0, Time::us(100), true);
  const double before = nscc.window();
  sack(Time::us(18), 0, Time::us(100), true);
  EXPECT_NEAR(nscc.window(), before / 2 + 3277, 1) << "never by more than half";
}

TEST_F(NsccTest, AWindowWithoutQueueingStartsFastIncrease) {
  halve();
  sack(Time::us(1), 600'001, Time(), false);
  EXPECT_EQ(nscc.window(), 1'200'000);
}

TEST_F(NsccTest, QuickAdaptSetsTheWindowToWhatWasDeliveredAndIgnoresOlderTrims) {
  nscc.on_trim(Time::us(1), 4180, 900'000);
  EXPECT_EQ(nscc.window(), 1'200'000 - kPacket);
  sack(Time::us(2), 50'000, Time::us(1), true);
  nscc.on_trim(Time::us(15), 4180, 8000);
  EXPECT_EQ(nscc.window(), 50'000);
  nscc.on_trim(Time::us(16), 4180, 0);
  EXPECT_EQ(nscc.window(), 50'000);
  nscc.on_trim(Time::us(17), 4180, 0);
  EXPECT_EQ(nscc.window(), 50'000 - kPacket);
}

TEST_F(NsccTest, TheWindowStaysBetweenOnePacketAndALimitThatFollowsTheLeastRtt) {
  nscc.on_ack(kBase, {.rtt = kBase / 2});
  EXPECT_EQ(nscc.window(), 600'000);
  nscc.on_loss(Time(), 5'000'000);
  EXPECT_EQ(nscc.window(), kPacket);
}

TEST_F(NsccTest, TheReceiversPenaltyShrinksTheWindowUntilItIsLifted) {
  nscc.on_ack(Time::us(1), {.received = 20'000, .in_flight = 400'000, .rtt = kBase, .penalty = 64});
  EXPECT_EQ(nscc.window(), 390'000);
  nscc.on_ack(Time::us(2), {.rtt = kBase, .restore_window = true});
  EXPECT_EQ(nscc.window(), 1'200'000);
}

}  // namespace
}  // namespace weft::congestion
