// The software MRC device across the lab. How fast it is belongs to bench/lab_faults.py.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "device/lab/lab_program.h"

namespace weft::test {
namespace {

class LabMrcSlow : public LabProgram {
 protected:
  // Returns what `weft perf` on h0 reported.
  nlohmann::json perf(const std::string& options, const std::string& action) const {
    const Outcome outcome =
        lab(options + " --on h5 'weft perf serve' --on h0 'weft perf " + action + " --json perf.json'");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    return json("perf.json");
  }
};

TEST_F(LabMrcSlow, WritesAcrossEveryDesign) {
  for (const std::string design : {"mrc", "roce", "dlb", "ddc", "gse"}) {
    const nlohmann::json write = perf("--design " + design, "write h5 --size 4MB");
    EXPECT_EQ(write["verified"], true) << design;
    EXPECT_EQ(write["bytes"], 4'000'000) << design;
    EXPECT_EQ(write["planes"][0]["interface"], "eth0") << design;
    const nlohmann::json result = json();
    EXPECT_GT(result["counters"]["fabric_bytes"], 4'000'000) << design;
    for (const nlohmann::json& port : result["ports"]) EXPECT_GT(port["frames_received"], 0) << design;
  }
}

// The fault comes back again and again, so that some of it falls within the transfer however late that
// starts.
TEST_F(LabMrcSlow, WritesOutliveASpineThatKeepsFailing) {
  const nlohmann::json write = perf(
      "--set fault.0.kind=flap --set fault.0.switch=p0.t1.0 --set fault.0.down_for=30ms --set "
      "fault.0.every=70ms",
      "write h5 --size 20MB");
  EXPECT_EQ(write["verified"], true);
  EXPECT_GT(write["counters"]["retransmits"], 0);
  EXPECT_GT(json()["faults"][0]["packets_lost"], 0);
}

TEST_F(LabMrcSlow, WritesOutliveABlackHole) {
  for (const std::string target : {"switch=p0.t1.0", "plane=2"}) {
    const nlohmann::json write =
        perf("--set fault.0.kind=blackhole --set fault.0.at=700ms --set fault.0." + target,
             "write h5 --duration 1s");
    EXPECT_EQ(write["verified"], true) << target;
    EXPECT_GT(write["planes"][target == "plane=2" ? 2 : 0]["bad_evs"], 0) << target;
    EXPECT_GT(json()["faults"][0]["packets_lost"], 0) << target;
  }
}

TEST_F(LabMrcSlow, TheDeviceNoticesItsLinkGoingDown) {
  const nlohmann::json write =
      perf("--set fault.0.kind=down --set fault.0.plane=1 --set fault.0.at=700ms", "write h5 --duration 1s");
  EXPECT_EQ(write["verified"], true);
  for (int plane = 0; plane < 4; ++plane) EXPECT_EQ(write["planes"][plane]["up"], plane != 1);
}

TEST_F(LabMrcSlow, WritesOutliveTrimmingAndCorruption) {
  const nlohmann::json write = perf(
      "--set fault.0.kind=slow --set fault.0.nic_link_of=5 --set fault.0.rate=10Mbps "
      "--set fault.1.kind=corrupt --set fault.1.plane=3 --set fault.1.probability=2% "
      "--set switching.data_queue=70kB --set transport.nscc.max_window=1MB",
      "write h5 --size 8MB");
  EXPECT_EQ(write["verified"], true);
  EXPECT_GT(write["counters"]["trims"], 0);
  EXPECT_GT(json()["counters"]["corrupt_drops"], 0);
}

TEST_F(LabMrcSlow, ProgramsGetTheDevicesLibraries) {
  const Outcome outcome = lab("--on h0 'cat /proc/self/maps'");
  EXPECT_THAT(outcome.out, testing::HasSubstr("/libweft_verbs.so"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("/lib_mrc.so"));
}

TEST_F(LabMrcSlow, AProbeNamesThePathThroughADeadSpine) {
  const nlohmann::json probe = perf("--set fault.0.kind=blackhole --set fault.0.switch=p2.t1.3", "probe h5");
  ASSERT_EQ(probe["paths"].size(), 16);
  for (const nlohmann::json& path : probe["paths"]) {
    EXPECT_EQ(path["alive"], path["plane"] != 2 || path["path"] != 3) << path;
  }
}

}  // namespace
}  // namespace weft::test
