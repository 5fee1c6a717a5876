#include <set>

#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

class FaultsTest : public ClosTest {
 protected:
  // Puts all the faults on the link of the first NIC.
  LinkCondition condition_under(std::vector<FaultSpec> specs) {
    for (FaultSpec& spec : specs) spec.target = link_between(NodeId{0}, leaf(0));
    set_faults(specs);
    return faults.condition_of({NodeId{0}, 0});
  }
  std::vector<LinkKey> links_of(const FaultTarget& target, std::uint64_t seed = 1) const {
    const std::vector<FaultSpec> specs{{.target = target}};
    return FaultPlan(specs, clos, seed).faults().front().links;
  }
};

TEST_F(FaultsTest, AFlappingLinkIsDownAtTheStartOfEachPeriodUntilTheFaultEnds) {
  const LinkCondition condition = condition_under(
      {{.kind = FaultKind::kFlap, .at = us(100), .until = us(121), .down_for = us(2), .every = us(10)}});
  std::vector<Time> changes;
  for (LinkState state = condition.at(Time()); state.until != Time::never();
       state = condition.at(state.until)) {
    EXPECT_EQ(state.down, changes.size() % 2 == 1);
    changes.push_back(state.until);
  }
  EXPECT_THAT(changes, ElementsAre(us(100), us(102), us(110), us(112), us(120), us(121)));
}

TEST_F(FaultsTest, LinksThatFlapUnderOneFaultAreOutOfPhase) {
  set_faults({{.kind = FaultKind::kFlap, .target = LinkClass{}, .down_for = us(2), .every = us(10)}});
  std::set<Time> first_outages;
  for (const LinkKey link : faults.failing_links())
    first_outages.insert(faults.condition_of(link).at(Time()).until);
  EXPECT_EQ(first_outages.size(), clos.links());
  EXPECT_LT(*first_outages.rbegin(), us(10));
}

TEST_F(FaultsTest, OfOverlappingFaultsTheWorstOfEachKindHolds) {
  const LinkCondition condition =
      condition_under({{.kind = FaultKind::kLoss, .probability = 0.1},
                       {.kind = FaultKind::kLoss, .until = us(5), .probability = 0.3},
                       {.kind = FaultKind::kSlow, .until = us(5), .rate = kRate / 4},
                       {.kind = FaultKind::kSlow, .rate = kRate / 2}});
  EXPECT_EQ(condition.at(Time()).loss.per_packet.probability, 0.3);
  EXPECT_EQ(condition.at(Time()).loss.per_packet.fault, FaultIndex{1});
  EXPECT_EQ(condition.at(Time()).rate, kRate / 4);
  EXPECT_EQ(condition.at(us(5)).loss.per_packet.probability, 0.1);
  EXPECT_EQ(condition.at(us(5)).rate, kRate / 2);
  EXPECT_THAT(faults.failing_links(), IsEmpty());
}

TEST_F(FaultsTest, AFaultOnALinkHitsBothItsDirectionsAndNoOtherLink) {
  set_faults({{.target = link_between(spine(1), leaf(2))}});
  EXPECT_TRUE(faults.condition_of(link_key(clos, leaf(2), 5)).at(Time()).down);
  EXPECT_TRUE(faults.condition_of(link_key(clos, spine(1), 2)).at(Time()).down);
  EXPECT_EQ(faults.failing_links().size(), 1U);
}

TEST_F(FaultsTest, AFaultOnASwitchHitsAllItsLinks) {
  EXPECT_THAT(links_of(NamedSwitch{clos.name(spine(1))}),
              ElementsAre(LinkKey{leaf(0), 5}, LinkKey{leaf(1), 5}, LinkKey{leaf(2), 5}));
}

TEST_F(FaultsTest, AFractionOfAClassIsDrawnByTheSeedAndIsAtLeastOneLink) {
  const LinkClass half{.which = LinkClass::Which::kFabric, .fraction = 0.5};
  EXPECT_EQ(links_of(half).size(), 6U);
  for (const LinkKey link : links_of(half)) EXPECT_FALSE(clos.is_nic(link.node));
  EXPECT_EQ(links_of(half, 1), links_of(half, 1));
  EXPECT_NE(links_of(half, 1), links_of(half, 2));
  EXPECT_EQ(links_of(LinkClass{.fraction = 0.001}).size(), 1U);
}

TEST_F(FaultsTest, ATargetThatTheFabricLacksIsAnInputError) {
  EXPECT_THROW(links_of(NamedSwitch{"p0.t1.4"}), InputError);
  EXPECT_THROW(links_of(link_between(leaf(0), leaf(1))), InputError);
  EXPECT_THROW(links_of(WholePlane{1}), InputError);
  EXPECT_THROW(links_of(LinkClass{.count = 25}), InputError);
}

}  // namespace
}  // namespace weft::fabric
