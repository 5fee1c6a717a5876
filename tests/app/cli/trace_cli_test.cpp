// Traces and logs at the command line.
#include <fmt/core.h>

#include "app/cli/program.h"

namespace weft::test {
namespace {

using TraceCommands = Program;

TEST_F(TraceCommands, CheckSummarisesEachKind) {
  folder.write("a", "num_ranks 2\nrank 0 {\nsend 2000b to 1\n}\nrank 1 {\nrecv 2000b from 0\n}\n");
  folder.write("b",
               "HYBRID_TRANSFORMER model_parallel_NPU_group: 4\n1\nx -1 5 ALLGATHER 64 0 NONE 0 0 NONE 0 0");
  folder.write("c", "8000 1000 float sum -1 20.00 0.40 0.20 0 20.00 0.40 0.20 0");
  const Outcome outcome = weft("check a b c");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  for (const char* part : {"a is a GOAL schedule", "1 send (2 kB)", "b is a SimAI workload",
                           "1 all-gather (64 B)", "c is an nccl-tests log", "reduce-scatter on 2 ranks"}) {
    EXPECT_TRUE(contains(outcome.out, part));
  }
}

TEST_F(TraceCommands, APrintedSweepReadsBackAsALogWithoutError) {
  const std::string cluster = "run --set cluster.gpus=4 --set cluster.gpus_per_server=2 ";
  for (const char* collective :
       {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "send-recv"}) {
    folder.write(
        "log", weft(cluster + "--set job.0.size=1MiB --set job.0.sweep_from=256KiB --set job.0.collective=" +
                    collective)
                   .out);
    EXPECT_TRUE(contains(weft("check log").out, fmt::format("{} on", collective)));
    const std::string json = weft(cluster + "--workload log --json -").out;
    EXPECT_NEAR(number_after(json, "\"error\":"), 0, 1e-3) << collective;
  }
}

TEST_F(TraceCommands, ALogsTimesStandBesideThoseOfTheSameCollectiveAsAJob) {
  folder.write("log",
               "  40000  10000 float sum -1 50.00  0.80  1.20 0 50.00  0.80  1.20 0\n"
               "4000000 1000000 float sum -1 80.00 50.00 75.00 0 80.00 50.00 75.00 0\n");
  const double alone = number_after(
      weft("run --set cluster.gpus=4 --set job.0.collective=all-reduce --set job.0.size=40000 --json -").out,
      "\"time_us\":");
  const std::string table = weft("run --workload log").out;
  EXPECT_TRUE(contains(table, fmt::format("{:.1f}", alone)));
  EXPECT_TRUE(contains(table, fmt::format("{:+.1f}%", (alone / 50 - 1) * 100)));
  const std::string json = weft("run --workload log --json -").out;
  const std::string sweep = json.substr(json.find("\"sweep\""));
  EXPECT_EQ(number_after(sweep, "\"measured_us\":"), 50);
  EXPECT_NEAR(number_after(sweep, "\"error\":"), alone / 50 - 1, 1e-9);
}

}  // namespace
}  // namespace weft::test
