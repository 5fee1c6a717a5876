// What is DDC's own: cells, deep buffers, congestion marks, and Ruijie's fabrics.
#include <cmath>

#include "network/fabric/ddc/cells.h"
#include "support/scheduled_scenarios.h"

namespace weft::test {
namespace {

sim::Scenario cell_by_cell(sim::Scenario scenario) {
  scenario.switching.cell.exact = true;
  return scenario;
}

TEST(Ddc, EachCellPaysItsHeaderAndNoneIsShorterThan64Bytes) {
  const fabric::CellSettings cells;
  // A frame loses its 20 bytes of preamble and gap, and gains a packet header of 16.
  EXPECT_EQ(fabric::ddc::cell_bytes(cells, Bytes(260)), Bytes(256 + 16));
  EXPECT_EQ(fabric::ddc::cell_bytes(cells, Bytes(261)), Bytes(256 + 64 + 2 * 16));
  EXPECT_EQ(fabric::ddc::cell_bytes(cells, Bytes(4178)), Bytes(4174 + 17 * 16));
  EXPECT_EQ(fabric::ddc::cell_bytes({.size = Bytes(64)}, Bytes(4178)), Bytes(64 + 16) * 66);
}

TEST(Ddc, OneUplinkCarriesWhatTheCellsLeaveOfItsRate) {
  for (const std::int64_t size : {64, 256}) {
    sim::Scenario scenario = ddc(32);
    scenario.fabric.leaf_up = 1;
    scenario.switching.cell.size = Bytes(size);
    scenario.timeline_step = Time::us(10);
    add_flows(scenario, {flow(0, 16, Bytes::mib(16))});
    const double train = size == 64 ? 66 * 80 : 4174 + 17 * 16;
    const double share = gbps_between(finish(scenario), Time::us(20), Time::us(170)) / (800 * 4096 / train);
    // The scheduler leaves up to 0.8% for credits, which only traffic the other way would use.
    EXPECT_GT(share, 0.992);
    EXPECT_LT(share, 1.001);
  }
}

TEST(Ddc, ALonePacketWaitsForItsCreditAndItsCellsTravelSideBySide) {
  sim::Scenario scenario = ddc(32);
  add_flows(scenario, {flow(0, 16, Bytes(4096))});
  // Four links of 1 us for the packet, and two each for the request and the credit.
  const Time trains = *finish(scenario).flows[0].received;
  EXPECT_NEAR(trains.in_us(), 8 + (2 * 4198 + 2 * 4466 + 4 * 32) / 1e5, 0.001);
  const Time cells = *finish(cell_by_cell(scenario)).flows[0].received;
  EXPECT_NEAR((trains - cells).in_us(), 2 * (4466 - 272) / 1e5, 0.001);
}

TEST(DdcSlow, TheTwoModesAgreeWithinThreePercent) {
  sim::Scenario permutation = ddc(32);
  permutation.fabric.leaf_down = 8;
  sim::Scenario incast = ddc(48);
  add_incast_from_afar(incast, 16, Bytes::mib(1));
  add_permutation(permutation, Bytes::mib(4));
  sim::Scenario narrow = permutation;
  narrow.fabric.leaf_up = 4;
  sim::Scenario two_stages = permutation;
  two_stages.fabric.tiers = 3;
  two_stages.cluster.nic_rate = Rate::gbps(200);
  for (const sim::Scenario& scenario : {permutation, incast, narrow, two_stages}) {
    const sim::Result fast = finish(scenario);
    const sim::Result exact = finish(cell_by_cell(scenario));
    EXPECT_NEAR(ratio(fast.time, exact.time), 1, 0.03);
    EXPECT_NEAR(ratio(fast.jobs[0].fct->mean, exact.jobs[0].fct->mean), 1, 0.03);
    EXPECT_GT(exact.counters.packets_sent, fast.counters.packets_sent * 4);
    EXPECT_EQ(exact.counters.fabric_bytes, fast.counters.fabric_bytes);
    expect_lossless_and_in_order(exact);
  }
}

// The share of lone packets that `fault` makes their NIC send again, in trains and cell by cell.
void expect_share_resent(fabric::FaultSpec fault, double expected) {
  sim::Scenario scenario = ddc(32);
  std::vector<workload::Flow> flows;
  flows.reserve(4000);
  // One packet each, and far enough apart that no flow waits behind the gap of another.
  for (std::uint32_t number = 0; number < 4000; ++number)
    flows.push_back(flow(number % 16, 16 + number % 16, Bytes(4096), Time::us(10) * number));
  add_flows(scenario, flows);
  scenario.switching.scheduler.silence = Time::ms(1);
  fault.target = fabric::LinkClass{fabric::LinkClass::Which::kFabric};
  scenario.faults.push_back(fault);
  for (const sim::Scenario& mode : {scenario, cell_by_cell(scenario)}) {
    const Counters counters = finish(mode).counters;
    const auto resent = static_cast<double>(counters.retransmits);
    EXPECT_NEAR(resent / (resent + 4000), expected, 0.02);
    EXPECT_EQ(counters.reassembly_drops > 0, mode.switching.cell.exact);
  }
}

// A packet and its acknowledgement each cross two links of the fabric.
TEST(DdcSlow, BothModesDrawProbabilityOnceForEachPacket) {
  expect_share_resent({.kind = fabric::FaultKind::kLoss, .probability = 0.04}, 1 - std::pow(0.96, 4));
}

TEST(DdcSlow, BothModesDrawBitErrorsForAllTheCells) {
  expect_share_resent({.kind = fabric::FaultKind::kLoss, .bit_error_rate = 2e-6},
                      1 - std::pow(1 - 2e-6, 2 * 8 * (4466 + 100)));
}

TEST(Ddc, AVoqFillsTheChipThenHbmAndOnlyThenPausesItsHosts) {
  const auto incast = [](Bytes size) {
    sim::Scenario scenario = ddc(32);
    scenario.fabric.switch_buffer = Bytes::mib(16);
    scenario.switching.cell.hbm = Bytes::mib(64);
    add_incast_from_afar(scenario, 8, size);
    const sim::Result result = finish(scenario);
    expect_lossless_and_in_order(result);
    return std::pair(result.scheduling->peak_hbm_bytes > 0, result.counters.pfc_pauses > 0);
  };
  EXPECT_EQ(incast(Bytes::mib(1)), std::pair(false, false));
  EXPECT_EQ(incast(Bytes::mib(4)), std::pair(true, false));
  EXPECT_EQ(incast(Bytes::mib(8)), std::pair(true, true));
}

TEST(Ddc, CreditsFollowEachHostsOwnRate) {
  sim::Scenario scenario = ddc(32);
  scenario.cluster.nic_rate = Rate::gbps(200);
  scenario.cluster.host_rates = {Rate::gbps(25), Rate::gbps(50), Rate::gbps(100), Rate::gbps(200)};
  std::vector<workload::Flow> flows;
  flows.reserve(4);
  for (std::uint32_t host = 0; host < 4; ++host) flows.push_back(flow(19 + 4 * host, host, Bytes::mib(8)));
  add_flows(scenario, flows);
  const sim::Result result = finish(scenario);
  expect_lossless_and_in_order(result);
  for (std::size_t host = 0; host < 4; ++host) {
    EXPECT_NEAR(gbps(result.flows[host]) / scenario.cluster.host_rates[host].in_gbps(), 0.96, 0.025);
  }
  EXPECT_LT(result.link_summary.longest_queue->peak_queue, Bytes::kib(200));
}

// The link slows just after a keep-alive, and the next comes too late to tell of it.
TEST(DdcSlow, MarksFromACongestedNcfSlowTheCredits) {
  sim::Scenario scenario = ddc(32);
  add_flows(scenario, {flow(0, 16, Bytes::mib(32)), flow(1, 17, Bytes::mib(32))});
  scenario.fabric.leaf_up = 2;
  scenario.switching.scheduler.window = Time::us(500);
  scenario.switching.scheduler.reorder_timeout = Time::us(500);
  scenario.faults.push_back({.kind = fabric::FaultKind::kSlow,
                             .target = fabric::NamedLink{"p0.t0.1", "p0.t1.0"},
                             .at = Time::ns(1),
                             .rate = Rate::gbps(400)});
  scenario.switching.scheduler.keep_alive = Time::seconds(1);
  const sim::Result marked = finish(scenario);
  expect_lossless_and_in_order(marked);
  EXPECT_GT(marked.scheduling->congestion_signals, 0);
  scenario.switching.scheduler.congestion_threshold = Time::seconds(1);
  EXPECT_LT(marked.link_summary.longest_queue->peak_queue * 4,
            finish(scenario).link_summary.longest_queue->peak_queue);
}

TEST(DdcSlow, AnNcfThatLosesPartOfABundleDrawsThatMuchLess) {
  sim::Scenario scenario = ddc(16);
  scenario.fabric.leaf_down = 8;
  scenario.fabric.leaf_up = 8;
  scenario.fabric.spines = 2;
  for (std::uint32_t member = 0; member < 3; ++member) {
    scenario.faults.push_back({fabric::FaultKind::kDown, fabric::NamedLink{"p0.t0.1", "p0.t1.0", member}});
  }
  std::vector<workload::Flow> flows;
  flows.reserve(8);
  for (std::uint32_t gpu = 0; gpu < 8; ++gpu)
    flows.push_back(flow(gpu, 8 + gpu, Bytes::mib(16), Time::us(200)));
  add_flows(scenario, flows);
  scenario.timeline_step = Time::us(10);
  // Five links are left. Dealt evenly over both NCFs, the cells would get the rate of two.
  EXPECT_GT(gbps_between(finish(scenario), Time::us(250), Time::us(450)), 4.9 * 800 * 4096 / 4478);
}

}  // namespace
}  // namespace weft::test
