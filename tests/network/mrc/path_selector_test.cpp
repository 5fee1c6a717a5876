#include "network/mrc/path_selector.h"

#include <gtest/gtest.h>

#include <set>

namespace weft::mrc {
namespace {

using Paths = std::vector<std::uint32_t>;

class PathSelectorTest : public ::testing::Test {
 protected:
  void start(std::string_view name, std::uint32_t paths = 4096) {
    selector = selector_type(name).make({2, paths, 7});
  }
  void deliver(const Paths& paths, bool marked = false) {
    for (const std::uint32_t path : paths) selector->on_delivery({0, path}, marked);
  }
  Paths pick(std::size_t count, Time now = {}, std::uint32_t plane = 0) {
    Paths paths(count);
    for (std::uint32_t& path : paths) path = selector->pick(now, plane).path();
    return paths;
  }
  static std::set<std::uint32_t> distinct(const Paths& paths) { return {paths.begin(), paths.end()}; }

  std::unique_ptr<PathSelector> selector;
};

TEST_F(PathSelectorTest, RepsUsesEachOfTheLastEightCleanPathsOnceOldestFirst) {
  start("reps");
  deliver({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  deliver({11}, true);
  EXPECT_NE(pick(1, Time(), 1), Paths{3}) << "each plane has its own";
  EXPECT_EQ(pick(8), (Paths{3, 4, 5, 6, 7, 8, 9, 10}));
  EXPECT_GT(distinct(pick(50)).size(), 45U);
}

TEST_F(PathSelectorTest, AfterALossRepsKeepsToKnownPathsFor10MsAndThenExplores) {
  start("reps");
  deliver({1, 2, 3});
  selector->on_loss(Time::ms(1));
  EXPECT_EQ(distinct(pick(50, Time::ms(10))), (std::set<std::uint32_t>{1, 2, 3}));
  pick(1, Time::ms(11));
  deliver({4});
  selector->on_loss(Time::ms(11));
  EXPECT_FALSE(distinct(pick(15, Time::ms(11))).contains(4));
  EXPECT_EQ(pick(1, Time::ms(11)), Paths{4});
  EXPECT_GT(distinct(pick(50, Time::ms(11))).size(), 45U) << "a loss while it explores does not freeze it";
}

TEST_F(PathSelectorTest, ObliviousSprayingDrawsAmongItsPathsWhateverHappens) {
  start("oblivious", 16);
  deliver({5000});
  selector->on_loss(Time());
  EXPECT_EQ(distinct(pick(500)).size(), 16U);
}

}  // namespace
}  // namespace weft::mrc
