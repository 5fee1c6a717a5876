#include "network/topology/clos.h"

#include <gtest/gtest.h>

#include <set>

#include "core/error.h"
#include "core/random.h"
#include "network/topology/sizing.h"
#include "network/topology/srv6_plan.h"

namespace weft::topology {
namespace {

Clos sized(std::uint32_t gpus, const FabricSettings& fabric) {
  return Clos(size_clos({.gpus = gpus}, fabric));
}

// The first key that the error blames, and its message.
std::string refusal(std::uint32_t gpus, const FabricSettings& fabric) {
  try {
    sized(gpus, fabric);
  } catch (const SettingError& error) {
    return error.keys().front() + ": " + error.what();
  }
  return "accepted";
}

TEST(Sizing, GivesTheFabricsOfTheMrcPaper) {
  const Clos planes = sized(131'072, {.plane_rate = Rate::gbps(100)});
  EXPECT_EQ(planes.planes(), 8);
  EXPECT_EQ(planes.tiers(), 2);
  EXPECT_EQ(planes.switches(), 6144);
  const Clos single = sized(65'536, {});
  EXPECT_EQ(single.tiers(), 3);
  EXPECT_EQ(single.switches(), 5120);
  EXPECT_EQ(sized(131'072, {}).tiers(), 4);
  EXPECT_EQ(sized(64, {}).switches(), 1);
}

TEST(Sizing, FullLeavesShareFewSpinesAndSmallOnesHaveALinkToEach) {
  const Clos full = sized(256, {});
  EXPECT_EQ(full.switches_in(1), 4);
  EXPECT_EQ(full.shape().tiers[1].bundle, 8);
  const Clos model = sized(1024, {.planes = 8, .leaf_down = 32});
  EXPECT_EQ(model.switches(), 512);
  EXPECT_EQ(model.links(), 16'384);
}

TEST(Sizing, OversubscriptionTradesUplinksForNics) {
  const Clos clos = sized(480, {.oversubscription = {3}});
  EXPECT_EQ(clos.down_ports(0, 0), 48);
  EXPECT_EQ(clos.up_ports(0), 16);
}

TEST(Sizing, WhatCannotBeBuiltIsRefusedWithTheSettingAndTheFigure) {
  EXPECT_TRUE(refusal(4096, {.tiers = 2}).starts_with("fabric.tiers: 4096 GPUs do not fit"));
  EXPECT_NE(refusal(4096, {.tiers = 2}).find("2048"), std::string::npos);
  EXPECT_TRUE(
      refusal(128, {.leaf_down = 40}).starts_with("fabric.leaf_down: a leaf needs 40 ports down and 40 up"));
  EXPECT_TRUE(refusal(128, {.leaf_down = 16, .spines = 5}).starts_with("fabric.spines"));
  EXPECT_TRUE(refusal(128, {.link_delay = {Time(), Time(), Time()}}).starts_with("fabric.link_delay"));
  EXPECT_TRUE(
      refusal(128, {.switch_capacity = Rate::gbps(800)}).ends_with("has fewer than two ports of 800Gbps"));
}

Clos random_clos(Random& random, bool parallel) {
  ClosShape shape{.planes = 1 + random.below(8)};
  std::uint32_t room = 1;
  for (std::uint32_t tier = 0, tiers = 1 + random.below(4); tier < tiers; ++tier) {
    shape.tiers.push_back({2 + random.below(3), tier == 0 ? 1 : 1 + random.below(3),
                           tier > 0 && parallel ? 1 + random.below(2) : 1, Rate::gbps(100), Time::us(1)});
    room *= shape.tiers.back().children;
  }
  shape.gpus = 2 + random.below(room - 1);
  return Clos(shape);
}

TEST(Clos, BothEndsOfEveryCableAgreeAndEveryNameIsFound) {
  Random random(1);
  for (int round = 0; round < 30; ++round) {
    const Clos clos = random_clos(random, true);
    std::uint64_t ends = 0;
    for (std::uint32_t number = 0; number < clos.nodes(); ++number) {
      const NodeId node{number};
      ASSERT_EQ(clos.find(clos.name(node)), node);
      for (PortIndex port = 0; port < clos.ports(node); ++port, ++ends) {
        const Cable there = clos.cable(node, port);
        const Cable back = clos.cable(there.peer, there.peer_port);
        ASSERT_TRUE(back.peer == node && back.peer_port == port);
      }
    }
    EXPECT_EQ(ends, 2 * clos.links());
  }
}

using Link = std::pair<NodeId, PortIndex>;

// The links that an EV's uSIDs lead over, each by its lower end.
std::set<Link> walk(const Clos& clos, const Srv6Plan& plan, GpuId from, GpuId to, Ev ev) {
  UsidList usids = plan.paths(from, to).address(ev);
  std::set<Link> links;
  for (Link at{node_of(from), ev.plane()};;) {
    const Cable cable = clos.cable(at.first, at.second);
    links.insert(std::min(at, Link{cable.peer, cable.peer_port}));
    if (clos.is_nic(cable.peer)) {
      EXPECT_EQ(cable.peer, node_of(to));
      EXPECT_TRUE(usids.size() == 1 && usids.front() == plan.nic_usid(to));
      return links;
    }
    at = {cable.peer, plan.table(cable.peer).forward(usids)};
    if (at.second == kNoRoute) {
      ADD_FAILURE() << "no route at " << clos.name(cable.peer);
      return links;
    }
  }
}

TEST(Srv6Plan, EveryEvIsAShortestPathOfItsOwnAndTheSameBothWays) {
  Random random(2);
  for (int round = 0; round < 60; ++round) {
    const Clos clos = random_clos(random, round % 2 == 0);
    const Srv6Plan plan(clos);
    const GpuId from{random.below(clos.gpus())};
    const GpuId to{(index_of(from) + 1 + random.below(clos.gpus() - 1)) % clos.gpus()};
    const std::uint64_t count = plan.paths(from, to).paths();
    std::set<std::set<Link>> paths;
    for (std::uint32_t path = 0; path < count; ++path) {
      const Ev ev(clos.planes() - 1, path);
      const std::set<Link> links = walk(clos, plan, from, to, ev);
      ASSERT_EQ(links.size(), 2 * clos.meeting_tier(clos.address_of(from), clos.address_of(to)) + 2);
      ASSERT_EQ(links, walk(clos, plan, to, from, ev));
      paths.insert(links);
    }
    EXPECT_EQ(paths.size(), count);
  }
}

TEST(Srv6Plan, ServesTheLargestFabrics) {
  for (const Clos& clos :
       {sized(131'072, {.planes = 8}), sized(131'072, {}), sized(1U << 22, {.planes = 8})}) {
    const Ev last(clos.planes() - 1, Ev::kMaxPaths - 1);
    EXPECT_EQ(walk(clos, Srv6Plan(clos), GpuId{5}, GpuId{clos.gpus() - 1}, last).size(), 2 * clos.tiers());
  }
}

TEST(Srv6Table, APacketForAnotherSwitchOrAnUnknownUsidHasNoRoute) {
  const Clos clos = sized(32, {.leaf_down = 16});
  const Srv6Plan plan(clos);
  UsidList usids = plan.paths(GpuId{0}, GpuId{16}).address(Ev());
  EXPECT_EQ(plan.table(clos.find("p0.t0.1").value()).forward(usids), kNoRoute);
  EXPECT_EQ(plan.table(clos.find("p0.t0.0").value()).look_up(Usid{0xd010}), kNoRoute);
}

}  // namespace
}  // namespace weft::topology
