// The uplinks of the first GSP are ports 4 to 7. Its eight levels of load are one frame each.
#include "network/fabric/gse/port_chooser.h"

#include "network/fabric/fixture.h"

namespace weft::fabric::gse {
namespace {

class PortChooserTest : public ChipTest {
 protected:
  PortChooserTest() {
    build_chip(leaf(0));
    chooser.emplace(*chip, 8);
  }

  void set_backlogs(const std::array<int, 4>& frames) {
    for (PortIndex uplink = 0; uplink < 4; ++uplink) add_backlog(4 + uplink, frames.at(uplink));
  }
  std::vector<PortIndex> choose(std::size_t containers, bool in_rounds, std::uint32_t destination = 4) {
    std::vector<PortIndex> ports(containers);
    for (PortIndex& port : ports) port = chooser->choose(NicAddress{destination}, kDefaultClass, in_rounds);
    return ports;
  }
  std::vector<PortIndex> by_load(std::size_t containers) { return choose(containers, false); }
  std::vector<PortIndex> in_rounds(std::size_t containers, std::uint32_t destination = 4) {
    return choose(containers, true, destination);
  }

  std::optional<PortChooser> chooser;
};

TEST_F(PortChooserTest, ByLoadTheDrawIsEvenAmongThePortsAtTheLowestLevel) {
  set_backlogs({2, 3, 2, 7});
  const std::vector<PortIndex> ports = by_load(2000);
  EXPECT_THAT(ports, Each(testing::AnyOf(4, 6)));
  EXPECT_THAT(std::ranges::count(ports, 4), is_binomial(2000, 0.5));
}

TEST_F(PortChooserTest, AllLoadsFromTheHighestLevelUpLookAlike) {
  set_backlogs({7, 8, 20, 40});
  EXPECT_THAT(std::ranges::count(by_load(2000), 7), is_binomial(2000, 0.25));
}

TEST_F(PortChooserTest, InARoundEveryPortTakesOneContainerTheLightestFirst) {
  set_backlogs({3, 0, 5, 1});
  EXPECT_THAT(in_rounds(8), ElementsAre(5, 7, 4, 6, 5, 7, 4, 6));
}

TEST_F(PortChooserTest, EachEdgeHasItsOwnRoundWhichItsNicsShare) {
  set_backlogs({0, 1, 2, 3});
  EXPECT_THAT(in_rounds(2, 4), ElementsAre(4, 5));
  EXPECT_THAT(in_rounds(2, 8), ElementsAre(4, 5));
  EXPECT_THAT(in_rounds(2, 5), ElementsAre(6, 7));
}

TEST_F(PortChooserTest, APortThatIsBehindByMoreThanAllTheLevelsMissesItsTurn) {
  set_backlogs({0, 1, 8, 9});
  EXPECT_THAT(in_rounds(6), ElementsAre(4, 5, 6, 4, 5, 6));
}

TEST_F(PortChooserTest, PortsThatNoLongerLeadToTheEdgeAreLeftOut) {
  for (const PortIndex port : {4U, 5U}) receive_keep_alive(port, Time(), 1U << 1);
  EXPECT_THAT(in_rounds(4), UnorderedElementsAre(6, 6, 7, 7));
  for (const PortIndex port : {6U, 7U}) receive_keep_alive(port, Time(), 1U << 1);
  EXPECT_THAT(by_load(1), ElementsAre(kNoRoute));
}

}  // namespace
}  // namespace weft::fabric::gse
