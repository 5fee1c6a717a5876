// Other projects' files, which are not part of this one. WEFT_SAMPLES names a folder whose subfolders
// ns3-topology, flow-size-cdf, goal, chakra, simai-workload and nccl-tests hold any number of them.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

class OutsideFilesSlow : public Program {
 protected:
  void SetUp() override {
    if (std::getenv("WEFT_SAMPLES") == nullptr)
      GTEST_SKIP() << "WEFT_SAMPLES names no folder of sample files";
  }

  // Quoted for the shell.
  static std::vector<std::string> files_in(std::string_view subfolder) {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             std::filesystem::absolute(std::getenv("WEFT_SAMPLES")) / subfolder)) {
      if (entry.is_directory()) continue;
      std::string quoted = "'";
      for (const char c : entry.path().string()) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
      paths.push_back(quoted + "'");
    }
    EXPECT_FALSE(paths.empty()) << subfolder;
    return paths;
  }
};

TEST_F(OutsideFilesSlow, EveryTopologyRunsAPermutationOrOnlyItsRailsDo) {
  for (const std::string& file : files_in("ns3-topology")) {
    const std::string summary = weft("check " + file).out;
    for (const char* design : {"mrc", "roce"}) {
      std::string run =
          fmt::format("run --design {} --topology {} --set job.0.pattern=permutation --set job.0.size=256KiB",
                      design, file);
      if (summary.find("between all GPUs") == std::string::npos) {
        const Outcome refused = weft(run);
        EXPECT_EQ(refused.status, 2) << run;
        EXPECT_TRUE(contains(refused.err, "no route from h"));
        // The first GPUs of two servers are on one rail.
        const std::size_t end = summary.find(" in a server");
        const std::size_t first = summary.rfind(' ', end - 1) + 1;
        run += " --set job.0.on=0," + summary.substr(first, end - first);
      }
      const Outcome outcome = weft(run);
      EXPECT_EQ(outcome.status, 0) << run << '\n' << outcome.err << outcome.out;
    }
  }
}

TEST_F(OutsideFilesSlow, EveryCdfDrivesAPoissonJob) {
  for (const std::string& file : files_in("flow-size-cdf")) {
    const Outcome outcome = weft(
        "run --set cluster.gpus=32 --set job.0.pattern=poisson --set job.0.load=30% --set "
        "job.0.duration=200us "
        "--set job.0.cdf=" +
        file);
    EXPECT_EQ(outcome.status, 0) << file << '\n' << outcome.err << outcome.out;
  }
}

// A trace may need more GPUs than there are, or lack rank files. The time limit cuts the long ones short.
TEST_F(OutsideFilesSlow, EveryTraceLoadsAndRunsOrIsRefusedForATrueReason) {
  for (const char* subfolder : {"goal", "chakra", "simai-workload"}) {
    for (const std::string& file : files_in(subfolder)) {
      const Outcome checked = weft("check " + file);
      EXPECT_EQ(checked.status, 0) << checked.err;
      if (contains(checked.out, "Chakra groups")) continue;
      const Outcome outcome = weft(fmt::format(
          "run --set cluster.gpus=32 --set cluster.gpus_per_server=8 --set time_limit=20ms {} --workload {}",
          contains(checked.out, "Sweep 0") ? "--set job.0.max_size=4MiB" : "", file));
      const bool cut_short = outcome.status == 1 && contains(outcome.out, "within the time limit");
      const bool refused = outcome.status == 2 && (contains(outcome.err, "GPUs, but only 32 of the") ||
                                                   contains(outcome.err, "files are missing"));
      EXPECT_TRUE(outcome.status == 0 || cut_short || refused) << file << '\n' << outcome.err << outcome.out;
    }
  }
}

// Measured on hardware, whose page expects 5 to 8% of variation. The 16 GiB rows would triple the time.
TEST_F(OutsideFilesSlow, TheMi355xClustersMeasuredTimesAreMetWithin8Percent) {
  for (const char* log : {"allreduce_2n", "allreduce_4n", "alltoall_2n"}) {
    const std::vector<std::string> files = files_in("nccl-tests");
    const auto file = std::ranges::find_if(files, [&](const std::string& each) {
      return each.ends_with(fmt::format("oci_mi355x_{}.log'", log));
    });
    if (file == files.end()) GTEST_SKIP() << "there is no oci_mi355x_" << log << ".log";
    const Outcome outcome = weft("run '" + source_path("examples/mi355x.toml") +
                                 "' --set job.0.max_size=8GiB --json - --workload " + *file);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_NEAR(number_after(outcome.out, "\"error\":"), 0, 0.08) << log;
  }
}

// The logs' names say what they measured.
TEST_F(OutsideFilesSlow, EveryLogShowsItsCollectiveAndItsRanks) {
  for (const std::string& file : files_in("nccl-tests")) {
    std::string summary = weft("check " + file).out;
    summary.erase(0, summary.find("Sweep 0"));
    std::erase(summary, '-');
    const auto is_named = [&](const std::string& test) {
      return contains(file, test) && contains(summary, test + " on ") && !contains(summary, "unstated");
    };
    EXPECT_TRUE(std::ranges::any_of(std::array{"allreduce", "allgather", "alltoall", "broadcast"}, is_named))
        << file << summary;
  }
}

}  // namespace
}  // namespace weft::test
