// RoCE against published measurements: Meta's and Baidu's on hashing, and the DCQCN paper's (Zhu et al.,
// 2015).
#include <fmt/core.h>

#include "sim/assembly/prepare.h"
#include "support/roce_scenarios.h"

namespace weft::test {
namespace {

void report(const std::string& name, double value) {
  ::testing::Test::RecordProperty(name, fmt::format("{:.3f}", value));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

TEST(RocePublished, AThousandFlowsOnSixteenLinksLoadTheBusiestOver1Point2TimesTheMean) {
  constexpr int kSeeds = 30;
  std::vector<workload::Flow> flows;
  flows.reserve(1000);
  for (std::uint32_t index = 0; index < 1000; ++index)
    flows.push_back(flow(index % 16, 16 + index / 16 % 16, Bytes(4096)));
  double sum = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    sim::Scenario scenario = roce(32);
    scenario.seed = static_cast<std::uint64_t>(seed);
    add_flows(scenario, flows);
    Bytes busiest;
    for (const sim::LinkResult& link : finish(scenario, true).links) {
      if (link.from == NodeId{32} && link.port >= 16) busiest = std::max(busiest, link.wire_bytes);
    }
    sum += busiest.real() / (4096 + 102) / (1000 / 16.0);
  }
  report("mean_mmr", sum / kSeeds);
  EXPECT_NEAR(sum / kSeeds, 1.23, 0.03);
}

// Two flows to one leaf, from one leaf or from two. There are two spines, so about every other seed collides.
void expect_collisions_at(std::uint32_t second_source, std::string_view queue_at) {
  int collisions = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    sim::Scenario scenario = without_congestion_control(roce(6));
    scenario.seed = seed;
    scenario.cluster.nic_rate = Rate::gbps(100);
    scenario.fabric.leaf_down = 2;
    add_flows(scenario, {flow(0, 4, Bytes::mib(4)), flow(second_source, 5, Bytes::mib(4))});
    const sim::Result result = finish(scenario, true);
    const sim::LinkResult deepest = std::ranges::max(result.links, {}, &sim::LinkResult::peak_queue);
    const bool collided = deepest.peak_queue > Bytes::kib(100);
    for (const sim::FlowResult& each : result.flows) EXPECT_NEAR(gbps(each), collided ? 48.5 : 96, 1);
    if (!collided) continue;
    ++collisions;
    EXPECT_TRUE(sim::node_name(sim::prepare(scenario), deepest.from).starts_with(queue_at));
  }
  EXPECT_GT(collisions, 0);
  EXPECT_LT(collisions, 8);
}

TEST(RocePublished, TwoFlowsThatCollideGoingUpGetHalfEach) { expect_collisions_at(1, "p0.t0.0"); }
TEST(RocePublished, TwoFlowsThatCollideComingDownGetHalfEach) { expect_collisions_at(2, "p0.t1."); }

// The paper's NICs and switches.
sim::Scenario at_40g(std::uint32_t gpus, bool dcqcn) {
  sim::Scenario scenario = roce(gpus);
  scenario.cluster.nic_rate = Rate::gbps(40);
  scenario.fabric.leaf_down.reset();
  scenario.fabric.switch_buffer = Bytes(12'000'000);
  scenario.transport.mtu = Bytes(1024);
  scenario.transport.congestion_control = "dcqcn-published";
  return dcqcn ? scenario : without_congestion_control(scenario);
}

TEST(RocePublishedSlow, DcqcnKeepsAnIncastsQueueShortAndItsLinkFull) {
  for (const std::uint32_t senders : {1U, 2U, 8U, 19U}) {
    sim::Scenario scenario = at_40g(senders + 1, true);
    scenario.jobs.push_back({.work = workload::Incast{Bytes::gib(2)}});
    scenario.time_limit = Time::ms(260);
    const sim::Setup setup = sim::prepare(scenario);
    // By Little's law, from when each packet reached the switch and when it left.
    double wire_bytes = 0;
    double byte_seconds = 0;
    double queue = 0;
    Time last;
    const auto observe = [&](const sim::TappedPacket& seen) {
      if (seen.packet.kind != PacketKind::kWrite) return;
      const bool counts = last >= Time::ms(200);
      if (counts) byte_seconds += queue * (seen.packet.arrival - last).in_seconds();
      last = seen.packet.arrival;
      queue += seen.to == NodeId{0} ? -seen.packet.wire_bytes : seen.packet.wire_bytes;
      if (counts && seen.to == NodeId{0}) wire_bytes += seen.packet.wire_bytes;
    };
    sim::run(setup, {.threads = 1, .tap = sim::Tap{NodeId{senders + 1}, {}, observe}});
    report(fmt::format("queue_kb_{}", senders), byte_seconds / 0.06 / 1000);
    report(fmt::format("wire_gbps_{}", senders), wire_bytes * 8 / 0.06 / 1e9);
    EXPECT_LE(byte_seconds / 0.06, 120'000) << senders;
    EXPECT_GE(wire_bytes * 8 / 0.06, 37.5e9) << senders;
  }
}

topology::LinkList empty_graph(std::uint32_t gpus, std::uint32_t switches) {
  topology::LinkList list;
  for (std::uint32_t node = 0; node < gpus + switches; ++node) {
    (node < gpus ? list.gpu_numbers : list.switch_numbers).push_back(node);
  }
  return list;
}

void join(topology::LinkList& list, std::uint32_t a, std::uint32_t b) {
  list.links.push_back({NodeId{a}, NodeId{b}, Rate::gbps(40), Time::us(1)});
}

// The paper's test bed: four ToRs of five hosts, two pairs of leaves and two spines. Each flow is a job, and
// the result is their rates once they have settled.
std::vector<double> rates_on_test_bed(const std::vector<workload::Flow>& flows, bool dcqcn,
                                      std::uint64_t seed) {
  topology::LinkList list = empty_graph(20, 10);
  for (std::uint32_t gpu = 0; gpu < 20; ++gpu) join(list, gpu, 20 + gpu / 5);
  for (std::uint32_t index = 0; index < 8; ++index) {
    join(list, 20 + index / 2, 24 + index / 4 * 2 + index % 2);
    join(list, 24 + index / 2, 28 + index % 2);
  }
  sim::Scenario scenario = at_40g(20, dcqcn);
  scenario.given_fabric = list;
  scenario.seed = seed;
  scenario.time_limit = Time::ms(dcqcn ? 60 : 6);
  scenario.timeline_step = Time::ms(1);
  for (const workload::Flow& each : flows) add_flows(scenario, {each});
  const sim::Result result = simulate(scenario);
  std::vector<double> rates;
  rates.reserve(flows.size());
  for (std::size_t job = 0; job < flows.size(); ++job) {
    rates.push_back(gbps_between(result, *scenario.time_limit / 2, *scenario.time_limit, job));
  }
  return rates;
}

constexpr Bytes kEndless = Bytes::gib(1);

TEST(RocePublishedSlow, PfcFavoursTheLocalSenderAndDcqcnEvensThemOut) {
  const std::vector<workload::Flow> flows{flow(0, 15, kEndless), flow(5, 15, kEndless),
                                          flow(10, 15, kEndless), flow(16, 15, kEndless)};
  double best_local = 0;
  for (std::uint64_t seed = 1; seed <= 7; ++seed) {
    const std::vector<double> rates = rates_on_test_bed(flows, false, seed);
    EXPECT_GE(rates[3], 0.98 * std::ranges::max(rates)) << "a remote sender alone on its port ties";
    EXPECT_GT(rates[3], 1.5 * std::ranges::min(rates));
    best_local = std::max(best_local, rates[3]);
  }
  report("best_local_gbps", best_local);
  EXPECT_NEAR(best_local, 20, 0.3 * 20);
  for (const double rate : rates_on_test_bed(flows, true, 1)) EXPECT_NEAR(rate, 10, 0.3 * 10);
}

TEST(RocePublishedSlow, PfcStarvesAVictimAndWithDcqcnMoreSendersDoNotTouchIt) {
  const auto victim = [](bool more_senders, bool dcqcn) {
    std::vector<workload::Flow> flows{flow(4, 5, kEndless)};
    for (const std::uint32_t sender : {0U, 1U, 2U, 3U, 10U, 11U}) {
      if (sender < 10 || more_senders) flows.push_back(flow(sender, 15, kEndless));
    }
    std::vector<double> rates;
    // The hashes decide the rate. With six senders the median lies between two common outcomes, and takes
    // many draws to find.
    const std::uint64_t seeds = dcqcn ? 3 : more_senders ? 201 : 21;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed)
      rates.push_back(rates_on_test_bed(flows, dcqcn, seed)[0]);
    report(fmt::format("victim_gbps_{}_{}", more_senders ? 6 : 4, dcqcn ? "dcqcn" : "pfc"), median(rates));
    return median(rates);
  };
  EXPECT_NEAR(victim(false, false), 10, 0.3 * 10);
  EXPECT_NEAR(victim(true, false), 4.5, 0.3 * 4.5);
  const double protected_rate = victim(false, true);
  EXPECT_GT(protected_rate, 0.7 * 20);
  EXPECT_GT(victim(true, true), 0.95 * protected_rate);
}

// Five switches in a ring, each with a host that sends two switches on. Every link then waits for the next.
sim::Scenario ring_of_switches(fabric::FlowControl flow_control) {
  topology::LinkList list = empty_graph(5, 5);
  std::vector<workload::Flow> flows;
  for (std::uint32_t index = 0; index < 5; ++index) {
    list.links.push_back({NodeId{index}, NodeId{5 + index}, Rate::gbps(100), Time::us(1)});
    join(list, 5 + index, 5 + (index + 1) % 5);
    flows.push_back(flow(index, (index + 2) % 5, Bytes::mib(2)));
  }
  sim::Scenario scenario = at_40g(5, false);
  scenario.given_fabric = list;
  scenario.fabric.switch_buffer = Bytes::mib(1);
  scenario.fabric.switch_capacity = Rate::gbps(400);
  scenario.switching.flow_control = flow_control;
  add_flows(scenario, flows);
  return scenario;
}

TEST(RoceDeadlock, IsNamedByItsCycleAndTheWatchdogEndsIt) {
  constexpr std::string_view kCycle = "n5 -> n6 -> n7 -> n8 -> n9 -> n5";
  for (const fabric::FlowControl flow_control : {fabric::FlowControl::kPfc, fabric::FlowControl::kCredit}) {
    sim::Scenario scenario = ring_of_switches(flow_control);
    scenario.switching.pfc.watchdog = false;
    const sim::Result stuck = expect_same_on_every_scheduler(scenario);
    EXPECT_EQ(stuck.status, sim::Status::kStalled);
    EXPECT_NE(stuck.diagnosis.find(kCycle), std::string::npos) << stuck.diagnosis;
    EXPECT_EQ(stuck.counters.drops, 0);

    scenario.switching.pfc.watchdog = true;
    scenario.switching.pfc.watchdog_time = Time::ms(20);
    const sim::Result freed = finish(scenario);
    EXPECT_GT(freed.counters.watchdog_drops, 0);
    EXPECT_NE(freed.notes.back().find(kCycle), std::string::npos);
  }
}

}  // namespace
}  // namespace weft::test
