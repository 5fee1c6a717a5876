#include "network/fabric/ports/link_retry.h"

#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

// Frames of 1 us, on a cable whose round trip is 4 us.
class LinkRetryTest : public ::testing::Test {
 protected:
  LinkRetry::Passage send(const auto& is_bad) {
    const LinkRetry::Passage passage = retry.send(now, us(1), is_bad);
    now = passage.free_at;
    return passage;
  }

  LinkRetry retry{us(4)};
  Time now;
};

TEST_F(LinkRetryTest, ABadFrameAndThoseBehindItGoAgainInOrderAfterARoundTrip) {
  const auto is_bad = [](Time at) { return at == us(1); };
  std::vector<Time> handed_over;
  std::vector<Time> last_tries;
  for (int frame = 0; frame < 7; ++frame) {
    handed_over.push_back(now);
    last_tries.push_back(send(is_bad).start);
  }
  EXPECT_EQ(last_tries, (std::vector{us(0), us(6), us(7), us(8), us(9), us(10), us(11)}));
  EXPECT_EQ(handed_over, (std::vector{us(0), us(1), us(2), us(3), us(4), us(5), us(11)}));
}

TEST_F(LinkRetryTest, ItGivesUpAfterSevenReplaysUntilAFrameGetsThrough) {
  const auto always = [](Time) { return true; };
  EXPECT_EQ(send(always).replays, 7);
  EXPECT_EQ(send(always).replays, 0);
  send([](Time) { return false; });
  EXPECT_EQ(send(always).replays, 7);
}

}  // namespace
}  // namespace weft::fabric
