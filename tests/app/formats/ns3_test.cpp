// The ns-3 simulators' topologies and flow files, and flow-size CDFs.
#include "app/formats/scenario/scenario_reader.h"
#include "sim/assembly/prepare.h"
#include "sim/run/estimate.h"
#include "support/printers.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::formats {
namespace {

using test::contains;
using test::refusal;
using test::replaced;
using topology::LinkList;

// Switches 0 and 2 with two links between them; the hosts are nodes 1, 3 and 4.
const std::string kClassic = R"(5 2 5
0 2
1 0 25000000000.0 0.001ms 0
3 0 100Gb/s 1e-6 0
4 2 12.5GBps 3.33us 0.000100
0 2 1Gib/s 1000ns 0
0 2 400Gbps 0.000025ms 0
)";

// Two servers of two GPUs.
const std::string kSimAi = R"(7 2 2 1 8 B200
4 5 6
0 4 900Gbps 30ns 0
1 4 900Gbps 30ns 0
2 5 900Gbps 30ns 0
3 5 900Gbps 30ns 0
0 6 200Gbps 1us 0
1 6 200Gbps 1us 0
2 6 200Gbps 1us 0
3 6 200Gbps 1us 0
)";

using Cases = std::vector<std::pair<std::string, std::string>>;

class Ns3Files : public testing::Test {
 protected:
  template <class Content>
  Content read(std::string_view content) {
    warnings.clear();
    return std::get<Content>(read_input(folder.write("input", content), {}, warnings).content);
  }
  std::vector<workload::Flow> flows(std::string_view content) { return read<Traffic>(content).flows->flows; }

  void expect_refusals(const Cases& cases) {
    for (const auto& [content, message] : cases) {
      const std::string path = folder.write("input", content);
      EXPECT_TRUE(contains(refusal([&] { read_input(path, {}, warnings); }), "input:" + message));
    }
  }

  LoadedScenario load(std::string_view scenario) {
    warnings.clear();
    return {read_scenario_tree(folder.write("s.toml", scenario), warnings), {}, warnings};
  }

  test::ScratchFolder folder;
  Warnings warnings;
};

TEST_F(Ns3Files, ClassicTopologiesHaveExactUnitsAndMayNumberSwitchesFirst) {
  for (const std::string& file :
       {kClassic, replaced(kClassic, "5 2 5", "5 2 1 5"), replaced(kClassic, " 1e-6", "\n1e-6")}) {
    const auto list = read<LinkList>(file);
    EXPECT_EQ(list.gpu_numbers, (std::vector<std::uint32_t>{1, 3, 4}));
    EXPECT_EQ(list.switch_numbers, (std::vector<std::uint32_t>{0, 2}));
    EXPECT_FALSE(list.gpus_per_server);
    std::vector<std::tuple<std::uint32_t, std::uint32_t, std::int64_t, std::int64_t, double>> links;
    links.reserve(list.links.size());
    for (const LinkList::Link& link : list.links) {
      links.emplace_back(index_of(link.a), index_of(link.b), link.rate.in_bps(), link.delay.in_ps(),
                         link.loss);
    }
    EXPECT_EQ(links, (decltype(links){{0, 3, 25'000'000'000, 1'000'000, 0},
                                      {1, 3, 100'000'000'000, 1'000'000, 0},
                                      {2, 4, 100'000'000'000, 3'330'000, 1e-4},
                                      {3, 4, 1 << 30, 1'000'000, 0},
                                      {3, 4, 400'000'000'000, 25'000, 0}}));
    EXPECT_TRUE(warnings.empty());
  }
}

TEST_F(Ns3Files, TheDeclaredCountWinsWithAWarning) {
  EXPECT_EQ(read<LinkList>(replaced(kClassic, "5 2 5", "5 2 4") + "Tier 0: rate = delay\n").links.size(), 4U);
  EXPECT_TRUE(contains(warnings.at(0), "input:7: the header declares 4 links"));
  EXPECT_EQ(flows("1\n0 1 3 100 5 2\n1 0 3 100 5 2\nsrc = dst\n").size(), 1U);
  EXPECT_TRUE(contains(warnings.at(0), "input:3: the file declares 1 flow"));
}

TEST_F(Ns3Files, NvSwitchesAndLinksBetweenGpusBecomeTheScaleUpNetwork) {
  auto list = read<LinkList>(kSimAi);
  EXPECT_EQ(list.links.size(), 4U);
  EXPECT_EQ(list.switches(), 1U);
  EXPECT_EQ(list.gpus_per_server, 2U);
  EXPECT_EQ(list.scale_up->gpus, 2U);
  EXPECT_EQ(list.scale_up->rate, Rate::gbps(900));
  EXPECT_EQ(list.scale_up->latency, Time::ns(60));

  list = read<LinkList>(replaced(kSimAi, "2 5 900", "2 5 300"));
  EXPECT_EQ(list.scale_up->rate, Rate::gbps(300));
  EXPECT_TRUE(contains(warnings.at(0), "all get 300Gbps"));

  list = read<LinkList>(
      "3 1 4\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n0 1 400Gbps 20ns 0\n0 1 400Gbps 20ns 0");
  EXPECT_EQ(list.gpus_per_server, 2U);
  EXPECT_EQ(list.scale_up->rate, Rate::gbps(800));
  EXPECT_EQ(list.scale_up->latency, Time::ns(20));
}

TEST_F(Ns3Files, ABadTopologyIsRefusedAtItsLine) {
  std::string nine_ports = "2 1 9\n1\n";
  for (int port = 0; port < 9; ++port) nine_ports += "0 1 1Gbps 1us 0\n";
  expect_refusals({
      {replaced(kClassic, "5 2 5", "5 2 6"), "7: the file ends in or before link 6 of 6"},
      {replaced(kClassic, "5 2 5", "5 5 5"), "1: the number of switches"},
      {replaced(kClassic, "5 2 5", "6 2 5"), "1: node 5 has no link to a network switch"},
      {replaced(kClassic, "5 2 5", "100000 50000 5"), "1: the number of GPUs times that of switches"},
      {replaced(kClassic, "\n0 2\n", "\n2 2\n"), "2: node 2 is listed as a switch twice"},
      {replaced(kClassic, "3 0 100", "5 0 100"), "4: link 2 of 5, node: expected a whole number from 0 to 4"},
      {replaced(kClassic, "3 0 100", "0 0 100"), "4: the link goes from node 0 to itself"},
      {replaced(kClassic, "100Gb/s", "100 Gb/s"), "4: link 2 of 5, rate: expected 1Mbps to 100Tbps"},
      {replaced(kClassic, "1e-6", "1"), "4: link 2 of 5, delay: expected at most 100ms"},
      {replaced(kClassic, "3.33us", "3,33us"), "5: link 3 of 5, delay"},
      {replaced(kClassic, "0.000100", "2"), "5: link 3 of 5, error rate"},
      {nine_ports, "11: node 0 is a host, which may have at most 8 ports"},
      {replaced(kSimAi, "0 4 900", "6 4 900"), "3: node 4 is an NVSwitch"},
      {replaced(replaced(kSimAi, "1 4 900", "1 5 900"), "2 5 900", "2 4 900"),
       "1: the links among GPUs and NVSwitches must"},
  });
}

TEST_F(Ns3Files, EveryDialectOfFlowFileGivesTheSameFlowsFromTheFirstStart) {
  for (const char* file : {"2\n4 1 3 100 7000000000 2.000000123\n1 3 3 100 9000 2\n",
                           "2 \n4 1 3 7000000000 2.000000123\n1 3 3 9000 2.0\n",
                           "2\n4 1 3 7000000 2.000000123 9.5\n1 3 3 9 2.0 9.5\n",
                           "2\n0 4 1 3 100 7000000000 2.000000123\n1 1 3 3 100 9000 2"}) {
    const std::vector<workload::Flow> read = flows(file);
    ASSERT_EQ(read.size(), 2U) << file;
    EXPECT_EQ(std::tie(read[0].source, read[0].destination, read[0].size, read[0].start),
              std::tuple(GpuId{1}, GpuId{3}, Bytes(9000), Time()));
    EXPECT_EQ(std::tie(read[1].source, read[1].destination, read[1].size, read[1].start),
              std::tuple(GpuId{4}, GpuId{1}, Bytes(7'000'000'000), Time::ns(123)));
    EXPECT_EQ(warnings.size(), std::string_view(file).ends_with("9.5\n") ? 1U : 0U);
  }
}

TEST_F(Ns3Files, ABadFlowFileIsRefusedAtItsLine) {
  expect_refusals({
      {"4000000000\n0 1 3 100 5 2\n", "1: the file declares 4,000,000,000 flows, but ends after 1"},
      {"2\n0 1 3 100 5 2\n0 1 3 5 2\n", "3: expected the fields of the first flow"},
      {"1\n0 1 3 100\n", "2: expected a flow"},
      {"1\n1 1 3 100 5 2\n", "2: the flow goes from node 1 to itself"},
      {"1\n0 1 3 100 2MB 2\n", "2: bytes: expected a whole number"},
      {"1\n0 1 3 100 5 2,5\n", "2: start: expected seconds"},
      {"1\n0 1 3 100 5000.0 2.0\n", "2: the flow stops before it starts"},
  });
}

TEST_F(Ns3Files, FlowsNameNodesOfTheTopologyFile) {
  folder.write("net", kClassic);
  const std::string scenario = "fabric.file = 'net'\n[[job]]\nfile = 'flows'\n";
  folder.write("flows", "1\n4 1 3 100 5000 2\n");
  const workload::Flow flow =
      std::get<workload::ListedFlows>(load(scenario).scenario().jobs.at(0).work).set->flows.at(0);
  EXPECT_EQ(std::pair(flow.source, flow.destination), std::pair(GpuId{2}, GpuId{0}));
  folder.write("flows", "1\n4 2 3 100 5000 2\n");
  EXPECT_TRUE(contains(refusal([&] { load(scenario); }), "flows:2: node 2 is not a host"));
}

TEST_F(Ns3Files, TheFileOverridesSettingsButNeverSilently) {
  folder.write("net", kSimAi);
  const std::string job = "\nfabric.file = 'net'\n[[job]]\npattern = 'permutation'\nsize = 1000\n";
  const sim::Setup setup = load("cluster.gpus_per_server = 4\nfabric.link_delay = '2us'" + job).prepare();
  EXPECT_EQ(setup.scenario.cluster.gpus_per_server, 2U);
  EXPECT_EQ(setup.scenario.cluster.nic_rate, Rate::gbps(200));
  EXPECT_TRUE(contains(warnings.at(0), "s.toml:1: cluster.gpus_per_server is ignored"));
  EXPECT_TRUE(contains(warnings.at(1), "s.toml:2: fabric.link_delay is ignored"));
  EXPECT_TRUE(contains(refusal([&] { load("cluster.gpus = 8" + job); }), "net has 4 GPUs"));
  EXPECT_TRUE(contains(refusal([&] { load("fabric.planes = 2" + job); }), "net has 1 plane"));
}

TEST_F(Ns3Files, ACdfIsTheSameHoweverItWasWritten) {
  for (const char* file : {
           "100 0\n2000 25.5\n30000 100\n",
           "100\t0\n2e3   0.255\n30000 1",
           "100,0\r\n2000, 0.255\r\n30000,1\r\n",
           "12188\n100 0\n2000 0.255\n30000 1\n",
           "Web search (2010)\n\nSize;CDF;\n100;0;\n;;\n2000;0,255;\n30000;1;\n",
           "sep=,\n\"100\",\"0\"\n\"2000\",\"25,5 %\"\n\"30000\",\"100%\"\n",
           "Data mining\n100 0\n2000 0.255\n30000 1\n",
           "[bytes] at load = 0.5 of the link\n100 0\n2000 0.255\n30000 1\n",
           "100 0,0\n2000 25,5\n30000 100,0\n",
           ",cumulative probability,flow size,note\n0,0,100,very small\n1,0.255,2000,\n2,1,30000,large\n",
           "note;size;cdf\nsmall;100;0%\nmedium;2000;25,5%\nlarge;30000;100%\n",
       }) {
    const auto cdf = read<workload::SizeCdf>(file);
    EXPECT_DOUBLE_EQ(cdf.mean(), 0.255 * 1050 + 0.745 * 16000) << file;
    EXPECT_DOUBLE_EQ(cdf.size_at(0.255 / 2), 1050) << file;
    EXPECT_TRUE(warnings.empty()) << file;
  }
}

TEST_F(Ns3Files, WhatMayBeADamagedFirstPointIsNotSkippedInSilence) {
  for (const char* file : {"100\n2000,0.5\n30000,1\n", "about 100,0\n2000,0.5\n30000,1\n"}) {
    read<workload::SizeCdf>(file);
    EXPECT_TRUE(contains(warnings.at(0), "input:1: "));
  }
}

TEST_F(Ns3Files, ABadCdfIsRefusedAtItsLine) {
  expect_refusals({
      {"100 0\n2000 0.9\n", "2: the last cumulative probability is 0.9, not 1 or 100%"},
      {"100 0%\n2000 1%\n", "2: the last cumulative probability is 1%"},
      {"0 100\n1 2000\n", "2: the last cumulative probability is 2000"},
      {"100 0.6\n2000 0.4\n", "2: the probability falls"},
      {"100 0\n20 1\n", "2: the size falls"},
      {"100 0.5\n2000 100%\n", "2: some probabilities have a percent sign"},
      {"1O0 0\n2000 1\n", "1: expected a size"},
      {"100 NaN\n2000 1\n", "1: expected a cumulative probability"},
      {"100 0\n2,000 1\n", "2: the size \"2,000\" may have a decimal mark or grouped digits"},
      {"1.000;0,5\n2.000;1\n", "1: the size \"1.000\" may have a decimal mark or grouped digits"},
      {"100 0\n2000 1\nTotal\n", "3: expected two numbers"},
      {"100,\n2000,0.5\n30000,1\n", "1: expected two numbers"},
      {"100,#DIV/0!\n2000,0.5\n30000,1\n", "1: expected a number"},
      {"100,0\n#N/A,0.5\n30000,1\n", "2: expected a number, found the spreadsheet's error #N/A"},
      {"note;size;cdf\nsmall;NaN;0%\nmedium;2000;50%\nlarge;30000;100%\n", "2: expected a size"},
      {"note;size;cdf\nsmall;#REF!;0%\nmedium;2000;50%\nlarge;30000;100%\n", "2: expected a number"},
      {"0 1\n5 1\n", "2: every size is 0"},
      {"0 0\n0 1\n", "2: every size is 0"},
  });
}

TEST_F(Ns3Files, APoissonJobReadsItsCdfInTheUnitGiven) {
  folder.write("packets.cdf", "2 0\n2 1\n");
  const std::string scenario =
      "cluster.gpus = 4\n[[job]]\npattern = 'poisson'\ncdf = 'packets.cdf'\ncdf_unit = 1460\nload = "
      "'10%'\nduration = '20us'\n";
  const sim::Estimate estimate = sim::estimate(load(scenario).prepare());
  EXPECT_EQ(estimate.payload, Bytes(2920) * static_cast<std::int64_t>(estimate.flows));
  EXPECT_NEAR(estimate.payload.real(), 800e3, 150e3);
  EXPECT_TRUE(
      contains(refusal([&] { load("[[job]]\nfile = 'packets.cdf'"); }), "give it as the cdf of a job"));
}

}  // namespace
}  // namespace weft::formats
