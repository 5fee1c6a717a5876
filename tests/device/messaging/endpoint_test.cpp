#include "device/messaging/fixture.h"

namespace weft::messaging::test {
namespace {

using net::test::host;

class Messages : public testing::Test {
 protected:
  Party a{host(1, 2)};
  Party b{host(2, 2)};
};

TEST_F(Messages, ArriveWholeWhetherTheReceiveComesFirstOrLast) {
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{1}, kLargestEager, kLargestEager + 1, std::size_t{300'001}}) {
    for (const bool expected : {true, false}) {
      const Buffer sent = random_bytes(size);
      Buffer got(size);
      if (expected) b.receive(7, got);
      a.send(b, 7, sent);
      if (!expected) {
        ASSERT_TRUE(b.sees(7));
        b.receive(7, got);
      }
      EXPECT_EQ(b.next().label.length, size);
      EXPECT_EQ(a.next().outcome, Outcome::kDone);
      EXPECT_EQ(got, sent);
    }
  }
}

TEST_F(Messages, AShortBufferIsFilledAndNotOverrun) {
  for (const std::size_t size : {std::size_t{100}, std::size_t{100'000}}) {
    Buffer expected = random_bytes(size);
    Buffer got(size);
    b.receive(1, std::span(got).first(size - 1));
    a.send(b, 1, expected);
    EXPECT_EQ(b.next().outcome, Outcome::kTruncated);
    EXPECT_EQ(a.next().outcome, Outcome::kDone);
    expected.back() = 0;
    EXPECT_EQ(got, expected);
  }
}

TEST_F(Messages, KeepTheirOrderInBothDirectionsWhileATenthOfThePacketsIsLost) {
  for (Party* const party : {&a, &b})
    party->network->lose(
        [random = Random(party == &a ? 1 : 2)](const net::Outgoing&) mutable { return random.chance(0.1); });
  std::vector<Buffer> sent;
  sent.reserve(100);
  for (std::size_t index = 0; index < 100; ++index)
    sent.push_back(random_bytes(index % 10 == 0 ? 20'000 + index : index));
  for (const Buffer& each : sent) ASSERT_TRUE(a.send(b, 3, each) && b.send(a, 3, each));
  std::array<std::vector<Buffer>, 2> got;
  for (const Buffer& each : sent) {
    a.receive(3, got[0].emplace_back(each.size()));
    b.receive(3, got[1].emplace_back(each.size()));
  }
  for (std::size_t count = 0; count < 2 * sent.size(); ++count)
    ASSERT_TRUE(a.next().outcome == Outcome::kDone && b.next().outcome == Outcome::kDone);
  EXPECT_TRUE(got[0] == sent && got[1] == sent);
}

TEST_F(Messages, ConnectAcrossADeadPlaneAndToTheEndpointItself) {
  a.network->lose([](const net::Outgoing& packet) { return packet.ev.plane() == 0; });
  const Buffer sent = random_bytes(50'000);
  a.send(b, 1, sent);
  EXPECT_TRUE(b.sees(1));
  Buffer got(sent.size());
  a.receive(2, got, a.endpoint.name());
  a.send(a, 2, sent);
  EXPECT_TRUE(a.next().outcome == Outcome::kDone && a.next().outcome == Outcome::kDone);
  EXPECT_EQ(got, sent);
}

TEST_F(Messages, AClaimedOneIsHiddenFromOtherReceives) {
  const Buffer sent = random_bytes(40'000);
  a.send(b, 5, sent);
  ASSERT_TRUE(b.sees(5));
  Buffer got(sent.size());
  Buffer other(sent.size());
  b.endpoint.peek(Party::wanting(5, got), true);
  EXPECT_EQ(b.next().label.length, sent.size());
  b.receive(5, other);
  b.endpoint.cancel(other.data());
  EXPECT_EQ(b.next().outcome, Outcome::kCancelled);
  ASSERT_TRUE(b.endpoint.receive_claimed(Party::wanting(5, got)));
  EXPECT_TRUE(b.next().outcome == Outcome::kDone && a.next().outcome == Outcome::kDone);
  EXPECT_EQ(got, sent);
}

TEST_F(Messages, ASharedBufferIsFreedByTheLastTransferToEnd) {
  Buffer shared(30'100);
  ASSERT_TRUE(b.endpoint.receive({.operation = {.is_receive = true}, .buffer = shared, .least_room = 64}));
  const Buffer large = random_bytes(30'000);
  const Buffer small = random_bytes(50);
  for (const Buffer* const each : {&large, &small}) a.endpoint.send(b.endpoint.name(), {.bytes = *each});
  EXPECT_FALSE(b.next().frees_buffer);
  EXPECT_TRUE(b.next().frees_buffer);
  EXPECT_TRUE(std::ranges::equal(std::span(shared).subspan(large.size(), small.size()), small));
  EXPECT_TRUE(a.next().outcome == Outcome::kDone && a.next().outcome == Outcome::kDone);
}

TEST_F(Messages, OutliveASenderThatHasClosed) {
  const Buffer sent = random_bytes(9);
  a.send(b, 1, sent);
  a.endpoint.close();
  Buffer got(sent.size());
  for (const Outcome expected : {Outcome::kDone, Outcome::kClosed}) {
    b.receive(1, got, a.endpoint.name());
    EXPECT_EQ(b.next().outcome, expected);
  }
  EXPECT_EQ(got, sent);
}

}  // namespace
}  // namespace weft::messaging::test
