#include <nlohmann/json.hpp>
#include <set>

#include "app/cli/program.h"

namespace weft::test {
namespace {

class SearchSlow : public Program {
 protected:
  SearchSlow() {
    folder.write("s.toml",
                 R"(cluster = { gpus = 32, gpus_per_server = 4, nic_rate = "200Gbps", placement = "random" }
fabric.leaf_down = 8
[[job]]
model = { layers = 2, hidden = 512, vocabulary = 1024, sequence = 512 }
gpu_tflops = 20
tokens = 1e9
)");
  }
  nlohmann::json json_of(const std::string& command) const {
    const Outcome outcome = weft(command + " --json -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  const std::string small_space =
      " s.toml --designs mrc,roce,ddc --vary fabric.oversubscription=1,2,4,8 --vary fabric.rails=1,2 "
      "--vary fabric.tiers=2 --set designs.mrc.fabric.planes=2";
};

TEST_F(SearchSlow, PicksWhatComparingEverythingPicks) {
  const nlohmann::json all = json_of("compare --set fidelity=sampled" + small_space)["ranking"];
  double best = 1e99;
  for (const nlohmann::json& row : all) best = std::min(best, row["time_us"].get<double>());
  std::set<double> costs;
  for (const double within : {0.0, 0.02, 0.1, 0.5}) {
    double least = 1e99;
    for (const nlohmann::json& row : all) {
      if (row["time_us"] <= best * (1 + within)) least = std::min(least, row["cost_usd"].get<double>());
    }
    const nlohmann::json choice =
        json_of("search --within " + std::to_string(within) + small_space)["choice"];
    EXPECT_EQ(choice["cost_usd"], least) << within;
    EXPECT_EQ(choice["fidelity"], "sampled");
    costs.insert(least);
  }
  EXPECT_GT(costs.size(), 1U);
}

TEST_F(SearchSlow, TriesEachUsualShapeOnceUnlessTheUserHasFixedIt) {
  const nlohmann::json open = json_of("search s.toml --designs mrc");
  std::set<std::string> labels;
  for (const nlohmann::json& run : open["runs"])
    EXPECT_TRUE(labels.insert(run["label"]).second) << run["label"];
  for (const char* label : {"mrc, 2 planes, 4 rails, 2 tiers", "mrc, no rails, 3 tiers, 2:1 and 1:1"})
    EXPECT_TRUE(labels.contains(label)) << label;
  const std::string fixed = " --set fabric.rails=1 --set fabric.tiers=2 --set fabric.oversubscription=2";
  EXPECT_EQ(json_of("search s.toml --designs roce,ddc" + fixed)["fabrics"], 2);
  EXPECT_EQ(json_of("search s.toml --designs roce --vary transport.qps=1,4" + fixed)["fabrics"], 2);
}

TEST_F(SearchSlow, ResumesAndGivesTheSameBytesOnAnyThreads) {
  const Outcome first = weft("search --out out --threads 1" + small_space);
  const std::string page = folder.read("out/report.html");
  const Outcome again = weft("search --out out --threads 2" + small_space);
  EXPECT_TRUE(contains(again.err, "Simulated 0 runs"));
  EXPECT_EQ(again.out, first.out);
  EXPECT_EQ(folder.read("out/report.html"), page);
  EXPECT_EQ(weft("search --threads 2" + small_space).out, first.out);
  EXPECT_TRUE(contains(folder.read("out/search.csv"), ",choice\n"));
}

TEST_F(SearchSlow, KeepsToItsBudgetAndJudgesAMonthByDaysToTrain) {
  const double cost = json_of("search --within 0" + small_space)["choice"]["cost_usd"];
  const nlohmann::json cheaper =
      json_of("search --within 0 --budget " + std::to_string(cost - 1) + small_space);
  for (const nlohmann::json& run : cheaper["runs"]) EXPECT_LT(run["cost_usd"], cost);

  const std::string month =
      "search s.toml --designs mrc,ddc --set fabric.rails=1 --set fabric.tiers=2 "
      "--set fabric.oversubscription=1 --set designs.mrc.fabric.planes=2 --set operations.duration=30d --set "
      "operations.samples=1";
  const nlohmann::json fragile = json_of(month + " --set operations.switch_failures_per_year=100");
  const nlohmann::json& fastest = fragile["fastest"];
  for (const nlohmann::json& run : fragile["runs"]) {
    EXPECT_NEAR(run["over_fastest"].get<double>() + 1,
                run["days_to_train"].get<double>() / fastest["days_to_train"].get<double>(), 1e-9);
    EXPECT_LT(run["availability"], 0.97);
  }
}

TEST_F(SearchSlow, NamesTheFabricsThatLackTheTargetOfAFault) {
  const nlohmann::json result = json_of(
      "search s.toml --designs mrc --set fabric.rails=1 --set fabric.tiers=2 "
      "--set fabric.oversubscription=1 --set fault.0.kind=down --set fault.0.plane=1");
  EXPECT_TRUE(contains(result["verdict"].back().get<std::string>(), "rule out 1 fabric"));
  EXPECT_TRUE(result["next_cheaper"].is_null());
}

TEST_F(SearchSlow, SaysWhyItHasNoAnswer) {
  for (const auto& [options, cause] : {std::pair{"--budget 100", "the cheapest fabric costs $"},
                                       {"--within 5", "--within"},
                                       {"--budget lots", "--budget"},
                                       {"--vary seed=1,2", "not the fidelity or the seed"},
                                       {"--set job.0.gpus=64", "64"}}) {
    const Outcome outcome = weft(std::string("search s.toml --designs roce ") + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_TRUE(contains(outcome.err, cause));
  }
  const Outcome late = weft("search s.toml --designs roce --set time_limit=1us --out out");
  EXPECT_EQ(late.status, 1);
  EXPECT_TRUE(contains(late.out, "no fabric finished"));
}

}  // namespace
}  // namespace weft::test
