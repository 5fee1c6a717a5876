// Receiver credits at 100 Gb/s, with packets of 4,096 bytes and a window of 16 of them.
#include "network/congestion/rccc.h"

#include <gtest/gtest.h>

#include "support/printers.h"

namespace weft::congestion {
namespace {

constexpr std::int64_t kSize = 4096;
constexpr std::uint32_t kUnitsOfPacket = 16;
constexpr CreditAccount::Demand kAlone{.window = 1e9};
constexpr Psn kPlenty(1'000'000);

class RcccTest : public ::testing::Test {
 protected:
  int send_all() {
    int sent = 0;
    for (; account.has_credit(); ++sent) account.on_send(now, kSize, false);
    return sent;
  }
  // The senders of the next so many grants.
  std::vector<std::uint32_t> grants(CreditPacer& pacer, int count) {
    std::vector<std::uint32_t> senders;
    for (; count > 0 && pacer.next_grant() != Time::never(); --count) {
      now = std::max(now, pacer.next_grant());
      senders.push_back(pacer.poll_grant(now, 1).value().sender);
    }
    return senders;
  }

  Config config{.base_rtt = Time::us(4), .credits = {16 * kSize, kSize, Rate::gbps(100)}};
  CreditAccount account{config};
  std::vector<ClassShare> classes{{.weight = 1}, {.weight = 3}, {.priority = 1}};
  Time now;
};

TEST_F(RcccTest, ASenderBeginsWithAWindowAndThenSpendsOnlyWhatItIsGranted) {
  account.on_post(100 * kSize);
  EXPECT_EQ(send_all(), 16);
  account.handle_credit(now, {Psn(5 * kUnitsOfPacket)});
  account.handle_credit(now, {Psn(3 * kUnitsOfPacket)});
  EXPECT_EQ(send_all(), 5) << "totals count, so one that comes late adds nothing";
  account.handle_credit(now, {kPlenty});
  EXPECT_EQ(send_all(), 16);
}

TEST_F(RcccTest, TheFirstGrantCancelsWhatIsLeftOfTheFirstWindow) {
  account.on_post(100 * kSize);
  account.handle_credit(now, {Psn(2 * kUnitsOfPacket)});
  EXPECT_EQ(send_all(), 2);
}

TEST_F(RcccTest, ItAsksForAWindowAtMostWhichTheQpsOfItsNicShare) {
  account.on_post(100 * kSize);
  send_all();
  EXPECT_EQ(account.announce({.window = 1e9, .senders = 4}), Psn(4 * kUnitsOfPacket));
  EXPECT_EQ(account.announce({.window = 7 * kSize}), Psn(8 * kUnitsOfPacket));
  EXPECT_EQ(account.announce(kAlone), Psn(16 * kUnitsOfPacket));
}

TEST_F(RcccTest, AGrantThatWasLostIsAskedForAgainEverLessOften) {
  account.on_post(100 * kSize);
  send_all();
  CreditPacer pacer(config, classes, 1, 0);
  pacer.handle_data(now, 0, kDefaultClass, account.announce(kAlone), CreditPacer::Arrival::kWhole);
  grants(pacer, 2);
  EXPECT_EQ(account.request_due(), Time::us(16));
  const CreditRequest request = account.request(Time::us(16), kAlone);
  EXPECT_EQ(account.request_due(), Time::us(16 + 32));
  account.handle_credit(now, pacer.handle_request(0, kDefaultClass, request).value());
  EXPECT_EQ(send_all(), 8);
}

TEST_F(RcccTest, ThePacerGrants16KibInTurnAtItsRate) {
  CreditPacer pacer(config, classes, 3, 0);
  for (const std::uint32_t sender : {2, 0, 1})
    pacer.handle_data(now, sender, kDefaultClass, kPlenty, CreditPacer::Arrival::kWhole);
  EXPECT_EQ(grants(pacer, 5), (std::vector<std::uint32_t>{2, 0, 1, 2, 0}));
  EXPECT_EQ(pacer.next_grant(), Rate::gbps(100).time_for(Bytes(16384)) * 5);
  EXPECT_FALSE(pacer.poll_grant(now, 1));
}

TEST_F(RcccTest, ASatisfiedSenderGetsAWindowAheadAndNoMore) {
  CreditPacer pacer(config, classes, 1, 0);
  pacer.handle_data(now, 0, kDefaultClass, Psn(0), CreditPacer::Arrival::kWhole);
  EXPECT_EQ(grants(pacer, 100).size(), 4U);
}

TEST_F(RcccTest, ClassesShareTheGrantsByWeightAndPriority) {
  CreditPacer pacer(config, classes, 3, 0);
  const auto ask = [&](std::uint8_t sender) {
    pacer.handle_data(now, sender, ClassId{sender}, kPlenty, CreditPacer::Arrival::kWhole);
  };
  ask(0);
  ask(1);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(grants(pacer, 400), 1U)), 300, 5);
  ask(2);
  EXPECT_EQ(std::ranges::count(grants(pacer, 20), 2U), 20);
}

TEST_F(RcccTest, OnAnOversubscribedFabricMarksSlowThePacerAndTrimsAtTheLastHopDoNot) {
  config.credits.follows_fabric = true;
  const auto gap_after = [&](CreditPacer::Arrival arrival) {
    CreditPacer pacer(config, classes, 1, 0);
    for (const Time at : {Time(), Time::us(10)}) pacer.handle_data(at, 0, kDefaultClass, kPlenty, arrival);
    pacer.poll_grant(Time::us(10), 1);
    return ratio(Rate::gbps(100).time_for(Bytes(16384)), pacer.next_grant() - Time::us(10));
  };
  EXPECT_EQ(gap_after(CreditPacer::Arrival::kTrimmedAtLastHop), 1);
  EXPECT_NEAR(gap_after(CreditPacer::Arrival::kMarked), (1 - 0.5 * 0.2) * (1 - 0.5 * 0.45), 1e-4);
}

}  // namespace
}  // namespace weft::congestion
