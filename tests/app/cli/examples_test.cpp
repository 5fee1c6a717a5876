// Runs the commands with which the examples begin, and checks that each answers its question.
#include <nlohmann/json.hpp>
#include <sstream>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

class ExamplesSlow : public Program {
 protected:
  // The ranking from each of the file's commands.
  std::vector<nlohmann::json> rankings(const std::string& name, const std::string& more = "") const {
    constexpr std::string_view kPrompt = "#   weft ";
    const std::string text = read_file(source_path("examples/" + name));
    folder.write("examples/" + name, text);
    std::vector<nlohmann::json> found;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(kPrompt)) continue;
      const Outcome outcome = weft(line.substr(kPrompt.size()) + more + " --json -");
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      found.push_back(nlohmann::json::parse(outcome.out)["ranking"]);
    }
    return found;
  }

  // A design's figure at each point.
  static std::vector<double> curve(const nlohmann::json& ranking, const char* design, const char* key) {
    std::vector<double> values;
    for (const nlohmann::json& row : ranking) {
      if (row["design"] == design) values.push_back(row[key]);
    }
    return values;
  }
};

TEST_F(ExamplesSlow, TheFaultOfMakeRunHitsTraffic) {
  EXPECT_TRUE(contains(read_file(source_path("Makefile")), "weft compare examples/compare.toml"));
  const nlohmann::json ranking = rankings("compare.toml", " --designs mrc,roce").at(0);
  for (const nlohmann::json& row : ranking) {
    EXPECT_EQ(row["status"], "finished");
    EXPECT_GT(row["lost_packets"], 0);
  }
}

TEST_F(ExamplesSlow, AFailureCostsCapacityOrAWaitForRouting) {
  const nlohmann::json ranking = rankings("failure.toml").at(0);
  for (const char* design : {"mrc", "ddc", "gse"}) {
    const std::vector<double> times = curve(ranking, design, "time_us");
    for (const double with_fault : {times.at(1), times.at(2)}) {
      EXPECT_GT(with_fault, times[0]) << design;
      EXPECT_LT(with_fault, 2 * times[0]) << design;
    }
  }
  EXPECT_GT(curve(ranking, "roce-qp", "time_us").at(1), 200'000);
}

TEST_F(ExamplesSlow, AClassOfItsOwnHidesACheckpointFromBothJobs) {
  const nlohmann::json ranking = rankings("checkpoint.toml").at(0);
  const auto point = [&](const char* key, std::size_t index) {
    return curve(ranking, "roce", key).at(index);
  };
  EXPECT_GT(point("time_us", 1), point("time_us", 2));
  for (const char* key : {"time_us", "request_p99_us"})
    EXPECT_GT(point(key, 2) - point(key, 0), 4 * std::abs(point(key, 3) - point(key, 0))) << key;
}

TEST_F(ExamplesSlow, AnIncastSlowsABystanderWherePausesSpread) {
  const nlohmann::json ranking = rankings("incast.toml").at(0);
  EXPECT_LT(curve(ranking, "mrc", "slowdown").at(0), 1.1);
  EXPECT_LT(curve(ranking, "ddc", "slowdown").at(0), 1.1);
  EXPECT_GT(curve(ranking, "infiniband", "slowdown").at(0), 3);
}

TEST_F(ExamplesSlow, TwoJobsDisturbEachOtherUnlessTheyHaveTheirOwnLeaves) {
  const std::vector<double> slowdowns = curve(rankings("two-jobs.toml").at(0), "dlb", "slowdown");
  EXPECT_GT(slowdowns.at(0), 1.2);
  EXPECT_LT(slowdowns.at(1), 1.05);
}

TEST_F(ExamplesSlow, UtilisationFallsWithOversubscriptionAndWithDelay) {
  const std::vector<nlohmann::json> sweeps = rankings("oversubscription.toml");
  ASSERT_EQ(sweeps.size(), 2);
  for (const nlohmann::json& ranking : sweeps) {
    const std::vector<double> shares = curve(ranking, "mrc", "gpu_utilization");
    ASSERT_EQ(shares.size(), 4);
    for (std::size_t point = 1; point < shares.size(); ++point) EXPECT_LT(shares[point], shares[point - 1]);
  }
}

TEST_F(ExamplesSlow, TheValidationRunsAndSaysWhatItSkipped) {
  if (std::system("command -v python3 >/dev/null") != 0) GTEST_SKIP() << "python3 is not installed";
  const std::string command = "python3 -B '" + source_path("bench/validate.py") + "' --weft '" +
                              program_path() + "' --only roce --only nccl --out '" + folder.path("page.md") +
                              "'";
  ASSERT_EQ(std::system(command.c_str()), 0);
  const std::string page = folder.read("page.md");
  EXPECT_TRUE(contains(page, "flows that collide | 50 Gb/s | 49 Gb/s | -2.0% | 5% | hit |"));
  EXPECT_TRUE(contains(page, "| nccl-tests logs | SKIPPED"));
}

}  // namespace
}  // namespace weft::test
