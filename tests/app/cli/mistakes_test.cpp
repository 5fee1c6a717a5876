// Slips that must end in a message, and never in a lost file or a plausible number.
#include <filesystem>

#include "app/cli/program.h"

namespace weft::test {
namespace {

class Mistakes : public Program {
 protected:
  Mistakes() {
    folder.write(
        "s.toml",
        "[cluster]\ngpus = 16\n[fabric]\nleaf_down = 4\n[[job]]\ncollective = \"all-reduce\"\nsize = 4096\n");
  }

  void expect_refusal(const std::string& arguments, std::string_view cause,
                      const std::string& launcher = "") const {
    const Outcome outcome = weft(arguments, launcher);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, cause));
  }
};

TEST_F(Mistakes, AComparisonInWhichNothingFitsIsAnError) {
  expect_refusal("compare s.toml --designs mrc,roce --memory-limit 1MB --out results", "of memory");
  EXPECT_FALSE(std::filesystem::exists(folder.path("results/result.json")));
}

TEST_F(Mistakes, NoOutputReplacesAFileThatTheScenarioNames) {
  const std::string sizes = "100 0\n200 1\n";
  folder.write("flows.csv", sizes);
  folder.write("p.toml",
               "[cluster]\ngpus = 4\n[[job]]\npattern = \"poisson\"\ncdf = \"flows.csv\"\nload = "
               "0.1\nduration = \"1us\"\n");
  for (const char* command :
       {"run p.toml --out .", "run p.toml --pcap flows.csv", "plan p.toml --json flows.csv",
        "compare p.toml --designs mrc --json flows.csv"}) {
    expect_refusal(command, "it is an input");
    EXPECT_EQ(folder.read("flows.csv"), sizes);
  }
}

TEST_F(Mistakes, NoSpellingOfAKeyChangesADesignBehindAComparisonsBack) {
  expect_refusal("compare s.toml --designs roce-qp --set 'transport={qps=4}'", "contradicts the design");
  folder.write("quoted.toml", "\"transport.qps\" = 4\n" + folder.read("s.toml"));
  expect_refusal("compare quoted.toml --designs roce-qp", "contradicts the design");
}

TEST_F(Mistakes, AComparisonCannotReadAPipeTwice) {
  expect_refusal("compare --workload /dev/stdin", "cannot be a pipe", "echo 0 |");
}

TEST_F(Mistakes, SettingsThatWouldMisleadAreRefused) {
  expect_refusal("run s.toml --set 'designs.mrc .fabric.planes=4'", "blank");
  expect_refusal("run s.toml --set 'fabric.oversubscription=[1,4]'", "top tier");
  expect_refusal("run s.toml --set fabric.planes=1 --set 'transport.denied_evs=[0,8,16,24]'", "every EV");
  expect_refusal(
      "check s.toml --set cluster.gpus=4096 --set fabric.leaf_down=64 --set job.0.iterations=100000",
      "set fidelity");
}

TEST_F(Mistakes, TheSumOfAllJobsCannotOverflow) {
  const std::string job =
      "[[job]]\ngpus = 1024\ncollective = \"all-reduce\"\nsize = \"1TiB\"\niterations = 300\n";
  folder.write("huge.toml", "[cluster]\ngpus = 2048\n" + job + job);
  expect_refusal("check huge.toml", "the payload of all jobs");
}

TEST_F(Mistakes, KeysWithoutEffectAreNamed) {
  EXPECT_TRUE(contains(weft("run s.toml --set job.0.sweep_factor=4").out, "sweep_factor has no effect"));
  EXPECT_FALSE(contains(weft("run s.toml").out, "no effect"));
  EXPECT_TRUE(contains(weft("plan s.toml --set transport.qps=4").err, "transport.qps is ignored"));
  folder.write("sizes.csv", "Size (KB),CDF\n1,0\n2,1\n");
  EXPECT_TRUE(contains(weft("check sizes.csv").err, "cdf_unit"));
}

TEST_F(Mistakes, ManyIterationsDrawTheHintToSample) {
  EXPECT_TRUE(
      contains(weft("check s.toml --set job.0.size=1GiB --set job.0.iterations=10000").err, "sampled"));
}

TEST_F(Mistakes, DigitsThatMayBeGroupedAreRefused) {
  expect_refusal("run s.toml --set job.0.size=500.000", "group");
  expect_refusal("run s.toml --set job.0.size=2.000B", "group");
  folder.write("sizes.csv", "size;cdf\n1.000;0\n2.000;50\n30.000;100\n");
  expect_refusal("check sizes.csv", "grouped digits");
  folder.write("prices.toml", "[switch]\ncost_usd = 90,000\n");
  expect_refusal("plan s.toml --prices prices.toml", "no grouping");
}

TEST_F(Mistakes, ANearlyEmptyTopTierIsNoted) {
  const std::string plan = "plan --design roce --set cluster.gpus=8192 --set fabric.oversubscription=";
  EXPECT_TRUE(contains(weft(plan + "1,4").out, "A top switch uses only 6 ports"));
  EXPECT_FALSE(contains(weft(plan + "1,3").out, "A top switch"));
}

TEST_F(Mistakes, AnotherCommandsFilesInTheFolderAreNamed) {
  EXPECT_FALSE(contains(weft("run s.toml --out results").err, "earlier command"));
  EXPECT_TRUE(contains(weft("compare s.toml --designs mrc --out results").err, "such as flows.csv"));
}

TEST_F(Mistakes, LogsThatDisagreeOnTheServersNeedASetting) {
  const std::string start =
      "# Collective test starting: all_reduce_perf\n#  Rank  0 Group  0 Pid 1 on a device  0\n";
  const std::string end = " device  1\n65536 16384 float sum -1 32.77 2.00 2.00 0 32.77 2.00 2.00 0\n";
  folder.write("one.log", start + "#  Rank  1 Group  0 Pid 2 on a" + end);
  folder.write("two.log", start + "#  Rank  1 Group  0 Pid 2 on b" + end);
  const std::string run = "run --set job.0.file=one.log --set job.1.file=two.log";
  expect_refusal(run, "set cluster.gpus_per_server");
  EXPECT_EQ(weft(run + " --set cluster.gpus_per_server=2").status, 0);
}

TEST_F(Mistakes, PricesAreChecked) {
  folder.write("prices.toml", "[switch]\ncapacity = \"25.6T\"\n");
  EXPECT_TRUE(contains(weft("check prices.toml").err, "without switch.cost_usd"));
  folder.write("prices.toml", "[switch]\ncost_usd = 1000\n");
  EXPECT_TRUE(contains(weft("check prices.toml").out, "a table of prices, and valid"));
  folder.write("prices.toml", "[switch]\ncost = 1000\n");
  expect_refusal("check prices.toml", "prices.toml:2");
}

TEST_F(Mistakes, RoutesNeedNoJobAndTellOfAnotherFabricsFiles) {
  folder.write("bare.toml", "[cluster]\ngpus = 16\n[fabric]\nleaf_down = 4\nplanes = 2\n");
  const Outcome first = weft("routes bare.toml --out routes");
  EXPECT_EQ(first.status, 0);
  EXPECT_EQ(first.err, "");
  EXPECT_TRUE(
      contains(weft("routes bare.toml --out routes --set fabric.planes=1").err, "that this fabric lacks"));
}

}  // namespace
}  // namespace weft::test
