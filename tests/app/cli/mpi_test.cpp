// Real MPI ranks. Every design and kind of job is also split over a team of threads, in the tests of sim.
#include <gmock/gmock.h>

#include <filesystem>

#include "app/cli/program.h"
#include "sim/mpi/world.h"
#include "support/paths.h"

namespace weft::test {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kFaultyCluster = R"(
[cluster]
gpus = 32
gpus_per_server = 2
[fabric]
leaf_down = 4
[[job]]
gpus = 16
pattern = "permutation"
size = "1MiB"
[[job]]
collective = "all-reduce"
size = "1MiB"
[[fault]]
kind = "down"
uplink_of = 0
at = "4us"
until = "60us"
[[fault]]
kind = "loss"
links = "fabric"
probability = "0.2%"
)";

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class MpiSlow : public Program {
 protected:
  void SetUp() override {
    if (!mpi::World::available()) GTEST_SKIP() << "built without MPI";
    folder.write("cluster.toml", kFaultyCluster);
  }

  // The ranks talk through shared memory alone.
  static std::string mpirun(int ranks) {
    // Open MPI 5 refuses to be kept to loopback, but on one machine it connects to nothing else.
    static const bool is_version_4 = std::system("mpirun --version | grep -q ' 4[.]'") == 0;
    return std::string(
               "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl "
               "self,vader ") +
           (is_version_4 ? "--mca oob_tcp_if_include lo " : "") + "--mca mpi_yield_when_idle 1 -n " +
           std::to_string(ranks);
  }

  void expect_same_files(const std::string& one, const std::string& other) const {
    int files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path() + "/" + one)) {
      if (!entry.is_regular_file()) continue;
      const std::string name = "/" + entry.path().filename().string();
      EXPECT_TRUE(folder.read(one + name) == folder.read(other + name)) << one << name;
      ++files;
    }
    EXPECT_GE(files, 3);
  }
};

TEST_F(MpiSlow, TwoRanksWriteTheSameBytesAsOneOnEveryDesign) {
  for (const auto& entry : std::filesystem::directory_iterator(source_path("designs"))) {
    const std::string design = entry.path().stem().string();
    const std::string run =
        "run cluster.toml --watch h5,p0.t0.1 --set fabric.rails=1 --set 'job.0.on=0,1,4,5,8,9,12,13' --set "
        "job.0.gpus= --design " +
        design;
    const Outcome one = weft(run + " --out one");
    const Outcome two = weft(run + " --out two", mpirun(2));
    ASSERT_EQ(one.status, 0) << design << one.err;
    EXPECT_THAT(one.out, HasSubstr("fault_drops"));
    EXPECT_EQ(two.status, 0) << two.err;
    EXPECT_EQ(two.out, one.out);
    expect_same_files("one", "two");
  }
}

TEST_F(MpiSlow, ThreeRanksOfTwoThreadsCaptureAndStudyAlike) {
  const std::string run = "run cluster.toml --set slowdown=true --pcap-at p0.t0.1 --threads 2";
  ASSERT_EQ(weft(run + " --out one --pcap one/packets.pcap").status, 0);
  ASSERT_EQ(weft(run + " --out three --pcap three/packets.pcap", mpirun(3)).status, 0);
  expect_same_files("one", "three");
}

TEST_F(MpiSlow, CompareDealsOutItsRuns) {
  const std::string compare = "compare cluster.toml --designs mrc,dlb,ddc --seeds 2";
  const Outcome one = weft(compare + " --out one");
  const Outcome two = weft(compare + " --out two", mpirun(2));
  ASSERT_EQ(two.status, 0) << two.err;
  EXPECT_EQ(two.out, one.out);
  EXPECT_THAT(two.err, HasSubstr("Simulated 6 runs"));
  expect_same_files("one", "two");
}

TEST_F(MpiSlow, AnErrorOnOneRankOrOnAllEndsAllWithOneMessage) {
  const Outcome all = weft("run cluster.toml --set fabric.plains=2", mpirun(2));
  EXPECT_EQ(all.status, 2);
  EXPECT_EQ(occurrences(all.err, "fabric.planes"), 1) << all.err;

  const Outcome second = weft("run cluster.toml : -n 1 '" + program_path() + "' run missing.toml", mpirun(1));
  EXPECT_EQ(second.status, 2);
  EXPECT_EQ(occurrences(second.err, "cannot read missing.toml"), 1) << second.err;
  EXPECT_EQ(second.out, "");
}

TEST_F(MpiSlow, RanksWithDifferentInputsAreRefused) {
  std::filesystem::create_directory(folder.path() + "/stale");
  folder.write("stale/cluster.toml", "seed = 2" + std::string(kFaultyCluster));
  for (const std::string& arguments :
       {"run cluster.toml : -n 1 '" + program_path() + "' run cluster.toml --set seed=2",
        "compare cluster.toml : -n 1 -wdir stale '" + program_path() + "' compare cluster.toml"}) {
    const Outcome refused = weft(arguments, mpirun(1));
    EXPECT_EQ(refused.status, 2);
    EXPECT_EQ(occurrences(refused.err, "different arguments, or see different input files"), 1)
        << refused.err;
  }
}

TEST_F(MpiSlow, UnfinishedWorkAndOtherCommandsSpeakOnce) {
  const Outcome cut = weft("run cluster.toml --set time_limit=6us", mpirun(2));
  EXPECT_EQ(cut.status, 1);
  EXPECT_EQ(cut.out, weft("run cluster.toml --set time_limit=6us").out);
  EXPECT_EQ(weft("designs", mpirun(2)).out, weft("designs").out);
}

TEST_F(Program, ABuildSaysWhetherItHasMpi) {
  EXPECT_THAT(weft("--version").out, HasSubstr(mpi::World::available() ? "with MPI" : "without MPI"));
  if (mpi::World::available()) return;
  const Outcome launched = weft("designs", "OMPI_COMM_WORLD_SIZE=2");
  EXPECT_EQ(launched.status, 2);
  EXPECT_THAT(launched.err, HasSubstr("built without MPI"));
}

}  // namespace
}  // namespace weft::test
