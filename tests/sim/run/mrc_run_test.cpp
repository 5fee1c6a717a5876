// MRC on a healthy fabric, against closed forms and the paper's measurements.
#include "sim/assembly/prepare.h"
#include "support/scenarios.h"

namespace weft::test {
namespace {

using workload::Trigger;
using workload::TriggerIndex;

constexpr Rate kPlaneRate = Rate::gbps(100);

// Seven senders on other leaves to GPU 0.
sim::Scenario seven_to_one(Bytes size) {
  sim::Scenario scenario = eight_planes(128);
  std::vector<workload::Flow> flows;
  for (std::uint32_t leaf = 1; leaf < 8; ++leaf) flows.push_back(flow(leaf * 16, 0, size));
  add_flows(scenario, flows);
  return scenario;
}

TEST(MrcRun, OnePacketTakesItsWireTimeAndTheLinksDelays) {
  sim::Scenario scenario = eight_planes();
  scenario.fabric.switch_delay = {Time::ns(300)};
  add_flows(scenario, {flow(0, 16, Bytes(4096))});
  const sim::Result result = finish(scenario);
  // Four links and three switches each way. The packet has 162 bytes of overhead and an immediate; the ACK of
  // 146 bytes follows a SACK of 178 on every link.
  const Time one_way = Time::us(4) + Time::ns(900);
  const Time there = one_way + kPlaneRate.time_for(Bytes(4096 + 162 + 4)) * 4;
  EXPECT_EQ(result.flows[0].received, there);
  EXPECT_EQ(result.time, there + one_way + kPlaneRate.time_for(Bytes(178 * 4 + 146)));
  EXPECT_EQ(result.counters.fabric_bytes, 4096);
  EXPECT_EQ(result.counters.data_packet_hops, 4);
}

TEST(MrcRun, ALongFlowCarriesThePapersShareOfLineRate) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes::mib(256))});
  const sim::Result result = finish(scenario, true);
  EXPECT_GE(gbps(result.flows[0]) / 800, 0.955);
  EXPECT_LE(gbps(result.flows[0]) / 800, 0.962);
  EXPECT_EQ(result.counters.retransmits, 0);
  EXPECT_EQ(result.counters.data_packets, 65536);
  // Every uplink of the sender's leaves carries the same share.
  int uplinks = 0;
  for (const sim::LinkResult& link : result.links) {
    const bool first_leaf = index_of(link.from) >= 64 && (index_of(link.from) - 64) % 20 == 0;
    if (!first_leaf || link.port < 16) continue;
    EXPECT_NEAR(link.load, 1.0 / 16, 0.001);
    ++uplinks;
  }
  EXPECT_EQ(uplinks, 128);
}

TEST(MrcRun, EachEncapsulationCostsItsOwnHeaders) {
  struct Case {
    fabric::SwitchingKind kind;
    sim::IpVersion ip;
    bool srh;
    std::uint32_t tiers;
    double overhead;
  };
  using enum fabric::SwitchingKind;
  using enum sim::IpVersion;
  for (const Case& each : {Case{kSrv6, kIpv6, false, 2, 162}, Case{kSrv6, kIpv6, true, 2, 186},
                           Case{kSrv6, kIpv6, false, 3, 162}, Case{kSrv6, kIpv6, false, 4, 186},
                           Case{kStructured, kIpv6, false, 3, 122}, Case{kEcmp, kIpv4, false, 2, 102}}) {
    sim::Scenario scenario = eight_planes(128);
    scenario.fabric.tiers = each.tiers;
    scenario.switching.kind = each.kind;
    scenario.transport.ip = each.ip;
    scenario.transport.srh = each.srh;
    add_flows(scenario, {flow(0, 127, Bytes::mib(32))});
    const double rate = gbps_between(finish(scenario), Time::us(30), Time::us(330));
    EXPECT_NEAR(rate, 800 * 4096 / (4096 + each.overhead), 1.0) << each.overhead;
  }
}

TEST(MrcRun, AnIncastIsSharedEvenlyAndLosesNothingWhole) {
  const sim::Result result = finish(seven_to_one(Bytes::mib(32)));
  std::vector<double> rates;
  rates.reserve(result.flows.size());
  for (const sim::FlowResult& each : result.flows) rates.push_back(gbps(each));
  EXPECT_GE(jain_index(rates), 0.98);
  EXPECT_GT(result.counters.trims, 0);
  EXPECT_EQ(result.counters.retransmits, result.counters.trims);
  EXPECT_EQ(result.counters.drops, 0);
  EXPECT_EQ(result.counters.timeouts, 0);
  EXPECT_GT(ratio(result.jobs[0].ideal, result.time), 0.93);
}

// Most first windows are trimmed more than once, and their senders must still notice when the queue drains.
TEST(MrcRunSlow, ALargeIncastKeepsItsLinkBusyToTheEnd) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    sim::Scenario scenario = eight_planes();
    scenario.seed = seed;
    scenario.cluster.gpus = 33;
    scenario.fabric.planes = 1;
    scenario.jobs.push_back({.work = workload::Incast{Bytes(2'000'000)}});
    const sim::Result result = finish(scenario);
    EXPECT_GT(result.counters.trims, result.counters.data_packets / 2);
    EXPECT_LT(ratio(result.time, result.jobs[0].ideal), 1.13) << seed;
  }
}

TEST(MrcRun, AFlowToTheNeighbourOfAnIncastsTargetKeepsItsRate) {
  sim::Scenario alone = eight_planes(128);
  add_flows(alone, {flow(17, 1, Bytes::mib(64))});
  sim::Scenario beside = seven_to_one(Bytes::mib(16));
  beside.jobs.push_back(alone.jobs[0]);
  const sim::Result result = finish(beside);
  EXPECT_GT(result.jobs[0].time, result.jobs[1].time) << "the incast must outlast the bystander";
  EXPECT_GE(gbps(result.flows.back()), 0.95 * gbps(finish(alone).flows[0]));
}

TEST(MrcRun, TheLastHopMarksOnlyWhenAskedTo) {
  sim::Scenario scenario = eight_planes(16);
  scenario.jobs.push_back({.work = workload::Incast{Bytes::mib(1)}});
  EXPECT_EQ(finish(scenario).counters.ecn_marks, 0);
  scenario.switching.ecn.last_hop = true;
  EXPECT_GT(finish(scenario).counters.ecn_marks, 0);
}

TEST(MrcRun, ANicSharesItsPortsEquallyAmongItsQps) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 1, Bytes::mib(8)), flow(0, 16, Bytes::mib(8)), flow(0, 32, Bytes::mib(8))});
  for (const sim::FlowResult& each : finish(scenario).flows) EXPECT_NEAR(gbps(each), 769.6 / 3, 10);
}

TEST(MrcRun, OversubscriptionBoundsTrafficBetweenLeaves) {
  sim::Scenario scenario = eight_planes(32);
  scenario.fabric.oversubscription = {4};
  std::vector<workload::Flow> flows;
  flows.reserve(16);
  for (std::uint32_t gpu = 0; gpu < 16; ++gpu) flows.push_back(flow(gpu, gpu + 16, Bytes::mib(8)));
  add_flows(scenario, flows);
  const sim::Result result = finish(scenario);
  const double share = gbps(result.jobs[0].bytes, result.time) / (4 * 769.6);
  EXPECT_LT(share, 1);
  EXPECT_GT(share, 0.85);
  EXPECT_GT(result.counters.ecn_marks, 0);
}

TEST(MrcRun, TheMprWindowLimitsAFlowWithoutCongestionControl) {
  sim::Scenario scenario = eight_planes();
  scenario.transport.congestion_control = congestion::kNone;
  scenario.transport.mpr = 1;
  scenario.fabric.link_delay = {Time::us(10)};
  add_flows(scenario, {flow(0, 16, Bytes(4096) * 128 * 20)});
  // Twenty windows, one for each round trip of a little over 80 us.
  EXPECT_NEAR(finish(scenario).time.in_us(), 20 * 82, 15);
}

TEST(MrcRun, TheSettingsShowTheEvsThatAQpReallyHas) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes(1))});
  scenario.transport.evs = 20;
  EXPECT_EQ(sim::prepare(scenario).scenario.transport.evs, 16);
  EXPECT_TRUE(sim::prepare(scenario).notes.empty());
  scenario.transport.evs = 1;
  EXPECT_EQ(sim::prepare(scenario).scenario.transport.evs, 8);
  EXPECT_NE(sim::prepare(scenario).notes.at(0).find("transport.evs is 8 and not 1"), std::string::npos);
}

TEST(MrcRun, TiersThatNoTrafficCanReachDrawANote) {
  sim::Scenario scenario = eight_planes(16);
  add_flows(scenario, {flow(0, 15, Bytes(1))});
  scenario.fabric.tiers = 3;
  EXPECT_TRUE(sim::prepare(scenario).notes.at(0).starts_with("One leaf holds every GPU"));
  scenario.fabric.leaf_down = 4;
  EXPECT_TRUE(sim::prepare(scenario).notes.empty());
}

TEST(MrcRun, EmptyAndOneByteFlowsFinish) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes(0)), flow(1, 17, Bytes(1))});
  const sim::Result result = finish(scenario);
  EXPECT_EQ(result.counters.data_packets, 2);
  EXPECT_EQ(result.counters.fabric_bytes, 1);
  // One byte is padded to four, on each of four links.
  EXPECT_EQ(*result.flows[1].end - *result.flows[0].end, kPlaneRate.time_for(Bytes(16)));
}

TEST(MrcRunSlow, AFlowLongerThanAMessageFinishesAcrossPsnWrap) {
  sim::Scenario scenario = eight_planes(32);
  scenario.transport.first_psn = 0xFFFF00;
  add_flows(scenario, {flow(0, 16, Bytes(3'000'000'000))});
  const sim::Result result = finish(scenario);
  EXPECT_EQ(result.counters.fabric_bytes, 3'000'000'000);
  EXPECT_NEAR(gbps(result.flows[0]), 769.4, 0.3);
}

TEST(MrcRun, OneQpCarriesManyMessagesInOrder) {
  sim::Scenario scenario = eight_planes();
  std::vector<workload::Flow> flows(200, flow(0, 16, Bytes::kib(64)));
  for (std::size_t later = 1; later < flows.size(); ++later) flows[later].shares_connection_of = 0;
  add_flows(scenario, flows);
  const sim::Result result = finish(scenario);
  EXPECT_TRUE(std::ranges::is_sorted(result.flows, {}, &sim::FlowResult::received));
  EXPECT_TRUE(std::ranges::is_sorted(result.flows, {}, &sim::FlowResult::end));
  EXPECT_GT(gbps(result.jobs[0].bytes, result.time), 700);

  // With room for one immediate, each message waits for the ACK of the one before.
  scenario.transport.max_immediates = 1;
  EXPECT_GT(finish(scenario).time, Time::us(200) * 9);
}

TEST(MrcRun, TriggersStartFlowsAtTheInstantOfTheirSignal) {
  std::vector<workload::Flow> flows{flow(0, 16, Bytes::kib(100)), flow(1, 17, Bytes::kib(900))};
  flows.resize(6, flow(40, 50, Bytes::kib(10)));
  flows[0].signals_when_received = flows[2].waits_for = TriggerIndex{0};
  flows[0].signals_when_sent = flows[1].signals_when_sent = flows[3].waits_for = TriggerIndex{1};
  flows[2].signals_when_sent = flows[3].signals_when_sent = TriggerIndex{2};
  flows[4].waits_for = flows[5].waits_for = TriggerIndex{2};
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, flows,
            {{Trigger::Kind::kOneShot}, {Trigger::Kind::kBarrier, 2}, {Trigger::Kind::kMultiShot}});
  const std::vector<sim::FlowResult> done = expect_same_on_every_scheduler(scenario).flows;
  EXPECT_EQ(done[2].start, done[0].received.value());
  EXPECT_EQ(done[3].start, done[1].end.value());
  EXPECT_EQ(done[4].start, done[2].end.value());
  EXPECT_EQ(done[5].start, done[3].end.value());
}

TEST(MrcRun, ADifferentSeedTakesDifferentPaths) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes::kib(64))});
  const sim::Result first = finish(scenario, true);
  EXPECT_TRUE(first.links == finish(scenario, true).links);
  scenario.seed = 2;
  EXPECT_FALSE(first.links == finish(scenario, true).links);
}

TEST(MrcRun, AJobThatStartsHoursLaterIsNeitherStalledNorSlower) {
  sim::Scenario scenario = eight_planes();
  add_flows(scenario, {flow(0, 16, Bytes::mib(1))});
  const Time at_once = finish(scenario).time;
  scenario.jobs[0].start = Time::seconds(10'000);
  const sim::Result later = finish(scenario);
  EXPECT_EQ(later.jobs[0].time, at_once);
  EXPECT_EQ(later.time, Time::seconds(10'000) + at_once);
}

TEST(MrcRun, ARunCutShortSaysSo) {
  sim::Scenario scenario = eight_planes();
  scenario.time_limit = Time::us(50);
  add_flows(scenario, {flow(0, 16, Bytes::kib(8)), flow(1, 17, Bytes::mib(64))});
  const sim::Result result = simulate(scenario);
  EXPECT_EQ(result.status, sim::Status::kTimeLimit);
  EXPECT_EQ(result.time, Time::us(50));
  EXPECT_FALSE(result.jobs[0].time);
  EXPECT_EQ(result.jobs[0].finished_flows, 1);
  EXPECT_GT(result.counters.packets_in_flight, 0);
  EXPECT_NE(result.diagnosis.find("h1 to h17"), std::string::npos) << result.diagnosis;
}

}  // namespace
}  // namespace weft::test
