// What is GSE's own: containers, the pool of DGSQs, push, back-pressure and plain forwarding.
#include "support/scheduled_scenarios.h"

namespace weft::test {
namespace {

std::vector<Bytes> uplinks_of_first_leaf(const sim::Result& result) {
  std::vector<Bytes> carried;
  for (const sim::LinkResult& link : result.links) {
    if (index_of(link.from) == result.fabric.gpus && link.to > link.from) carried.push_back(link.wire_bytes);
  }
  std::ranges::sort(carried, std::greater());
  return carried;
}

TEST(Gse, AContainerKeepsToOnePortAndEachFramePaysOneHeader) {
  using enum fabric::ContainerPath;
  for (const auto path : {kRounds, kLoad, kRoundRobin, kHash}) {
    sim::Scenario scenario = gse(32);
    scenario.switching.container.path = path;
    add_flows(scenario, {flow(0, 16, Bytes::kib(16))});
    const sim::Result result = finish(scenario, true);
    const std::vector<Bytes> carried = uplinks_of_first_leaf(result);
    // The first frame has a RETH and the last an immediate, and requests take any port.
    const Bytes frames(4 * (4178 + 16) + 16 + 4);
    EXPECT_GE(carried[0], frames);
    EXPECT_EQ(std::accumulate(carried.begin(), carried.end(), Bytes()),
              frames + Bytes(84 * result.scheduling->requests));
  }
}

TEST(Gse, InRoundsEveryPortTakesAContainerBeforeAnyTakesASecond) {
  sim::Scenario scenario = gse(32);
  add_flows(scenario, {flow(0, 16, Bytes::kib(16) * 16)});
  EXPECT_GT(uplinks_of_first_leaf(finish(scenario, true)).back(), Bytes::kib(16));
  scenario.switching.container.path = fabric::ContainerPath::kLoad;
  EXPECT_LT(uplinks_of_first_leaf(finish(scenario, true)).back(), Bytes::kib(16));
}

TEST(Gse, ChoosingByLoadAvoidsASlowUplinkThatAHashKeepsUsing) {
  using enum fabric::ContainerPath;
  const auto time_with = [](fabric::ContainerPath path) {
    sim::Scenario scenario = gse(32);
    scenario.switching.container.path = path;
    add_flows(scenario, {flow(0, 16, Bytes::mib(32))});
    scenario.faults.push_back({.kind = fabric::FaultKind::kSlow,
                               .target = fabric::NamedLink{"p0.t0.0", "p0.t1.3"},
                               .at = Time::ns(1),
                               .rate = Rate::gbps(25)});
    // The device does not look at its links again, so only the backlog tells of the fault.
    scenario.switching.scheduler.keep_alive = Time::seconds(1);
    return finish(scenario).time;
  };
  const Time hashed = time_with(kHash);
  EXPECT_LT(time_with(kLoad), hashed.scaled(0.8));
  EXPECT_LT(time_with(kRounds), hashed);
}

TEST(GseSlow, LargerContainersBalanceWorseAndNeedMoreReorderMemory) {
  std::vector<double> imbalance;
  std::vector<std::int64_t> memory;
  for (const Bytes size : {Bytes::kib(4), Bytes::kib(64), Bytes::kib(512)}) {
    sim::Scenario scenario = gse(64);
    scenario.switching.container.size = size;
    add_permutation(scenario, Bytes(10'000'000));
    const sim::Result result = finish(scenario);
    expect_lossless_and_in_order(result);
    imbalance.push_back(result.link_summary.uplink_imbalance->mean - 1);
    memory.push_back(result.scheduling->peak_reorder_bytes);
  }
  for (std::size_t larger = 1; larger < 3; ++larger) {
    EXPECT_GT(imbalance[larger], imbalance[larger - 1] * 2);
    EXPECT_GT(memory[larger], memory[larger - 1] * 2);
  }
}

TEST(Gse, AFullReorderBufferLetsFramesOutOfOrder) {
  sim::Scenario scenario = gse(32);
  add_permutation(scenario, Bytes::kib(256));
  scenario.switching.scheduler.reorder_buffer = Bytes::kib(32);
  const sim::Result result = finish(scenario);
  EXPECT_LE(result.scheduling->peak_reorder_bytes, 32768);
  EXPECT_GT(result.scheduling->gaps_given_up, 0);
  EXPECT_GT(result.counters.out_of_order, 0);
  EXPECT_EQ(result.counters.drops, 0);
}

TEST(Gse, PushSavesAShortMessageTheWaitForItsGrant) {
  for (sim::Scenario scenario : {gse(32), gse_e2e(32)}) {
    add_flows(scenario, {flow(0, 16, Bytes(100))});
    const Time pushed = *finish(scenario).flows[0].received;
    EXPECT_NEAR(pushed.in_us(), 4, 0.02);
    scenario.switching.scheduler.push = Bytes();
    EXPECT_NEAR((*finish(scenario).flows[0].received - pushed).in_us(),
                scenario.switching.container.in_nic ? 8 : 4, 0.02);
  }
}

TEST(Gse, ADgsqIsFreedWhenIdle) {
  const auto peak_queues = [](Time apart) {
    sim::Scenario scenario = gse(32);
    add_flows(scenario,
              {flow(0, 16, Bytes(1)), flow(0, 17, Bytes(1), apart), flow(0, 18, Bytes(1), apart * 2)});
    return finish(scenario).scheduling->peak_live_queues;
  };
  EXPECT_EQ(peak_queues(Time::us(40)), 3);
  EXPECT_EQ(peak_queues(Time::us(80)), 2);
  EXPECT_EQ(peak_queues(Time::us(120)), 1);
}

TEST(Gse, TrafficThatFindsThePoolEmptyWaitsOrGoesWithoutGrants) {
  sim::Scenario scenario = gse(32);
  add_permutation(scenario, Bytes::mib(1));
  const sim::Result ample = finish(scenario);
  EXPECT_EQ(ample.scheduling->packets_without_queue, 0);
  scenario.switching.container.queues = 4;
  const sim::Result waited = finish(scenario);
  scenario.switching.container.exhausted = fabric::PoolExhaustion::kPush;
  const sim::Result pushed = finish(scenario);
  for (const sim::Result& result : {waited, pushed}) {
    EXPECT_EQ(result.scheduling->peak_live_queues, 4);
    EXPECT_GT(result.scheduling->packets_without_queue, 0);
    expect_lossless_and_in_order(result);
  }
  // Sixteen flows take four turns, and a queue that others wait for is not kept for its idle time.
  EXPECT_GT(waited.time, ample.time * 2);
  EXPECT_LT(waited.time, ample.time * 4);
  EXPECT_LT(pushed.scheduling->grants * 3, ample.scheduling->grants);
}

TEST(Gse, TheThriftyModeMakesADgsqOnlyForACongestedPort) {
  for (sim::Scenario scenario : {gse(48), gse_e2e(48)}) {
    scenario.switching.container.create = fabric::QueueCreation::kOnCongestion;
    add_flows(scenario, {flow(17, 1, Bytes::mib(4)), flow(19, 2, Bytes::mib(4))});
    const sim::Result calm = finish(scenario);
    EXPECT_EQ(calm.scheduling->peak_live_queues, 0);
    EXPECT_EQ(calm.scheduling->grants, 0);
    add_incast_from_afar(scenario, 8, Bytes::mib(8));
    const sim::Result incast = finish(scenario);
    EXPECT_EQ(incast.scheduling->peak_live_queues, 1);
    EXPECT_GT(incast.scheduling->grants, 0);
    EXPECT_LT(incast.link_summary.longest_queue->peak_queue, incast.jobs[1].bytes / 6);
    expect_lossless_and_in_order(incast);
  }
}

// With a push that covers whole flows, nothing but back-pressure holds the senders.
TEST(GseSlow, AGsfHoldsBackOnlyWhatIsBoundForItsCongestedPort) {
  sim::Scenario scenario = gse(64);
  scenario.fabric.leaf_down = 8;
  scenario.fabric.leaf_up = 2;
  scenario.switching.scheduler.push = Bytes::gib(1);
  scenario.switching.scheduler.congestion_threshold = Time::us(5);
  add_flows(scenario, {flow(17, 8, Bytes::mib(32))});
  add_flows(scenario, {flow(16, 0, Bytes::mib(16)), flow(24, 1, Bytes::mib(16)), flow(32, 2, Bytes::mib(16)),
                       flow(40, 3, Bytes::mib(16))});
  const sim::Result held = finish(scenario);
  expect_lossless_and_in_order(held);
  EXPECT_GT(held.scheduling->congestion_signals, 0);
  EXPECT_GT(gbps(held.flows[0]), 0.93 * kRoceGbps);
  scenario.switching.scheduler.congestion_threshold = Time::seconds(1);
  EXPECT_LT(held.link_summary.longest_queue->peak_queue * 4,
            finish(scenario).link_summary.longest_queue->peak_queue);
}

TEST(Gse, LowLatencyForwardingSavesItsShareAtEachSwitch) {
  sim::Scenario scenario = gse(32);
  scenario.fabric.switch_delay = {Time::ns(800)};
  add_flows(scenario, {flow(0, 16, Bytes(100))});
  const Time usual = *finish(scenario).flows[0].received;
  scenario.switching.container.latency_saving = 0.2;
  EXPECT_EQ(usual - *finish(scenario).flows[0].received, Time::ns(160) * 3);
}

TEST(Gse, TrafficOutsideGseTakesOnePathWithNoHeaderAndNoGrant) {
  sim::Scenario scenario = gse(32);
  scenario.switching.container.plain_gpus = {GpuId{16}};
  add_flows(scenario, {flow(0, 16, Bytes::mib(1))});
  const sim::Result plain = finish(scenario, true);
  EXPECT_EQ(uplinks_of_first_leaf(plain)[0], Bytes(256 * 4178 + 16 + 4));
  EXPECT_EQ(uplinks_of_first_leaf(plain)[1], Bytes());
  EXPECT_EQ(plain.scheduling->requests, 0);

  add_flows(scenario, {flow(1, 17, Bytes::mib(1))});
  const sim::Result mixed = finish(scenario);
  EXPECT_GT(mixed.scheduling->grants, 0);
  expect_lossless_and_in_order(mixed);
  EXPECT_EQ(
      blamed_setting(scenario, [](sim::Scenario& s) { s.switching.container.plain_gpus = {GpuId{32}}; }),
      "switching.container.plain_gpus");
}

TEST(GseSlow, AnIncastOfPlainTrafficIsKeptLosslessByPfc) {
  for (sim::Scenario scenario : {gse(48), gse_e2e(48)}) {
    scenario.switching.container.plain_gpus = {GpuId{0}};
    scenario.fabric.switch_buffer = Bytes::mib(16);
    add_incast_from_afar(scenario, 16, Bytes::mib(4));
    const sim::Result result = finish(scenario);
    expect_lossless_and_in_order(result);
    EXPECT_GT(result.counters.pfc_pauses, 0);
  }
}

}  // namespace
}  // namespace weft::test
