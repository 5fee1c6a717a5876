// Unmodified programs in real namespaces. Nothing here depends on how fast the machine is.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "core/random.h"
#include "device/lab/lab_program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

class LabSlow : public LabProgram {};
class LabDesignSlow : public LabProgram, public testing::WithParamInterface<std::string> {};
class LabOrderSlow : public LabDesignSlow {};
using LabUsage = Program;

TEST_P(LabDesignSlow, CarriesPingAndIperf) {
  const Outcome outcome =
      lab("--design " + GetParam() + R"( --on h5 'iperf3 -s --forceflush >server' --on h0 '
      ping -4 -c 1 -w 60 h5 && ping -6 -c 1 -w 60 -s 9000 h5 &&
      until grep -q listening server; do sleep 0.05; done && iperf3 -c h5 -n 4M -J >iperf.json')");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("Design " + GetParam()));
  const std::int64_t received = json("iperf.json")["end"]["sum_received"]["bytes"];
  EXPECT_GT(received, 0);
  EXPECT_GT(json()["counters"]["fabric_bytes"], received);
}

INSTANTIATE_TEST_SUITE_P(Five, LabDesignSlow, testing::Values("mrc", "roce", "dlb", "ddc", "gse"),
                         [](const auto& design) { return design.param; });

TEST_P(LabOrderSlow, AFileArrivesIntactAndInOrder) {
  Random random(1);
  std::string content(4'000'000, ' ');
  for (char& byte : content) byte = static_cast<char>(random.bits());
  folder.write("sent", content);
  const Outcome outcome = lab("--design " + GetParam() + R"( --on h5 'nc -N -l 9000 <sent' --on h0 '
      until nc -4 -d h5 9000 >received; do sleep 0.05; done')");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(folder.read("received") == content);
  const nlohmann::json result = json();
  EXPECT_GT(result["counters"]["fabric_bytes"], content.size());
  EXPECT_GT(result["scheduling"]["grants"], 0);
  EXPECT_EQ(result["counters"]["out_of_order"], 0);
  EXPECT_EQ(result["counters"]["drops"], 0);
}

INSTANTIATE_TEST_SUITE_P(Scheduled, LabOrderSlow, testing::Values("ddc", "gse"),
                         [](const auto& design) { return design.param; });

TEST_F(LabSlow, APlanesNameKeepsToThatPlane) {
  const Outcome outcome = lab(R"(--set fault.0.kind=blackhole --set fault.0.plane=1 --on h5 true --on h0 '
      hostname && ping -4 -c 1 -w 60 h5-p2 && ping -6 -c 1 -w 60 h5-p3 && ! ping -c 1 -W 0.2 h5-p1')");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, testing::StartsWith("h0\n"));
  const nlohmann::json result = json();
  EXPECT_EQ(result["faults"][0]["packets_lost"], 1);
  for (int plane = 0; plane < 4; ++plane)
    EXPECT_EQ(result["ports"][plane]["frames_received"] > 0, plane >= 2);
}

TEST_F(LabSlow, AHostSeesItsLinkGoDownAndRoutesRoundIt) {
  const Outcome outcome = lab(R"(--set fault.0.kind=down --set fault.0.plane=0 --set fault.0.at=50ms \
      --on h5 'until ip link show eth0 | grep -q NO-CARRIER; do sleep 0.05; done; touch seen' --on h0 '
      until [ -e seen ] && ip link show eth0 | grep -q NO-CARRIER; do sleep 0.05; done
      ping -4 -c 1 -w 60 h5 && ping -6 -c 1 -w 60 h5')");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_EQ(json()["ports"][4]["frames_sent"], 0);
}

TEST_F(LabSlow, EndsWithTheLastCommandAndStopsTheOthers) {
  const Outcome outcome = lab(R"(--on h1 'exit 3' --on h2 'trap "" TERM; touch ready; sleep 1000' \
      --on h1 'until [ -e ready ]; do sleep 0.05; done; exit 42')");
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(json()["exit_status"], 42);
  EXPECT_THAT(outcome.err, HasSubstr("warning: \"exit 3\" on h1 ended with status 3"));
  EXPECT_EQ(lab("--on h0 'kill -SEGV $$'").status, 139);
  EXPECT_EQ(lab("--on h0 no-such-program").status, 127);
}

TEST_F(LabSlow, KeepsStandardOutputForJson) {
  const Outcome outcome = weft("lab" + kLabExample + "--json - --on h0 'echo [a,b]'");
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["design"], "mrc");
  EXPECT_THAT(outcome.err, HasSubstr("[a,b]\n"));
}

TEST_F(LabSlow, WarnsWhenItFallsBehind) {
  // The lab is stopped while a host sends, and woken long after that frame was due.
  ASSERT_EQ(shell("{ '" + program_path() + "' lab" + kLabExample + R"(--json lab.json \
      --on h5 true --on h0 'touch ready; until [ -e stopped ]; do sleep 0.02; done; ping -c 1 -W 0.1 h5
                            touch sent; ping -c 1 -w 60 h5' >out 2>err & }
      until [ -e ready ]; do sleep 0.02; done; kill -STOP $!; touch stopped
      until [ -e sent ]; do sleep 0.02; done; kill -CONT $!; wait $!)"),
            0);
  EXPECT_THAT(folder.read("err"), HasSubstr("warning: the lab cannot keep real time"));
  EXPECT_EQ(json()["real_time"]["kept"], false);
}

TEST_F(LabSlow, LeavesNothingBehindWhenKilled) {
  for (const auto& [signal, status] : {std::pair{"KILL", "137\n"}, {"TERM", "143\n"}}) {
    // The lock is free only once every process of the lab is gone, the one that left its session too.
    ASSERT_EQ(
        shell("rm -f ready; machine() { ip -o link; cat /etc/hosts; hostname; }; machine >before; "
              "{ '" +
              program_path() + "' lab" + kLabExample +
              R"(--on h5 'setsid -f flock lock sh -c "touch ready; sleep 1000"' --on h0 'sleep 1000' >out & }
        until [ -e ready ]; do sleep 0.02; done; machine >during; kill -)" +
              signal + R"( $!; wait $! 2>/dev/null; echo $? >status; flock -w 60 lock true)"),
        0);
    EXPECT_EQ(folder.read("status"), status);
    EXPECT_EQ(folder.read("during"), folder.read("before"));
  }
  EXPECT_THAT(folder.read("out"), HasSubstr("Ended with status 143"));
}

TEST_F(LabSlow, NeedsNoRoot) {
  if (geteuid() != 0) GTEST_SKIP() << "skipped: every other test has run without root";
  const std::string as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";
  if (shell(as_nobody + "unshare -Urn true") != 0) GTEST_SKIP() << "skipped: only root gets user namespaces";
  EXPECT_EQ(shell("chmod a+rx . && cp '" + program_path() + "'" + kLabExample + ". && chmod a+rx * && " +
                  as_nobody + "./weft lab lab.toml --on h5 true --on h0 'ping -c 1 -w 60 h5' >out"),
            0);
}

TEST_F(LabUsage, WarnsOfExactlyTheSettingsThatItIgnores) {
  // The warnings come before the output's path is refused, so no namespace is needed.
  const auto warnings_for = [&](const std::string& arguments) {
    return weft("lab" + kLabExample + arguments + " --json /proc/none/lab.json --on h0 true").err;
  };
  for (const std::string setting :
       {"transport.congestion_control=none", "transport.denied_planes=[1]", "transport.srh=true",
        "transport.ip=ipv4", "time_limit=1s", "cluster.scale_up_gpus=8"}) {
    EXPECT_THAT(warnings_for("--set '" + setting + "'"),
                HasSubstr(setting.substr(0, setting.find('=')) + " is ignored in the lab"));
  }
  // A sampled run would refuse so slow a flap.
  EXPECT_THAT(warnings_for("--set fidelity=sampled --set fault.0.kind=flap --set fault.0.plane=1 "
                           "--set fault.0.every=1s --set fault.0.down_for=100ms"),
              HasSubstr("fidelity is ignored in the lab"));
  EXPECT_THAT(
      warnings_for("--design roce --set switching.ecn.enabled=false --set transport.congestion_control=none"),
      HasSubstr("congestion_control is ignored in the lab"));
  EXPECT_THAT(warnings_for("--design roce --set switching.dlb.flowlet_gap=1us"), HasSubstr("applies only"));
  EXPECT_THAT(warnings_for("--design roce --set transport.evs=4 --set transport.ip=ipv6 "
                           "--set transport.congestion_control=dcqcn"),
              testing::AllOf(HasSubstr("/proc/none"), testing::Not(HasSubstr("ignored"))));
}

TEST_F(LabUsage, RefusesBadInputBeforeRunningAnything) {
  for (const auto& [arguments, cause] :
       {std::pair{"", "give --on HOST COMMAND"},
        {"--on h0", "--on"},
        {"--on h0 'touch ran' --on h8 true", "--on: there is no host \"h8\"; they run from h0 to h7"},
        {"--on p0.t0.0 'touch ran'", "there is no host"},
        {"--design gse-e2e --on h0 'touch ran'", "ordinary NIC"},
        {"--set fault.0.kind=down --set fault.0.plane=6 --on h0 'touch ran'", "plane 6"},
        {"--json /proc/none/lab.json --on h0 'touch ran'", "/proc/none"}}) {
    const Outcome outcome = weft("lab" + kLabExample + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path("ran")));
}

}  // namespace
}  // namespace weft::test
