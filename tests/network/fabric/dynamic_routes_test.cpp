#include "network/fabric/packet/dynamic_routes.h"

#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

// The routes of the first leaf. NIC 4 is under the second leaf, and NIC 8 under the third.
class DynamicRoutesTest : public ClosTest {
 protected:
  static constexpr RoutingDelays kDelays{
      .local_repair = us(10), .convergence = us(100), .silent_convergence = us(500)};

  void fail(FaultKind kind, const FaultTarget& target, Time from, Time until) {
    set_faults({{.kind = kind, .target = target, .at = from, .until = until}});
    routes.emplace(clos, faults, leaf(0), kDelays);
  }
  std::vector<std::uint16_t> ports_to(std::uint32_t nic, Time now) {
    const auto ports = routes->next_hops(NicAddress{nic}, now);
    return {ports.begin(), ports.end()};
  }
  // The route to NIC 4 lacks the first uplink from `from` until just before `until`, and only then.
  void expect_first_uplink_unused(Time from, Time until) {
    EXPECT_THAT(ports_to(4, from - kInstant), ElementsAre(4, 5, 6, 7));
    EXPECT_THAT(ports_to(4, from), ElementsAre(5, 6, 7));
    EXPECT_THAT(ports_to(4, until - kInstant), ElementsAre(5, 6, 7));
    EXPECT_THAT(ports_to(4, until), ElementsAre(4, 5, 6, 7));
  }

  std::optional<DynamicRoutes> routes;
};

TEST_F(DynamicRoutesTest, ASwitchDropsItsOwnDeadPortAfterLocalRepairAndRestoresItAfterConvergence) {
  fail(FaultKind::kDown, link_between(leaf(0), spine(0)), us(1000), us(2000));
  expect_first_uplink_unused(us(1010), us(2100));
}

TEST_F(DynamicRoutesTest, ARemoteFailureAndItsRepairEachTakeTheConvergenceTime) {
  fail(FaultKind::kDown, link_between(leaf(1), spine(0)), us(1000), us(2000));
  expect_first_uplink_unused(us(1100), us(2100));
}

TEST_F(DynamicRoutesTest, ASilentFailureTakesLongerEvenOnTheSwitchsOwnPort) {
  fail(FaultKind::kBlackhole, link_between(leaf(0), spine(0)), us(1000), us(2000));
  expect_first_uplink_unused(us(1500), us(2500));
}

TEST_F(DynamicRoutesTest, AnOutageShorterThanConvergenceIsOnlyRepairedLocally) {
  fail(FaultKind::kDown, link_between(leaf(0), spine(0)), us(1000), us(1050));
  expect_first_uplink_unused(us(1010), us(1060));
  EXPECT_THAT(ports_to(4, us(1120)), ElementsAre(4, 5, 6, 7));
}

TEST_F(DynamicRoutesTest, ALinkThatIsDeadFromTheStartIsRoutedRoundAtOnceUntilItsRepairIsNoticed) {
  for (const auto& [kind, delay] :
       {std::pair(FaultKind::kDown, us(100)), std::pair(FaultKind::kBlackhole, us(500))}) {
    fail(kind, link_between(leaf(1), spine(0)), Time(), us(50));
    EXPECT_THAT(ports_to(4, Time()), ElementsAre(5, 6, 7));
    EXPECT_THAT(ports_to(4, us(50) + delay - kInstant), ElementsAre(5, 6, 7));
    EXPECT_THAT(ports_to(4, us(50) + delay), ElementsAre(4, 5, 6, 7));
  }
}

TEST_F(DynamicRoutesTest, ARemoteFailureLeavesTheRoutesToOtherLeavesAlone) {
  fail(FaultKind::kDown, link_between(leaf(1), spine(0)), us(1000), us(2000));
  EXPECT_THAT(ports_to(8, us(1500)), ElementsAre(4, 5, 6, 7));
}

TEST_F(DynamicRoutesTest, TheOnlyPortToANicStaysInUseUntilConvergenceWithdrawsTheRoute) {
  fail(FaultKind::kDown, link_between(NodeId{2}, leaf(0)), us(1000), us(2000));
  EXPECT_THAT(ports_to(2, us(1050)), ElementsAre(2));
  EXPECT_THAT(ports_to(2, us(1100)), IsEmpty());
}

}  // namespace
}  // namespace weft::fabric
