// A real site's files as topologies, and `weft place`.
#include <nlohmann/json.hpp>
#include <sstream>

#include "app/cli/program.h"

namespace weft::test {
namespace {

// Four servers of two NICs. node1 and node3 are under the leaves rail-0a and rail-1a, and the others under
// the b.
class SiteFiles : public Program {
 protected:
  SiteFiles() { folder.write("site", scan); }

  static std::string without_lines(const std::string& text, std::string_view part) {
    std::string kept;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) kept += contains(line, part) ? "" : line + '\n';
    return kept;
  }

  nlohmann::json all_reduce(const std::string& options) const {
    const Outcome outcome = weft(
        "run --topology site --json - --set library.kind=ideal --set job.0.collective=all-reduce --set "
        "job.0.size=8MiB " +
        options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }
  double time_of(const std::string& options) const { return all_reduce(options)["time_us"]; }
  std::string refusal_of(const std::string& content) const {
    folder.write("site", content);
    const Outcome outcome = weft("check site");
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  }

  const std::string scan = read_file(source_path("fuzz/seeds/ibnetdiscover/rails.txt"));
  const std::string tree = read_file(source_path("fuzz/seeds/slurm_topology/tree.conf"));
};

TEST_F(SiteFiles, FaultsAndResultsUseTheSitesNames) {
  const nlohmann::json result = all_reduce(
      "--out out --watch node10/mlx5_1,rail-1b --set fault.0.kind=slow --set fault.0.rate=100Gbps --set "
      "fault.0.link=node10,RAIL-1B "
      "--set fault.1.kind=slow --set fault.1.rate=300Gbps --set fault.1.switch=S-0000000000000005");
  EXPECT_EQ(result["fabric"]["gpus"], 8);
  EXPECT_EQ(result["fabric"]["links"], 12);
  EXPECT_EQ(result["faults"][0]["elements"][0], "node10/mlx5_1 - rail-1b");
  EXPECT_EQ(result["faults"][1]["elements"][0], "core");
  EXPECT_EQ(result["jobs"][0]["servers"], nlohmann::json({"node1", "node3", "node2", "node10"}));
  EXPECT_TRUE(contains(folder.read("out/links.csv"), "\nnode3/mlx5_0,rail-0a,0,400,"));
  EXPECT_TRUE(contains(folder.read("out/flows.csv"), ",node1/mlx5_1,"));
}

TEST_F(SiteFiles, ASlowOrAMissingCableSlowsItsServerWhichIsThenChosenLast) {
  const std::string pair = "--set job.0.hosts=node[1,3]";
  const double whole = time_of(pair);
  folder.write("site", replaced(scan, "\"node3 mlx5_0\" lid 262 4xNDR", "\"node3 mlx5_0\" lid 262 2xNDR"));
  EXPECT_GT(time_of(pair), whole * 1.5);
  EXPECT_EQ(weft("place site --nodes 2").out, "node2\nnode10\n");

  folder.write("site", without_lines(without_lines(scan, "0000000000000106"), "(106)"));
  EXPECT_GT(time_of(pair), whole * 1.5);
  EXPECT_EQ(all_reduce("--out out")["fabric"]["links"], 11);
  EXPECT_FALSE(contains(folder.read("out/links.csv"), "node3/gpu0"));
  const Outcome placed = weft("place site --nodes 3");
  EXPECT_EQ(placed.out, "node1\nnode2\nnode10\n");
  EXPECT_TRUE(
      contains(placed.err, "cable is missing, so its GPU shares a neighbour's: 1 server, such as node3"));
}

TEST_F(SiteFiles, TheScenarioMayGiveAServerMoreOrFewerGpusThanNics) {
  EXPECT_EQ(all_reduce("--set cluster.gpus_per_server=4")["settings"]["cluster"]["nics_per_server"], 2);
  EXPECT_EQ(all_reduce("--set cluster.gpus_per_server=1")["fabric"]["planes"], 2);
  EXPECT_TRUE(
      contains(weft("check site --set cluster.gpus_per_server=3").err, "cannot be shared out evenly"));
}

TEST_F(SiteFiles, NeedingOneSlowServerDoesNotCostAGoodOne) {
  folder.write("site",
               replaced(replaced(scan, "\"node3 mlx5_0\" lid 262 4xNDR", "\"node3 mlx5_0\" lid 262 2xNDR"),
                        "\"node1 mlx5_0\" lid 258 4xNDR", "\"node1 mlx5_0\" lid 258 2xNDR"));
  const Outcome placed = weft("place site --nodes 3 --free 'node[1-3,10],login'");
  EXPECT_EQ(placed.out, "node1\nnode2\nnode10\n");
  EXPECT_TRUE(contains(placed.err, "no such server: 1 host, such as login"));
}

TEST_F(SiteFiles, AHostOnAnUpperSwitchDoesNotHideThePods) {
  folder.write("site",
               "SwitchName=l1 Nodes=n[1,5]\nSwitchName=l2 Nodes=n[3,7]\nSwitchName=l3 Nodes=n[2,6]\n"
               "SwitchName=l4 Nodes=n[4,8]\nSwitchName=a Switches=l[1-2]\nSwitchName=b Switches=l[3-4]\n"
               "SwitchName=core Switches=a,b Nodes=ufm\n");
  EXPECT_EQ(weft("place site --nodes 4 --free 'n[1-8]'").out, "n1\nn5\nn3\nn7\n");
}

TEST_F(SiteFiles, ALogGivesASiteItsServersAndSaysWhatItCannotFollow) {
  std::string log = "n:1:1 [0] NCCL INFO NCCL_NVLS_ENABLE set by environment to 0.\n";
  for (int rank = 0; rank < 8; ++rank) {
    log += "#  Rank " + std::to_string(rank) + " Group 0 Pid 1 on same device 0 [0x" +
           std::to_string(rank % 4) + "] NVIDIA H100 80GB HBM3\n";
  }
  folder.write("log",
               log +
                   "1048576 262144 float sum -1[2025-11-03 10:00:01] 10-0-0-1:4:4 [0] NCCL INFO Connected\n"
                   "100.0 10.49 18.35 0 100.0 10.49 18.35 0\n");
  const Outcome outcome = weft("run --topology site --workload log --json -");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json result = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(result["settings"]["cluster"]["gpus_per_server"], 4);
  EXPECT_EQ(result["settings"]["cluster"]["gpu"], "h100");
  EXPECT_TRUE(contains(outcome.err, "sets NCCL_NVLS_ENABLE, which the simulation does not follow"));
}

TEST_F(SiteFiles, TheListOfPortsIsReadWithEachCablesRate) {
  const std::string summary = weft("check '" + source_path("fuzz/seeds/ibnetdiscover/ports.txt") + "'").out;
  EXPECT_TRUE(contains(summary, "2 of 16Gbps to 32Gbps"));
  EXPECT_TRUE(contains(summary, "1 of 40Gbps"));
}

TEST_F(SiteFiles, AdaptersThatNameNoHostAreNotTakenForOne) {
  std::string cloned = scan;
  while (contains(cloned, "\"node3 ")) cloned = replaced(cloned, "\"node3 ", "\"node1 ");
  folder.write("site", cloned);
  const Outcome placed = weft("place site --nodes 3");
  EXPECT_TRUE(contains(placed.err, "name no host: 4 adapters"));
  EXPECT_TRUE(contains(placed.err, "needs 3 servers, but only 2 are free"));
}

TEST_F(SiteFiles, ABadFileIsRefusedAtItsLine) {
  EXPECT_TRUE(contains(refusal_of(replaced(scan, "0005\"[1]", "0005\"[2]")),
                       "site:15: port 2 of S-0000000000000005 leads to"));
  EXPECT_TRUE(contains(refusal_of(replaced(scan, "4xNDR", "4xZDR")), "site:7: expected a width and a speed"));
  EXPECT_TRUE(contains(refusal_of(replaced(tree, "leaf[0-1]", "leaf[0-2]")),
                       "site:3: no line defines the switch \"leaf2\""));
  EXPECT_TRUE(contains(refusal_of(replaced(tree, "leaf[0-1]", "leaf0,spine")),
                       "site:3: the switches under this one lead round"));
  EXPECT_TRUE(contains(refusal_of(replaced(tree, "11-13]", "13-11]")),
                       "site:2: expected a number or a rising range"));
  EXPECT_TRUE(
      contains(refusal_of(replaced(tree, "11-13]", "1-999999999]")), "site:2: a list may have at most"));
  EXPECT_TRUE(contains(refusal_of(replaced(tree, "Nodes", "Node")),
                       "site:1: unknown key \"Node\"; did you mean \"Nodes\""));
}

TEST_F(SiteFiles, SlurmsTreeTakesItsRatesFromTheScenario) {
  folder.write("site", tree);
  const std::string summary = weft("check site").out;
  EXPECT_TRUE(contains(summary, "7 with 1 NIC, from gpu08 to login"));
  const std::string across = "--set job.0.hosts=gpu[08-11] --set cluster.nic_rate=100Gbps ";
  EXPECT_EQ(all_reduce(across)["fabric"]["links"], 14);
  EXPECT_GT(time_of(across + "--set fabric.oversubscription=6"), time_of(across) * 3);
  EXPECT_EQ(all_reduce("--set cluster.gpus_per_server=8")["fabric"]["gpus"], 56);
  folder.write("shown",
               "SwitchName=leaf0 Level=0 LinkSpeed=1 Nodes=gpu[08,10],login\nswitchname = leaf1 Level=0 \\\n "
               "Nodes=gpu[09,11-13]\n"
               "SwitchName=spine Level=1 LinkSpeed=1 Nodes=gpu[08-13],login Switches=leaf[0-1]\n");
  EXPECT_EQ(weft("check shown").out, replaced(summary, "site", "shown"));
}

TEST_F(SiteFiles, PlaceChoosesWhatARunWouldAndBeatsThePlainOrder) {
  folder.write("site", read_file(source_path("examples/topology.conf")));
  const Outcome placed = weft("place site --nodes 16");
  ASSERT_EQ(placed.status, 0);
  folder.write("hosts", placed.out);
  EXPECT_NEAR(number_after(placed.err, "This one             16"), 87.5, 0.01);
  EXPECT_NEAR(number_after(placed.err, "by name       16"), 100.0 / 16, 0.06);
  const std::string thin = " --set fabric.oversubscription=4 --set job.0.gpus=16 --set job.0.size=32MiB";
  const nlohmann::json given = all_reduce("--set job.0.hostfile=hosts" + thin);
  EXPECT_EQ(given["jobs"], all_reduce(thin)["jobs"]);
  EXPECT_LT(given["time_us"].get<double>() * 1.3, time_of("--set cluster.placement=random" + thin));
}

TEST_F(SiteFiles, PlaceKeepsToTheFreeServersAndToOnePodOrNetwork) {
  folder.write(
      "site",
      "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\nSwitchName=c Nodes=n[7-8]\nSwitchName=x "
      "Nodes=m[1-4]\n"
      "SwitchName=pod1 Switches=a\nSwitchName=pod2 Switches=b,c\nSwitchName=core Switches=pod[1-2]\n");
  EXPECT_EQ(weft("place site --nodes 5").out, "n4\nn5\nn6\nn7\nn8\n");
  EXPECT_EQ(weft("place site --nodes 2 --free 'n[1,4,7]'").out, "n4\nn7\n");
  EXPECT_TRUE(contains(weft("place site --nodes 9").err, "no 9 of the free servers are on one network"));
  EXPECT_TRUE(
      contains(weft("place site --nodes 1 --free n9").err, "the job needs 1 server, but only 0 are free"));
  folder.write("now", "n1 slots=8\nn4.example.org:8\n# a comment\nn2\nn2\nN5\n");
  const Outcome reordered = weft("place site --like now");
  EXPECT_EQ(reordered.out, "n1\nn2\nn4\nn5\n");
  EXPECT_EQ(number_after(reordered.err, "now                   4"), 0);
}

TEST_F(SiteFiles, CheckRefusesWhatRunRefuses) {
  const std::string experts =
      "HYBRID_TRANSFORMER model_parallel_NPU_group: 2 ep: 4 all_gpus: 4\n1\nl -1 1 ALLTOALL_EP 4000 0 NONE 0 "
      "0 NONE 0 1\n";
  for (const auto& [content, options, status] : std::vector<std::tuple<std::string, std::string, int>>{
           {experts, "", 2},
           {experts, "--set job.0.gpus=8", 0},
           {replaced(experts, "ep: 4", "ep: 4 mode: 1"), "", 0},
           {"Nodes 9\nConnections 1\n0->8 start 0 size 100\n", "--topology site", 2},
           {"Nodes 8\nConnections 1\n0->7 start 0 size 100\n", "--memory-limit 1kB", 2}}) {
    folder.write("work", content);
    const Outcome checked = weft("check work " + options);
    const Outcome ran = weft("run --workload work " + options);
    EXPECT_EQ(checked.status, status) << checked.err;
    EXPECT_EQ(ran.status, status) << ran.err;
    EXPECT_TRUE(contains(ran.err, checked.err));
  }
}

}  // namespace
}  // namespace weft::test
