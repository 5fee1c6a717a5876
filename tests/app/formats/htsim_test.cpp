// htsim's files.

#include "app/formats/input_file.h"
#include "support/gzip.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::formats {
namespace {

using test::contains;
using test::gzipped;
using test::refusal;
using test::replaced;
using workload::Trigger;

const std::string kMatrix = R"(Nodes 8
Connections 3
Triggers 2
0->1 id 1 start 2.5 size 3000000000 send_done_trigger 7
2->1 id 2 start 0 size 0 recv_done_trigger 7
1->7 id 3 trigger 7 size 1 send_done_trigger 4
trigger id 4 multishot
trigger id 7 barrier count 2
)";

// 4 pods of 2 leaves; 3 aggregation switches in a pod, 2 cores above each.
const std::string kTree = R"(Nodes 96
Tiers 3
Podsize 24
Tier 0
Downlink_speed_Gbps 200
Downlink_Latency_ns 300
Radix_Down 12
Radix_Up 6
Oversubscribed 2
Tier 1
Downlink_speed_Gbps 200
Downlink_Latency_ns 700
Switch_Latency_ns 50
Radix_Down 4
Radix_Up 2
Bundle 2
Tier 2
Downlink_speed_Gbps 400
Downlink_Latency_ns 900
Radix_Down 4
)";

class HtsimFiles : public testing::Test {
 protected:
  Input read(std::string_view content) { return read_input(folder.write("input", content), {}, warnings); }
  Traffic traffic(std::string_view content) { return std::get<Traffic>(read(content).content); }
  topology::ClosShape shape(std::string_view content) {
    return std::get<topology::ClosShape>(read(content).content);
  }
  std::string error_of(std::string_view content) {
    return refusal([&] { read(content); });
  }

  test::ScratchFolder folder;
  Warnings warnings;
};

TEST_F(HtsimFiles, AMatrixGivesFlowsAndTriggers) {
  const auto set = traffic(kMatrix).flows;
  EXPECT_EQ(set->gpus, 8U);
  ASSERT_EQ(set->flows.size(), 3U);
  EXPECT_EQ(set->flows[0].start, Time::ns(2500));
  EXPECT_EQ(set->flows[0].size, Bytes(3'000'000'000));
  EXPECT_EQ(set->flows[2].source, GpuId{1});
  EXPECT_EQ(set->flows[2].destination, GpuId{7});
  EXPECT_EQ(set->flows[2].line, 6U);
  EXPECT_EQ(set->flows[0].signals_when_sent, set->flows[2].waits_for);
  EXPECT_EQ(set->flows[1].signals_when_received, set->flows[2].waits_for);
  const Trigger& barrier = set->triggers.at(index_of(*set->flows[2].waits_for));
  EXPECT_EQ(barrier.kind, Trigger::Kind::kBarrier);
  EXPECT_EQ(barrier.count, 2U);
  EXPECT_EQ(barrier.line, 8U);
  EXPECT_EQ(set->triggers.at(index_of(*set->flows[2].signals_when_sent)).kind, Trigger::Kind::kMultiShot);
  EXPECT_TRUE(warnings.empty());
}

TEST_F(HtsimFiles, AConnectionMayBeSpacedInAnyWay) {
  for (const char* form : {"1 -> 7", "1->7\u00a0", "1->\t7"}) {
    const workload::Flow flow = traffic(replaced(kMatrix, "1->7", form)).flows->flows.at(2);
    EXPECT_EQ(flow.source, GpuId{1}) << form;
    EXPECT_EQ(flow.destination, GpuId{7}) << form;
  }
}

TEST_F(HtsimFiles, ADamagedOrForeignFileIsRefused) {
  const std::string packed = gzipped(kMatrix);
  EXPECT_TRUE(contains(error_of(packed.substr(0, packed.size() - 6)), "cut short"));
  EXPECT_TRUE(contains(error_of("\xd4\xc3\xb2\xa1"), "this is a packet capture"));
  EXPECT_TRUE(contains(error_of(std::string("\177ELF\0\0", 6)), "not a text file"));
  EXPECT_TRUE(contains(error_of("# nothing\n"), "empty"));
  EXPECT_TRUE(contains(error_of("\nDear diary\n"), "input:2: the format is not recognised"));
  EXPECT_TRUE(contains(refusal([&] { read_input(folder.path(), {}, warnings); }), "directory"));
  EXPECT_TRUE(contains(refusal([&] { read_work(folder.write("t", kTree), warnings); }), "--topology"));
}

TEST_F(HtsimFiles, MessagesWithOneIdShareAConnection) {
  const std::string two = "Connections 2\n3->2 id 5 msg start 0 size 9\n3->2 id 5 msg 2 start 1 size 9\n";
  const auto set = traffic(two).flows;
  EXPECT_EQ(set->flows.at(0).shares_connection_of, std::nullopt);
  EXPECT_EQ(set->flows.at(1).shares_connection_of, 0U);
  EXPECT_TRUE(contains(error_of(replaced(two, "msg 2", "")), ":3: id 5 is already used on line 2"));
  EXPECT_TRUE(contains(error_of(replaced(two, "3->2", "3->4")), ":3: id 5 joins other hosts"));
}

TEST_F(HtsimFiles, AFlowToItsOwnSourceIsKeptWithAWarning) {
  EXPECT_EQ(traffic("Connections 1\n3->3 start 0 size 9\n").flows->flows.size(), 1U);
  EXPECT_TRUE(contains(warnings.at(0), ":2: the flow goes from host 3 to itself"));
}

TEST_F(HtsimFiles, AFailureLineIsAnUplinkThatIsDownForGood) {
  const std::string text = "Connections 0\nFailures 1\nfailure switch_type AGG switch_id 5 link_id 1\n";
  const fabric::FaultSpec fault = traffic(text).faults.at(0);
  const auto uplink = std::get<fabric::NumberedUplink>(fault.target);
  EXPECT_EQ(std::tuple(uplink.tier, uplink.switch_index, uplink.uplink), std::tuple(1U, 5U, 1U));
  EXPECT_EQ(fault.kind, fabric::FaultKind::kDown);
  EXPECT_EQ(fault.until, std::nullopt);
  EXPECT_EQ(fault.where.line, 3U);
  EXPECT_TRUE(contains(error_of(replaced(text, "AGG", "CORE")), ":3: link_id counts uplinks"));
  EXPECT_TRUE(contains(error_of(replaced(text, "link_id 1", "")), ":3: a failure needs"));
}

TEST_F(HtsimFiles, WhatIsIgnoredOrSuspectDrawsAWarning) {
  traffic("My traffic\n" + replaced(kMatrix, "start 2.5", "prio 3 start 1000000"));
  shape(replaced(kTree, "Bundle 2", "Bundle 2 links\nQueue_Up 50000"));
  ASSERT_EQ(warnings.size(), 5U);
  EXPECT_TRUE(contains(warnings[0], ":1: line ignored"));
  EXPECT_TRUE(contains(warnings[1], ":5: prio is ignored"));
  EXPECT_TRUE(contains(warnings[2], ":5: start 1000000 is read as microseconds"));
  EXPECT_TRUE(contains(warnings[3], ":16: \"links\" after the value"));
  EXPECT_TRUE(contains(warnings[4], ":17: Queue_Up is ignored"));
}

struct Slip {
  std::string_view from;
  std::string_view to;
  std::string_view message;
};

TEST_F(HtsimFiles, ASlipInAMatrixIsNamedWithItsLine) {
  for (const Slip& slip : std::vector<Slip>{
           {"Connections 3", "Connections 4", ":2: the header says Connections 4, but the file has 3"},
           {"Connections 3", "Connections 9000000000000000000", ":2: the header says"},
           {"Triggers 2\n", "", "no \"Triggers 2\""},
           {"Nodes 8", "Nodes 8 192", ":1: expected one number"},
           {"1->7", "1->8", ":6: host 8 is out of range"},
           {"1->7", "1-7", ":6: expected SOURCE->DESTINATION"},
           {"size 1 ", "size 2MB ", ":6: size: expected a whole number"},
           {"size 1 ", "size -1 ", ":6: size: expected"},
           {"size 1 ", "", ":6: the connection has no size"},
           {"size 1 ", "size 1 size 2 ", ":6: size is given twice"},
           {"send_done_trigger 4", "send_done_trigger 4 send_done_trigger 7",
            ":6: send_done_trigger is given"},
           {"size 1 ", "sise 1 ", "did you mean \"size\""},
           {"start 2.5", "start 2,5", ":4: start: expected"},
           {"start 2.5", "start nan", ":4: start: expected"},
           {"start 2.5", "", "has neither"},
           {"id 3", "id 3 start 0", "has both"},
           {"send_done_trigger 4", "send_done_trigger 5", ":6: trigger 5 is never declared"},
           {"id 4 multishot", "id 7 multishot", ":8: trigger 7 is already declared on line 7"},
           {"multishot", "multishot oneshot", ":7: the trigger has two kinds"},
           {" count 2", "", ":8: a barrier needs a count"},
       }) {
    EXPECT_TRUE(contains(error_of(replaced(kMatrix, slip.from, slip.to)), slip.message));
  }
}

TEST_F(HtsimFiles, ATreeIsCabledFromItsPortsAndBundles) {
  const topology::ClosShape tree = shape(kTree);
  EXPECT_EQ(tree.gpus, 96U);
  EXPECT_EQ(tree.planes, 1U);
  ASSERT_EQ(tree.tiers.size(), 3U);
  const auto cabling = [&](std::size_t i) {
    return std::tuple(tree.tiers[i].children, tree.tiers[i].width, tree.tiers[i].bundle);
  };
  EXPECT_EQ(cabling(0), std::tuple(12U, 1U, 1U));
  EXPECT_EQ(cabling(1), std::tuple(2U, 3U, 2U));
  EXPECT_EQ(cabling(2), std::tuple(4U, 2U, 1U));
  EXPECT_EQ(tree.tiers[2].link_rate, Rate::gbps(400));
  EXPECT_EQ(tree.tiers[1].link_delay, Time::ns(700));
  EXPECT_EQ(tree.tiers[1].switch_delay, Time::ns(50));
}

TEST_F(HtsimFiles, ASlipInATreeIsNamedWithItsLine) {
  for (const Slip& slip : std::vector<Slip>{
           {"Podsize 24", "Podsize 36", ":3: Podsize is 36, but 96 hosts"},
           {"Nodes 96", "Nodes 120", ":20: Radix_Down is 4, but 5 pods"},
           {"Nodes 96\n", "", "the header lacks Nodes"},
           {"Tiers 3", "Tiers 2", ":17: Tier: expected a whole number from 0 to 1"},
           {"Tier 2", "Tier 1", ":17: tier 1 is described twice"},
           {"Radix_Down 12", "Radix_Down 13", ":7: Radix_Down is 13, but a pod of 24"},
           {"Radix_Down 4", "Radix_Down 6", ":14: Radix_Down is 6, but 2 leaves with Bundle 2 need 4"},
           {"Radix_Up 6", "Radix_Up 5", ":8: Radix_Up is 5, but that is no whole number of bundles"},
           {"Radix_Up 6", "Radix_Up 0", ":8: Radix_Up is 0"},
           {"Radix_Up 6", "Radix_Upp 6", "did you mean \"Radix_Up\""},
           {"Oversubscribed 2", "Oversubscribed 3", ":9: Oversubscribed is 3, but the ports give"},
           {"Oversubscribed 2", "Bundle 2", ":9: Bundle is 2, but a host has one link"},
           {"Latency_ns 700", "Latency_ns 0", ":12: Downlink_Latency_ns: expected"},
           {"Latency_ns 700", "Latency_ns 1 000", ":12: expected one number"},
           {"Downlink_speed_Gbps 400\n", "", ":17: tier 2 lacks Downlink_speed_Gbps"},
       }) {
    EXPECT_TRUE(contains(error_of(replaced(kTree, slip.from, slip.to)), slip.message));
  }
}

}  // namespace
}  // namespace weft::formats
