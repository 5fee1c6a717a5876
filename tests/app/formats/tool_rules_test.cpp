// Where a tool's own source decides what its file means.
#include <fmt/core.h>

#include "app/formats/input_file.h"
#include "app/formats/trace_fixture.h"
#include "sim/study/answer.h"
#include "support/paths.h"

namespace weft::test {
namespace {

using GoalRules = TraceFixture;

std::string two_ranks(const std::string& first, const std::string& second) {
  return fmt::format("num_ranks 2\nrank 0 {{\n{}}}\nrank 1 {{\n{}}}\n", first, second);
}

TEST_F(GoalRules, EachNicIsANicAtEveryFidelity) {
  const auto schedule = [](int nics) {
    std::string sends = "calc 9000\n";
    std::string receives;
    for (int tag = 0; tag < 4; ++tag) {
      sends += fmt::format("send 4194304b to 1 tag {} nic {}\n", tag, tag % nics);
      receives += fmt::format("recv 4194304b from {} tag {}\n", tag == 3 ? -1 : 0, tag);
    }
    return two_ranks(sends, receives);
  };
  const sim::Result four = expect_same_on_every_scheduler(load(schedule(4)).scenario());
  EXPECT_EQ(four.fabric.gpus, 8);
  EXPECT_NEAR(four.time.in_us(), 52, 5);
  EXPECT_EQ(four.jobs[0].gpu_time.value()[workload::Purpose::kCompute], Time::ns(4500));
  EXPECT_NEAR(run(schedule(1)).time.in_us(), 180, 8);
  EXPECT_NEAR(study::answer(prepare(schedule(4), {"fidelity=flow"}), {}).result.time.in_us(), 52, 5);
}

TEST_F(GoalRules, AnEagerSendEndsAtOnce) {
  std::string sends;
  std::string receives;
  for (int index = 0; index < 100; ++index) {
    sends += fmt::format("l{}: send 8b to 1\n", index);
    if (index > 0) sends += fmt::format("l{} requires l{}\n", index, index - 1);
    receives += "recv 8b from 0\n";
  }
  // MRC has at most 32 messages under way, so these take four round trips.
  EXPECT_LT(run(two_ranks(sends, receives)).time,
            run(two_ranks("send 8b to 1\n", "recv 8b from 0\n")).time * 5);
}

TEST_F(GoalRules, ALargeSendLeavesAtOnceAndEndsWithItsReceive) {
  const std::string schedule =
      two_ranks("out: send 67108864b to 1\nthen: calc 300000\nthen requires out\n",
                "first: calc 1000000\nin: recv 67108864b from 0\nin requires first\n");
  EXPECT_NEAR(run(schedule).time.in_us(), 1303, 3);
  EXPECT_NEAR(study::answer(prepare(schedule, {"fidelity=flow"}), {}).result.time.in_us(), 1303, 3);
}

using GoalRulesSlow = GoalRules;

// Searching through the receives for each message would take minutes.
TEST_F(GoalRulesSlow, ManyReceivesInReverseOrderAreMatched) {
  constexpr int kMessages = 200'000;
  std::string sends;
  std::string receives;
  for (int tag = 0; tag < kMessages; ++tag) {
    sends += fmt::format("send 8b to 1 tag {}\n", tag);
    receives += fmt::format("recv 8b from 0 tag {}\n", kMessages - 1 - tag);
  }
  EXPECT_EQ(run(two_ranks(sends, receives)).jobs[0].bytes, Bytes(8) * kMessages);
}

using SimaiRules = TraceFixture;

TEST_F(SimaiRules, DlrmExchangesEmbeddingsAmongAllRanksBesideItsBottomLayers) {
  const std::string lookup = "lookup -1 1000 ALLTOALL 1048576 1000 ALLTOALL 1048576 1000 NONE 0 10\n";
  EXPECT_EQ(run("HYBRID_DLRM 0\n1\n" + lookup, {"cluster.gpus=4"}).jobs[0].bytes, Bytes::mib(2) * 3);
  const std::string rows =
      "3\n" + lookup +
      "bottom -1 90000 NONE 0 90000 NONE 0 0 NONE 0 0\ntop -1 1000 NONE 0 1000 NONE 0 0 NONE 0 0\n";
  EXPECT_EQ(run("HYBRID_DLRM DLRM_LAST_BOTTOM_LAYER: 1\n" + rows, {"cluster.gpus=4"}).time, Time::us(185));
  EXPECT_GT(run("HYBRID_DLRM 0\n" + rows, {"cluster.gpus=4"}).time, Time::us(200));
  EXPECT_EQ(warnings, formats::Warnings());
}

TEST_F(SimaiRules, HybridPoliciesSplitByDimensions) {
  const std::string forward = "\n1\nlayer -1 1 ALLTOALL 6000 1 NONE 0 1 NONE 0 1\n";
  const std::string gradient = "\n1\nlayer -1 1 NONE 0 1 NONE 0 1 ALLTOALL 6000 1\n";
  const Assignments two_by_three{"cluster.gpus=6", "job.0.dimensions=2,3", "job.0.pxn=false"};
  EXPECT_EQ(peers_of_gpu_0(run("HYBRID_DATA_MODEL" + forward, two_by_three)), Peers{1});
  EXPECT_EQ(peers_of_gpu_0(run("HYBRID_DATA_MODEL" + gradient, two_by_three)), (Peers{2, 4}));
  EXPECT_EQ(peers_of_gpu_0(run("HYBRID_MODEL_DATA" + forward, two_by_three)), (Peers{2, 4}));
  EXPECT_EQ(
      peers_of_gpu_0(run("HYBRID_DATA_MODEL" + forward, {"cluster.gpus=6", "cluster.gpus_per_server=3"})),
      (Peers{1, 2}));
  EXPECT_EQ(peers_of_gpu_0(run("HYBRID_DATA_MODEL" + forward, {"cluster.gpus=3"})), (Peers{1, 2}));
  EXPECT_TRUE(
      contains(error_of("HYBRID_DATA_MODEL" + gradient, {"cluster.gpus=6"}), "set the job's dimensions"));
  EXPECT_EQ(peers_of_gpu_0(
                run("HYBRID_CUSTOMIZED" + replaced(forward, "0 1\n", "0 1 MODEL\n"), {"cluster.gpus=3"})),
            (Peers{1, 2}));
}

TEST_F(SimaiRules, InferenceGoesOnlyForwardsAndSpreadsExpertsOverTensorGroups) {
  const std::string policy = "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: ";
  EXPECT_EQ(run(policy + "1 pp: 2 all_gpus: 2 mode: 1 pp_comm: 1000\n1\nl -1 1 NONE 0 0 NONE 0 0 NONE 0 1\n")
                .jobs[0]
                .flows,
            1);
  EXPECT_EQ(peers_of_gpu_0(run(
                policy + "2 ep: 4 all_gpus: 4 mode: 1\n1\nl -1 1 ALLTOALL_EP 4000 0 NONE 0 0 NONE 0 1\n")),
            (Peers{1, 2, 3}));
  EXPECT_EQ(warnings, formats::Warnings());
}

class NcclRules : public TraceFixture {
 protected:
  formats::Sweep sweep_in(std::string_view content) {
    return std::get<formats::TraceFile>(
               formats::read_input(folder.write("log", content), {}, warnings).content)
        .sweeps.at(0);
  }
  static std::string listed(int ranks) {
    std::string lines;
    for (int rank = 0; rank < ranks; ++rank)
      lines += fmt::format("#  Rank {} Group 0 Pid 7 on a device 0 [0x10] GPU\n", rank);
    return lines;
  }

  const std::string header = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
  const std::string lead = "1000000 250000 float sum -1";
  const std::string results = "   50.0 20.00 30.00 0";
  const std::string row = lead + results + results + "\n";
};

TEST_F(NcclRules, ColumnsAreFoundByTheirHeader) {
  for (const std::string& log :
       {replaced(header, "\n", " algo proto nchannels\n") + replaced(row, "\n", " RING SIMPLE 16\n"),
        replaced(header, "root", "root iters") + lead + " 20" + results + results + "\n",
        replaced(header, "#wrong", "#wrong i_min i_max") + lead + results + " 48.1 52.9" + results +
            " 2026-01-02 10:11:12\n"}) {
    const formats::Sweep sweep = sweep_in(log);
    EXPECT_EQ(sweep.points.at(0).measured, Time::us(50)) << log;
    EXPECT_EQ(sweep.ranks, 4);
    EXPECT_EQ(sweep.test, "all_reduce");
  }
  EXPECT_EQ(warnings, formats::Warnings());
  EXPECT_TRUE(
      contains(error_of(replaced(header, "time", "cputime") + row), ":1: these are times of the CPU"));
}

TEST_F(NcclRules, NcclsOwnLinesNeitherHideNorBreakARow) {
  const std::string info = "node7:40:41 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P\n";
  const std::vector<std::string> logs{
      "0: " + info + "0: " + row, header + lead + info + info + results + info + results + "\n",
      "3: " + lead + info + "1: " + info + "3: " + results + results + "\n", "16 2 8\nTier 1\n" + row};
  for (const std::string& log : logs) {
    const formats::Sweep sweep = sweep_in(log);
    EXPECT_EQ(sweep.points.at(0).measured, Time::us(50)) << log;
    EXPECT_EQ(sweep.test, "all_reduce");
  }
  EXPECT_EQ(warnings, formats::Warnings());
}

TEST_F(NcclRules, PartsOfDifferentRunsAreNoticed) {
  EXPECT_TRUE(contains(error_of("# Collective test starting: all_gather_perf\n" + row),
                       ":2: the rest of the log is of all_gather"));
  EXPECT_TRUE(contains(error_of(listed(8) + row), "lists 8 ranks, but its rows are of 4"));
  EXPECT_TRUE(contains(error_of(row + "2000000 500000 float sum -1 50.0 40.00 70.00 0\n"),
                       ":1: the rest of the log is of all_reduce on 8 ranks"));
  EXPECT_TRUE(contains(error_of("# Collective test starting: all_reduce_perf\n" + row +
                                "# Collective test concluded: alltoall_perf\n"),
                       ":3: alltoall concludes here"));
  EXPECT_EQ(sweep_in(listed(2) + row).ranks, 4);
  EXPECT_TRUE(contains(warnings.at(0), "lists 2 ranks, but its rows are of 4"));
}

TEST_F(NcclRules, BothToolsJsonIsRead) {
  const std::string nccl = read_file(source_path("fuzz/seeds/nccl_json/nccl.json"));
  const std::string rccl = read_file(source_path("fuzz/seeds/nccl_json/rccl.json"));
  for (const std::string& text : {nccl, rccl, "[" + replaced(rccl, "}\n", "},\n") + "]"}) {
    const formats::Sweep sweep = sweep_in(text);
    EXPECT_EQ(sweep.test, text == nccl ? "all_gather" : "all_reduce");
    EXPECT_EQ(sweep.points.at(0).measured, Time::us(50));
    EXPECT_EQ(sweep.ranks, 4);
    EXPECT_EQ(sweep.gpus_per_server, 2);
  }
  const sim::Scenario scenario = load(nccl).scenario();
  EXPECT_EQ(scenario.gpu, "h100");
  EXPECT_EQ(scenario.library.protocol, workload::Protocol::kSimple);
  EXPECT_TRUE(contains(error_of(replaced(nccl, "\"time\"", "\"cpu_time\"")), "times of the CPU"));
}

class Ns3Rules : public TraceFixture {
 protected:
  sim::Result flow_on(std::string_view topology) {
    return run("1\n0 1 3 100 10000000 2\n", {"fabric.file=" + folder.write("topology", topology)});
  }
};

TEST_F(Ns3Rules, ALinkListedInBothDirectionsIsOne) {
  const std::string both =
      "3 1 4\n2\n0 2 100Gbps 1us 0\n2 0 100Gbps 1us 0\n1 2 100Gbps 1us 0\n2 1 100Gbps 1us 0\n";
  EXPECT_GT(flow_on(both).time, Time::us(800));
  EXPECT_LT(flow_on(replaced(replaced(both, "2 0 1", "0 2 1"), "2 1 1", "1 2 1")).time, Time::us(500));
  EXPECT_GT(flow_on(replaced(both, "2 0 100", "2 0 50")).time, Time::us(1600));
  EXPECT_TRUE(contains(warnings.at(0), ":4: this link is listed in the other direction"));
}

TEST_F(Ns3Rules, HostsForwardWhereThereIsNoSwitch) {
  const sim::Result line = flow_on("3 0 2\n\n0 2 200Gbps 1us 0\n2 1 100Gbps 1us 0\n");
  EXPECT_NEAR(line.time.in_us(), 840, 40);
  EXPECT_EQ(line.fabric.switches, 3);
}

TEST_F(Ns3Rules, OneServerRunsOnItsScaleUpNetwork) {
  const std::string server = "3 2 1 0 2 H100\n2\n0 2 2880Gbps 25ns 0\n1 2 2880Gbps 25ns 0\n";
  EXPECT_NEAR(flow_on(server).time.in_us(), 28.5, 1);
  const sim::Result result =
      run(two_ranks("send 1000b to 1\n", "recv 1000b from 0\n"), {"fabric.file=" + folder.path("topology")});
  EXPECT_EQ(result.jobs[0].scale_up_bytes, Bytes(1000));
}

using Recognition = TraceFixture;

TEST_F(Recognition, AFileThatIsNotReadIsNamed) {
  for (const auto& [content, name] : std::vector<std::pair<std::string_view, std::string_view>>{
           {R"({"all-reduce-implementation": ["ring"]})",
            "system configuration, which Weft does not read. A job's algorithm"},
           {"topology: [ Ring ]\nnpus_count: [ 8 ]\nbandwidth: [ 50.0 ]\n",
            "ASTRA-sim's network configuration"},
           {"ENABLE_QCN 1\nCC_MODE 3\n", "ns-3 RDMA simulator"},
           {R"({"schema": "1.1", "nodes": [{"id": 1}]})", "raw PyTorch"},
           {"ClusterName=c\nNodeName=n[1-4] CPUs=8\n", "slurm.conf"},
           {"0: n:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P\n", "log of NCCL without results"},
           {R"({"name": "other", "list": [1]})", "JSON, but none that Weft reads"},
           {"<system version=\"1\">\n</system>\n", "XML"}}) {
    EXPECT_TRUE(contains(error_of(content), name));
  }
}

TEST_F(Recognition, WhatIsNotModelledSaysSoAndASlipStillGetsItsSpelling) {
  const std::string goal = two_ranks("", "");
  for (const char* assignment : {"cluster.cpus=8", "transport.kind=tcp", "design=dragonfly",
                                 "fabric.ocs_delay=1ms", "job.0.cpu_offload=true"}) {
    EXPECT_TRUE(contains(error_of(goal, {assignment}), "not modelled"));
    EXPECT_FALSE(contains(error_of(goal, {assignment}), "did you mean"));
  }
  EXPECT_TRUE(contains(error_of(goal, {"cluster.gpsu=8"}), "did you mean \"cluster.gpus\""));
}

}  // namespace
}  // namespace weft::test
