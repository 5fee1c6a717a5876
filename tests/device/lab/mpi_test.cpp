// Other people's programs on the software device in the lab: MPI and perftest.
#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

#include "device/lab/lab_program.h"

namespace weft::test {
namespace {

using LabClientsSlow = LabProgram;

TEST_F(LabClientsSlow, AnMpiJobsBytesCrossMrcPastADeadPlane) {
  const std::string job = std::filesystem::path(program_path()).parent_path() / "tests/mpi_job";
  if (!std::filesystem::exists(job)) GTEST_SKIP() << "skipped: this build has no MPI or no libfabric";
  constexpr int kEach = 4 << 20;
  const Outcome outcome =
      lab("--set fault.0.kind=blackhole --set fault.0.plane=0 --set fault.0.at=1ms --mpi 'h[0-1],h5' "
          "\"FI_MRC_REPORT=report '" +
          job + "'\"");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  std::istringstream lines(folder.read("report"));
  std::set<std::string> addresses;
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json rank = nlohmann::json::parse(line);
    addresses.insert(rank["address"].get<std::string>());
    EXPECT_GE(rank["received_bytes"], kEach);
    EXPECT_GT(rank["retransmits"], 0);
  }
  EXPECT_EQ(addresses.size(), 3U);
  EXPECT_GT(json()["counters"]["fabric_bytes"], 2 * kEach) << "two of the ring's three hops leave their leaf";
}

TEST_F(LabClientsSlow, AnMpiJobsHostsAreChecked) {
  EXPECT_TRUE(contains(lab("--mpi h0,h99 true").err, "--mpi: there is no host \"h99\""));
}

TEST_F(LabClientsSlow, PyTorchsCollectivesGiveTheRightTensors) {
  if (std::getenv("WEFT_TEST_TORCH") == nullptr)
    GTEST_SKIP() << "skipped: WEFT_TEST_TORCH names no Python with PyTorch";
  const Outcome outcome = lab("--mpi h0,h1,h5 \"'$WEFT_TEST_TORCH' -m weft_torch '" +
                              source_path("tests/device/pytorch/group_test.py") + "'\"");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(LabClientsSlow, IbWriteBwOutlivesADeadPlane) {
  if (shell("command -v ib_write_bw >/dev/null") != 0) GTEST_SKIP() << "skipped: perftest is not installed";
  const Outcome outcome =
      lab("--set fault.0.kind=blackhole --set fault.0.plane=2 --set fault.0.at=1ms "
          "--on h5 'ib_write_bw -n 100' --on h0 'ib_write_bw -n 100 h5-p0'");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_GT(json()["counters"]["fabric_bytes"], 100 << 16);
  EXPECT_GT(json()["faults"][0]["packets_lost"], 0);
}

}  // namespace
}  // namespace weft::test
