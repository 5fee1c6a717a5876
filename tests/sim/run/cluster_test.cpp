// The scale-up network, rails and placement.
#include <map>
#include <set>

#include "network/topology/clos.h"
#include "sim/assembly/prepare.h"
#include "sim/host/scale_up.h"
#include "support/scenarios.h"
#include "support/text_checks.h"
#include "workload/placement/placement.h"

namespace weft::test {
namespace {

using topology::Affinity;
using topology::Placement;

// 8 Tb/s is a megabyte in a microsecond.
class ScaleUp : public testing::Test {
 protected:
  static constexpr Time kLatency = Time::us(2);

  // The transfer's tag is its number in the order of posting.
  void post(std::uint32_t source, std::uint32_t destination, std::int64_t megabytes, Time now = {}) {
    run_until(now);
    const ConnectionId connection{source * 8 + destination};
    network.post(now, {connection, JobId{0}, source, destination, Bytes(megabytes * 1'000'000),
                       static_cast<workload::Tag>(received.size())});
    received.push_back(0);
    sent.push_back(0);
  }

  void run_until(Time end = Time::never()) {
    ChunkStore store;
    UnitContext context{{0, store}};
    for (Time now; (now = network.deadline()) < end;) {
      std::vector<sim::NicEvent> events;
      sim::NicOutput output{context, goodput, events};
      network.run(now, output);
      for (const sim::NicEvent& event : events) {
        (event.kind == sim::NicEvent::Kind::kSent ? sent : received).at(event.tag) = now / Time::us(1);
      }
    }
  }

  using Microseconds = std::vector<std::int64_t>;
  sim::ScaleUpNetwork network{8, Rate::gbps(8000), kLatency};
  sim::Goodput goodput{1, Time::us(10)};
  Microseconds received;
  Microseconds sent;
};

TEST_F(ScaleUp, DirectionsAreIndependentAndTheSenderLearnsOneLatencyLater) {
  post(0, 1, 100);
  post(1, 0, 100);
  run_until();
  EXPECT_EQ(received, (Microseconds{102, 102}));
  EXPECT_EQ(sent, (Microseconds{104, 104}));
}

TEST_F(ScaleUp, TransfersOnAConnectionCompleteInOrderEvenIfEmpty) {
  for (const std::int64_t megabytes : {100, 0, 1}) post(0, 1, megabytes);
  run_until();
  EXPECT_EQ(received, (Microseconds{102, 102, 103}));
}

TEST_F(ScaleUp, ALateTransferHalvesTheRateOnlyWhileItLasts) {
  post(0, 1, 100);
  post(0, 2, 10, Time::us(50));
  run_until();
  EXPECT_EQ(received, (Microseconds{112, 72}));
}

TEST_F(ScaleUp, WhatABottleneckedTransferCannotUseGoesToItsNeighbour) {
  for (const std::uint32_t source : {0U, 1U, 2U, 3U}) post(source, 4, 100);
  post(0, 5, 75);
  run_until();
  EXPECT_EQ(received, (Microseconds{402, 402, 402, 402, 102}));
}

TEST_F(ScaleUp, ALongTransferIsSpreadOverTheTimeline) {
  post(0, 1, 100);
  run_until();
  EXPECT_EQ(goodput.total(), Bytes(100'000'000));
  EXPECT_NEAR(goodput.timeline(Time::us(110), 1000, Time::us(10)).delivered[0].at(5).real(), 1e7, 3e5);
}

sim::Scenario servers_of_eight(std::uint32_t gpus, std::uint32_t leaf_down) {
  sim::Scenario scenario;
  scenario.cluster = {.gpus = gpus, .gpus_per_server = 8};
  scenario.fabric.rails = topology::kRailPerGpu;
  scenario.fabric.leaf_down = leaf_down;
  return scenario;
}

sim::Setup prepared(sim::Scenario scenario) {
  add_permutation(scenario, Bytes::kib(1));
  return sim::prepare(std::move(scenario));
}

std::uint32_t meeting_tier(const sim::Setup& setup, std::uint32_t a, std::uint32_t b) {
  const topology::Clos& clos = *setup.topology->as_clos();
  return clos.meeting_tier(clos.address_of(GpuId{a}), clos.address_of(GpuId{b}));
}

TEST(Rails, ALeafHoldsOneRailAndEveryCableHasTwoEndsThatAgree) {
  for (const std::uint32_t gpus : {7U, 33U, 40U, 56U, 61U, 64U}) {
    const sim::Setup setup = prepared(servers_of_eight(gpus, 4));
    const topology::Topology& fabric = *setup.topology;
    std::map<NodeId, std::set<std::uint32_t>> rails_on;
    for (std::uint32_t node = 0; node < fabric.nodes(); ++node) {
      if (node < gpus) rails_on[fabric.cable(NodeId{node}, 0).peer].insert(node % 8);
      for (PortIndex port = 0; port < fabric.ports(NodeId{node}); ++port) {
        const topology::Cable out = fabric.cable(NodeId{node}, port);
        ASSERT_LT(out.peer_port, fabric.ports(out.peer)) << gpus;
        const topology::Cable back = fabric.cable(out.peer, out.peer_port);
        ASSERT_EQ(std::pair(back.peer, back.peer_port), std::pair(NodeId{node}, port)) << gpus;
      }
    }
    for (const auto& [leaf, rails] : rails_on) EXPECT_EQ(rails.size(), 1U) << gpus;
    EXPECT_EQ(fabric.tiers(), 2U);
  }
}

TEST(Rails, WithThreeTiersSameRailTrafficStaysBelowTheTop) {
  sim::Scenario scenario = servers_of_eight(8 * 300, 32);
  const sim::Setup setup = prepared(scenario);
  ASSERT_EQ(setup.topology->tiers(), 3U);
  for (std::uint32_t rail = 0; rail < 8; ++rail) {
    EXPECT_EQ(meeting_tier(setup, rail, 8 * 31 + rail), 0U);
    EXPECT_EQ(meeting_tier(setup, rail, 8 * 299 + rail), 1U);
  }
  EXPECT_EQ(meeting_tier(setup, 0, 7), 2U);
  EXPECT_TRUE(setup.notes.empty());

  scenario.cluster.gpus = 8 * 256;
  EXPECT_EQ(prepared(scenario).topology->tiers(), 2U);
  scenario.cluster.gpus = 8 * 1100;
  EXPECT_TRUE(contains(prepared(scenario).notes.at(0), "some same-rail traffic goes above tier 1"));
}

TEST(Rails, AShortRailKeepsItsOversubscription) {
  sim::Scenario scenario = servers_of_eight(128, 1);
  scenario.fabric.leaf_down.reset();
  const topology::FabricSettings fabric = prepared(scenario).scenario.fabric;
  EXPECT_EQ(fabric.leaf_down, 16U);
  EXPECT_EQ(fabric.leaf_up, 16U);
}

TEST(Rails, WhereThereCanBeNoneANoteOrAnErrorSaysWhy) {
  sim::Scenario scenario = servers_of_eight(64, 64);
  EXPECT_TRUE(contains(prepared(scenario).notes.at(0), "One switch holds every GPU"));
  scenario.fabric.leaf_down = 16;
  scenario.cluster.gpus_per_server = 1;
  EXPECT_TRUE(contains(prepared(scenario).notes.at(0), "Servers have one GPU"));
  scenario.fabric.rails = 8;
  EXPECT_TRUE(contains(refusal([&] { prepared(scenario); }), "must be a multiple of fabric.rails"));
}

TEST(RailsSlow, EveryWayOfSwitchingReachesEveryGpuOfAnUnevenCluster) {
  using enum fabric::SwitchingKind;
  for (const fabric::SwitchingKind kind : {kSrv6, kStructured, kEcmp}) {
    for (const auto& [tiers, spines] : {std::pair{2U, 4U}, {2U, 2U}, {3U, 4U}, {3U, 2U}}) {
      sim::Scenario scenario = servers_of_eight(37, 4);
      scenario.switching.kind = kind;
      scenario.fabric.tiers = tiers;
      scenario.fabric.spines = spines;
      std::vector<workload::Flow> flows;
      for (std::uint32_t gpu = 0; gpu < 37; ++gpu) {
        for (const std::uint32_t step : {1U, 8U, 32U})
          flows.push_back(flow(gpu, (gpu + step) % 37, Bytes::kib(32)));
      }
      add_flows(scenario, flows);
      EXPECT_EQ(expect_same_on_every_scheduler(scenario).counters.drops, 0U);
      EXPECT_GT(finish(scenario).counters.fabric_bytes, 0U);
    }
  }
}

// 64 servers, 8 of them under each leaf of a rail.
class Placing : public testing::Test {
 protected:
  Placing() { scenario.cluster.occupied = 0.25; }

  std::vector<std::vector<GpuId>> place(const std::vector<std::optional<std::uint32_t>>& sizes) const {
    std::vector<workload::JobSpec> jobs;
    jobs.reserve(sizes.size());
    for (const auto& gpus : sizes) jobs.push_back({.gpus = gpus, .work = workload::Permutation{}});
    return workload::place_jobs(workload::gpu_requests(jobs), *prepared(scenario).topology, scenario.cluster,
                                scenario.seed);
  }

  static std::uint32_t leaf_of(GpuId gpu) { return index_of(gpu) / 64; }

  static std::size_t leaves(const std::vector<GpuId>& gpus) {
    std::set<std::uint32_t> used;
    for (const GpuId gpu : gpus) used.insert(leaf_of(gpu));
    return used.size();
  }

  // The stretches of neighbouring ranks under one leaf.
  static std::size_t runs(std::vector<GpuId> gpus) {
    return gpus.size() - std::ranges::unique(gpus, {}, leaf_of).size();
  }

  sim::Scenario scenario = servers_of_eight(512, 8);
};

// Four racks of 72 GPUs.
class PlacingInRacks : public testing::Test {
 protected:
  PlacingInRacks() {
    scenario.cluster.gpus_per_server = 4;
    scenario.cluster.scale_up_gpus = 72;
  }

  // Of the last job, after another has taken `others` GPUs.
  std::vector<GpuId> place(std::uint32_t gpus, std::uint32_t tp, std::uint32_t ep,
                           std::uint32_t others = 0) const {
    const std::vector<workload::JobSpec> jobs{
        {.gpus = others, .work = workload::Permutation{}},
        {.gpus = gpus, .work = workload::TrainingWork{.tp = tp, .ep = ep}}};
    const auto placed = workload::place_jobs(workload::gpu_requests(jobs), *prepared(scenario).topology,
                                             scenario.cluster, scenario.seed);
    std::set<GpuId> distinct(placed[0].begin(), placed[0].end());
    distinct.insert(placed[1].begin(), placed[1].end());
    EXPECT_EQ(distinct.size(), others + gpus);
    return placed[1];
  }

  static bool keeps_whole(const std::vector<GpuId>& gpus, std::size_t span) {
    for (std::size_t rank = 0; rank < gpus.size(); ++rank) {
      if (index_of(gpus[rank]) / 72 != index_of(gpus[rank / span * span]) / 72) return false;
    }
    return true;
  }

  sim::Scenario scenario = servers_of_eight(288, 8);
};

TEST_F(PlacingInRacks, AGroupOfExpertsStaysInOneRack) {
  const std::vector<GpuId> gpus = place(256, 1, 64);
  for (std::uint32_t rank = 0; rank < 256; ++rank)
    EXPECT_EQ(index_of(gpus.at(rank)), rank / 64 * 72 + rank % 64);
  EXPECT_TRUE(keeps_whole(place(192, 2, 16, 20), 32));
  scenario.cluster.occupied = 0.2;
  EXPECT_TRUE(keeps_whole(place(128, 4, 8), 32));
}

TEST_F(PlacingInRacks, WhereTheExpertsDoNotFitTheTensorGroupsStillDo) {
  EXPECT_TRUE(keeps_whole(place(256, 16, 8), 16));
  EXPECT_TRUE(keeps_whole(place(256, 8, 8, 12), 8));
}

TEST_F(PlacingInRacks, RanksStayInOrderWhereNoGroupIsSplitOrSomeMustBe) {
  EXPECT_EQ(place(256, 8, 1).back(), GpuId{255});
  EXPECT_TRUE(std::ranges::is_sorted(place(288, 1, 32)));
}

TEST_F(Placing, AnEmptyClusterGivesGpusInOrder) {
  scenario.cluster.occupied = 0;
  const std::vector<GpuId> gpus = place({100})[0];
  ASSERT_EQ(gpus.size(), 100U);
  for (std::uint32_t rank = 0; rank < 100; ++rank) EXPECT_EQ(index_of(gpus[rank]), rank);
}

TEST_F(Placing, TheOccupiedServersDependOnTheSeedAndNotOnTheFabric) {
  const auto free = [&] {
    std::vector<GpuId> gpus = place({std::nullopt})[0];
    std::ranges::sort(gpus);
    return gpus;
  };
  const std::vector<GpuId> first = free();
  EXPECT_EQ(first.size(), 384U);
  scenario.fabric = {.planes = 8};
  scenario.cluster.placement = Placement::kRandom;
  EXPECT_EQ(free(), first);
  scenario.seed = 2;
  EXPECT_NE(free(), first);
}

TEST_F(Placing, AffinityTakesTheFewestLeavesAndEachHalfCanBeHadAlone) {
  std::vector<std::size_t> free_under(8);
  const auto everything = place({std::nullopt});
  for (const GpuId gpu : everything[0]) ++free_under[leaf_of(gpu)];
  std::ranges::sort(free_under, std::greater());
  std::size_t fewest = 0;
  for (std::size_t held = 0; held < 128; ++fewest) held += free_under[fewest];

  const std::vector<GpuId> both = place({128})[0];
  EXPECT_EQ(leaves(both), fewest);
  EXPECT_EQ(runs(both), fewest);
  scenario.cluster.affinity = Affinity::kServers;
  const std::vector<GpuId> servers = place({128})[0];
  EXPECT_EQ(leaves(servers), fewest);
  EXPECT_GT(runs(servers), fewest);
  scenario.cluster.affinity = Affinity::kRanks;
  const std::vector<GpuId> ranks = place({128})[0];
  EXPECT_GT(leaves(ranks), fewest);
  EXPECT_EQ(runs(ranks), leaves(ranks));
  scenario.cluster.placement = Placement::kRandom;
  const std::vector<GpuId> random = place({128})[0];
  EXPECT_GT(runs(random), leaves(random));
}

TEST_F(Placing, JobsGetWholeServersWhileThereAreAnyAndNeverShareAGpu) {
  for (const Placement placement : {Placement::kAffinity, Placement::kPacked, Placement::kRandom}) {
    scenario.cluster.placement = placement;
    const auto jobs = place({3, 20, 64, std::nullopt});
    EXPECT_EQ(index_of(jobs[0].front()) / 8, index_of(jobs[0].back()) / 8);
    for (const std::size_t job : {1U, 2U}) {
      for (std::uint32_t rank = 0; rank < jobs[job].size(); ++rank) {
        EXPECT_EQ(index_of(jobs[job][rank]), index_of(jobs[job][rank - rank % 8]) / 8 * 8 + rank % 8);
      }
    }
    std::set<GpuId> all;
    for (const auto& job : jobs) all.insert(job.begin(), job.end());
    EXPECT_EQ(all.size(), 384U);
    EXPECT_EQ(jobs[3].size(), 384U - 87);
  }
  EXPECT_TRUE(contains(refusal([&] { place({385}); }), "only 384 of the cluster's 512 are free"));
}

}  // namespace
}  // namespace weft::test
