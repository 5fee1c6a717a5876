// Sampled runs from the command line, and the examples of long faults.
#include <nlohmann/json.hpp>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

class LongExamplesSlow : public Program {
 protected:
  // The results of `mrc` and `roce`.
  nlohmann::json both(const std::string& name) const {
    const Outcome outcome =
        weft("compare '" + source_path("examples/" + name) + "' --designs mrc,roce --json -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out)["runs"];
  }

  static double throughput_in(const nlohmann::json& run, std::string_view wanted) {
    for (const nlohmann::json& period : run["jobs"][0]["sampled"]["throughput"]) {
      if (period["period"] == wanted) return period["of_healthy"];
    }
    return -1;
  }
};

TEST_F(LongExamplesSlow, ASpineRebootIsADipForMrcAndAStallForRoce) {
  const nlohmann::json runs = both("spine-reboot.toml");
  for (const nlohmann::json& run : runs) {
    EXPECT_GT(run["faults"][0]["packets_lost"], 0);
    EXPECT_EQ(run["jobs"][0]["sampled"]["restarts"], 0);
    EXPECT_GT(run["time_us"], 180e6);
  }
  // RoCE's QPs are hashed anew over the spines that are left, where more of them collide.
  EXPECT_GT(throughput_in(runs[0], "degraded"), 0.9);
  EXPECT_GT(throughput_in(runs[1], "degraded"), 0.8);
  EXPECT_LT(runs[0]["faults"][0]["recovery_us"], 500);
  EXPECT_GT(runs[1]["faults"][0]["recovery_us"], 5000);
  EXPECT_LT(throughput_in(runs[1], "onset"), throughput_in(runs[0], "onset") - 0.1);
}

TEST_F(LongExamplesSlow, ADeadNicLinkSlowsMrcAndRestartsRoce) {
  const nlohmann::json runs = both("nic-link-failure.toml");
  EXPECT_EQ(runs[0]["jobs"][0]["sampled"]["restarts"], 0);
  EXPECT_GT(throughput_in(runs[0], "degraded"), 0.75);
  EXPECT_LT(throughput_in(runs[0], "degraded"), 0.98);
  EXPECT_EQ(runs[1]["jobs"][0]["sampled"]["restarts"], 1);
  EXPECT_NEAR(runs[1]["jobs"][0]["sampled"]["gpu_hours_lost"], 32 * (30 + 600 + 180) / 3600.0, 0.01);
}

TEST_F(LongExamplesSlow, ARestartHasAnErrorEstimateWhicheverFamilyTheFaultStrikes) {
  const Outcome outcome = weft("run '" + source_path("examples/nic-link-failure.toml") +
                               "' --design roce-qp --set sampling.budget=16MiB --json -");
  EXPECT_TRUE(nlohmann::json::parse(outcome.out)["jobs"][0]["sampled"]["error"].is_number());
}

using SampledRun = Program;

TEST_F(SampledRun, IsSuggestedOnlyForALongRun) {
  const auto suggests = [&](const std::string& job) {
    folder.write("s.toml", "cluster.gpus = 16\n[[job]]\n" + job);
    return contains(weft("check s.toml").err, "--set fidelity=sampled");
  };
  EXPECT_TRUE(suggests("collective = 'all-reduce'\nsize = '8GiB'\niterations = 1000"));
  // A time limit makes that same job a short run.
  EXPECT_FALSE(contains(weft("run s.toml --set time_limit=1us").err, "--set fidelity=sampled"));
  EXPECT_FALSE(suggests("collective = 'all-reduce'\nsize = '8MiB'"));
  EXPECT_TRUE(suggests("pattern = 'permutation'\nsize = '1TB'"));
}

TEST_F(SampledRun, AComparisonNamesNoWinnerWhereItsErrorsExceedTheGap) {
  folder.write("s.toml",
               "fidelity = 'sampled'\ncluster.gpus = 4\n[[job]]\ncollective = 'all-reduce'\nsize = '1GiB'");
  const Outcome close = weft("compare s.toml --designs mrc,infiniband --set sampling.budget=0");
  EXPECT_TRUE(contains(close.out, "too wide to decide"));
  EXPECT_FALSE(contains(close.out, "is best"));
  const Outcome apart = weft("compare s.toml --designs mrc --vary cluster.nic_rate=200G,800G");
  EXPECT_EQ(apart.status, 0) << apart.err;
  EXPECT_FALSE(contains(apart.out, "too wide to decide"));
}

TEST_F(SampledRun, WritesItsThroughputAndRefusesWhatNeedsEveryPacket) {
  folder.write("s.toml",
               "fidelity = 'sampled'\ncluster.gpus = 4\n[[job]]\ncollective = 'all-reduce'\nsize = "
               "'1MiB'\niterations = 500");
  ASSERT_EQ(weft("run s.toml --out out").status, 0);
  EXPECT_TRUE(contains(folder.read("out/throughput.csv"), "all-reduce,healthy,0,"));
  const Outcome watched = weft("run s.toml --watch h0:h1");
  EXPECT_EQ(watched.status, 2);
  EXPECT_TRUE(contains(watched.err, "fidelity=packet"));
}

}  // namespace
}  // namespace weft::test
