#include <algorithm>
#include <sstream>

#include "app/cli/program.h"
#include "app/cli/progress.h"
#include "support/paths.h"

namespace weft::test {
namespace {

const std::string kScenario = R"([cluster]
gpus = 32
[fabric]
leaf_down = 8
link_delay = "1us"
[[job]]
pattern = "permutation"
size = "200kB"
)";

const std::string kMatrix = R"(Nodes 8
Connections 3
Triggers 1
0->5 id 1 start 0 size 1 recv_done_trigger 1
5->2 id 2 trigger 1 size 0
3->3 id 3 start 1 size 5000
trigger id 1 oneshot
)";

const std::string kTree =
    "Nodes 8\nTiers 2\nPodsize 8\n"
    "Tier 0\nDownlink_speed_Gbps 100\nDownlink_Latency_ns 1000\nRadix_Down 4\nRadix_Up 4\n"
    "Tier 1\nDownlink_speed_Gbps 100\nDownlink_Latency_ns 1000\nRadix_Down 2\n";

class CommandLine : public Program {
 protected:
  CommandLine() {
    folder.write("s.toml", kScenario);
    folder.write("m.cm", kMatrix);
    folder.write("t.topo", kTree);
  }

  void expect_refusal(const std::string& arguments, std::string_view place, std::string_view cause) const {
    SCOPED_TRACE(arguments);
    const Outcome outcome = weft(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(contains(outcome.err, place));
    EXPECT_TRUE(contains(outcome.err, cause));
  }

  void expect_bad_scenario(const std::string& text, std::string_view place, std::string_view cause) const {
    folder.write("bad.toml", text);
    expect_refusal("run bad.toml", place, cause);
    expect_refusal("check bad.toml", place, cause);
  }

  void expect_bad_matrix(const std::string& text, std::string_view place, std::string_view cause) const {
    folder.write("bad.cm", text);
    expect_refusal("run --workload bad.cm", place, cause);
    expect_refusal("check bad.cm", place, cause);
  }
};

TEST_F(CommandLine, RunPrintsATableAndKeepsWallClockTimeApart) {
  const Outcome outcome = weft("run s.toml");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "32 GPUs, 8 planes, 2 tiers"));
  EXPECT_TRUE(contains(outcome.out, " 2.00 us ")) << "the bound: 200 kB at 800 Gb/s";
  EXPECT_FALSE(contains(outcome.out, "wall-clock"));
  EXPECT_TRUE(contains(outcome.err, "wall-clock"));
}

TEST_F(CommandLine, HtsimFilesNeedNoScenario) {
  const Outcome both = weft("run --topology t.topo --workload m.cm --json -");
  EXPECT_EQ(both.status, 0) << both.err;
  EXPECT_TRUE(contains(both.out, "\"switches\": 6"));
  EXPECT_TRUE(contains(both.out, "\"finished_flows\": 3"));
  EXPECT_TRUE(contains(weft("run --workload m.cm").out, ": 8 GPUs"));
}

TEST_F(CommandLine, ThreadsChangeNoByteAndTheSeedDoes) {
  ASSERT_EQ(weft("run s.toml --threads 1 --out one").status, 0);
  const Outcome two = weft("run --threads 2 --out two/deep --json - s.toml");
  EXPECT_EQ(two.out, folder.read("one/result.json"));
  EXPECT_FALSE(contains(two.out, "\"fabric_bytes\": 0"));
  for (const std::string name : {"result.json", "flows.csv", "links.csv", "timeline.csv"}) {
    const std::string text = folder.read("one/" + name);
    EXPECT_GT(std::ranges::count(text, '\n'), 1) << name;
    EXPECT_EQ(text, folder.read("two/deep/" + name)) << name;
  }
  ASSERT_EQ(weft("run --set seed=2 s.toml --out one").status, 0);
  EXPECT_NE(folder.read("one/links.csv"), folder.read("two/deep/links.csv"));
}

TEST_F(CommandLine, ATimeLimitEndsWithStatusOneAndADiagnosis) {
  const Outcome outcome = weft("run s.toml --set time_limit=3us --json r.json");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.out, "NOT FINISHED: time-limit"));
  EXPECT_TRUE(contains(folder.read("r.json"), "\"status\": \"time-limit\",\n  \"diagnosis\": \""));
}

TEST_F(CommandLine, AMisspeltKeyIsRefused) {
  expect_bad_scenario(replaced(kScenario, "leaf_down", "leaf_dwon"),
                      "bad.toml:4: ", "did you mean \"fabric.leaf_down\"");
}

TEST_F(CommandLine, AMissingUnitIsRefused) {
  expect_bad_scenario(replaced(kScenario, "\"1us\"", "1"), "bad.toml:5: ", "the unit is missing");
}

TEST_F(CommandLine, AGpuOutOfRangeIsRefused) {
  expect_bad_scenario(kScenario + "on = [0, 32]\n", "bad.toml:9: ", "GPU 32");
  expect_bad_scenario(kScenario + "[[job]]\nflows = [\n{ src = 0, dst = 40, size = 1 }]\n",
                      "bad.toml:11: ", "GPU 40");
  expect_bad_scenario(kScenario + "[[fault]]\nkind = 'down'\nleaf_of = 50\n", "bad.toml:11: ", "GPU 50");
  expect_bad_matrix(replaced(kMatrix, "5->2", "5->8"), "bad.cm:5: ", "host 8 is out of range");
}

TEST_F(CommandLine, AFabricThatCannotBeBuiltIsRefused) {
  expect_bad_scenario(replaced(kScenario, "leaf_down = 8", "leaf_down = 500\ntiers = 2"),
                      "bad.toml:4: ", "ports");
}

TEST_F(CommandLine, AWrongCountInAHeaderIsRefused) {
  expect_bad_matrix(replaced(kMatrix, "Connections 3", "Connections 4"),
                    "bad.cm:2: ", "has 3 connection lines");
}

TEST_F(CommandLine, ATriggerThatCanNeverFireIsRefused) {
  expect_bad_matrix(replaced(kMatrix, " recv_done_trigger 1", ""), "bad.cm:7: ", "trigger 1 can never fire");
}

TEST_F(CommandLine, BadUsageIsRefused) {
  expect_refusal("", "weft [OPTIONS] [SUBCOMMAND]", "run");
  expect_refusal("run", "error: ", "nothing to run");
  expect_refusal("rnu s.toml", "error: ", "did you mean \"run\"");
  expect_refusal("run s.toml --thread 2", "error: ", "did you mean \"--threads\"");
  expect_refusal("run s.toml --threads 0", "--threads", "from 1 to");
  expect_refusal("run s.toml --design mcr", "--design: ", "did you mean \"mrc\"");
  expect_refusal("run s.toml --set 'fabric.link_delay=[1us,2]'", "--set fabric.link_delay=[1us,2]: ", "unit");
  expect_refusal("run missing.toml", "missing.toml", "No such file");
  expect_refusal("run m.cm", "m.cm", "--workload");
}

TEST_F(CommandLine, AnOutputThatCannotBeWrittenIsRefusedBeforeTheRun) {
  expect_refusal("run s.toml --out m.cm/results", "m.cm/results", "cannot write");
  expect_refusal("run s.toml --json s.toml", "s.toml", "it is an input");
  EXPECT_EQ(folder.read("s.toml"), kScenario);
  EXPECT_EQ(weft("run s.toml >/dev/full").status, 1);
}

TEST_F(CommandLine, CheckSummarisesEachFileAndGoesOnAfterABadOne) {
  const Outcome outcome = weft("check missing t.topo m.cm s.toml");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.out, "4 switches with 2 ports down"));
  EXPECT_TRUE(contains(outcome.out, "m.cm is an htsim connection matrix"));
  EXPECT_TRUE(contains(outcome.out, "32 flows, 6.4 MB"));
  EXPECT_TRUE(contains(outcome.out, "of memory"));
  EXPECT_EQ(weft("check s.toml m.cm").status, 0);
}

TEST_F(CommandLine, DesignsAndVersionArePrinted) {
  EXPECT_TRUE(contains(weft("designs").out, "mrc "));
  EXPECT_EQ(weft("designs mrc").out, read_file(source_path("designs/mrc.toml")));
  EXPECT_TRUE(weft("--version").out.starts_with("weft "));
}

TEST(ProgressLine, IsSilentAtFirstAndSparseInALog) {
  std::ostringstream log;
  cli::ProgressLine line(log, false);
  for (const double seconds : {0.5, 1.9, 3.0, 4.0, 9.0})
    line.update(cli::describe({Time::us(10), 0.25}), seconds, 100);
  EXPECT_EQ(log.str(), "25.0% delivered at 10.00 us simulated, after 3.00 s; about 9.00 s left\n");
}

TEST(ProgressLine, GoesByTheEstimateUntilThePaceIsKnownAndNeverSaysThatNoTimeIsLeft) {
  const auto said = [](const sim::Progress& progress, double elapsed) {
    std::ostringstream log;
    cli::ProgressLine(log, false).update(cli::describe(progress), elapsed, 30);
    return log.str();
  };
  EXPECT_TRUE(contains(said({Time::us(3), 0.0001}, 3), "about 27 s left"));
  EXPECT_TRUE(contains(said({Time(), 0.9, true}, 10), "about 20 s left"));
  EXPECT_TRUE(contains(said({Time::us(3), 0.0001, false, 0.5}, 20), "about 20 s left"));
  EXPECT_TRUE(contains(said({}, 48), "about 12 s left"));
}

TEST(ProgressLine, LeavesNothingOnATerminal) {
  std::ostringstream terminal;
  {
    cli::ProgressLine line(terminal, true);
    line.update({"a long state"}, 3, 5);
    line.update({"short"}, 4, 5);
  }
  EXPECT_EQ(
      terminal.str(),
      "\ra long state, after 3.00 s; about 2.00 s left\rshort, after 4.00 s; about 1.00 s left       \r" +
          std::string(45, ' ') + '\r');
}

}  // namespace
}  // namespace weft::test
