#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "app/cli/program.h"
#include "app/formats/scenario/designs.h"

namespace weft::test {
namespace {

class Plan : public Program {
 protected:
  nlohmann::json fabric_of(const std::string& arguments) const {
    const Outcome outcome = weft(arguments + " --json -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out)["fabric"];
  }
};

TEST_F(Plan, GivesTheFabricsOfTheMrcPaper) {
  const nlohmann::json planes = fabric_of("plan --set cluster.gpus=131072");
  EXPECT_EQ(planes["tiers"], 2);
  EXPECT_EQ(planes["switches"], 6144);
  EXPECT_EQ(planes["transceivers"], 4 * 131072);
  EXPECT_EQ(planes["paths"], 2048);
  EXPECT_EQ(planes["switches_on_longest_path"], 3);
  EXPECT_EQ(planes["nic_link_share"], 1.0 / 8);
  EXPECT_EQ(planes["uplink_share"], 1.0 / 256);
  EXPECT_NEAR(planes["power_kw"], 6144 * 0.9 + 131072 * (4 * 0.017 + 0.055), 0.001);

  const nlohmann::json single = fabric_of("plan --design roce --set cluster.gpus=65536");
  EXPECT_EQ(single["tiers"], 3);
  EXPECT_EQ(single["switches"], 5120);
  EXPECT_EQ(single["transceivers"], 4 * 65536)
      << "each leaf is in its GPUs' rack, and reaches them by copper";
  EXPECT_EQ(single["paths"], 1024);
  EXPECT_EQ(single["switches_on_longest_path"], 5);
  EXPECT_EQ(single["nic_link_share"], 1);
  EXPECT_EQ(single["uplink_share"], 1.0 / 32);

  const nlohmann::json doubled = fabric_of("plan --design roce --set cluster.gpus=131072");
  EXPECT_EQ(doubled["tiers"], 4);
  EXPECT_GT(doubled["power_kw"], 2 * single["power_kw"].get<double>());
}

TEST_F(Plan, InfinibandHasTheSwitchesOfItsGeneration) {
  const std::string infiniband = "plan --design infiniband --set cluster.gpus=4096 --set cluster.nic_rate=";
  for (const auto& [rate, leaf_down, tiers] :
       {std::tuple{"100G", 40, 3}, {"200G", 20, 3}, {"400G", 32, 3}, {"800G", 72, 2}, {"1.6T", 36, 3}}) {
    const nlohmann::json fabric = fabric_of(infiniband + rate);
    EXPECT_EQ(fabric["by_tier"][0]["ports_down"], leaf_down) << rate;
    EXPECT_EQ(fabric["tiers"], tiers) << rate;
  }
  EXPECT_EQ(fabric_of(infiniband + "400G --set fabric.switch_capacity=51.2T")["switches"], 96);
  EXPECT_TRUE(contains(weft(infiniband + "400G --set fabric.tiers=2").out, "a later generation's"));
}

TEST_F(Plan, ADesignsRailsGiveWayToTheTiersThatTheClusterNeeds) {
  // Two tiers of 64 ports hold 64 leaves: six rails would need 66, and so would three.
  const std::string cluster = "plan --design gse --set cluster.gpus=2046 --set cluster.gpus_per_server=6";
  EXPECT_EQ(fabric_of(cluster)["tiers"], 2);
  EXPECT_TRUE(contains(weft(cluster + " --set fabric.tiers=2").out, "The fabric has 2 rails"));
  EXPECT_EQ(fabric_of(cluster + " --set fabric.rails=per-gpu")["tiers"], 3);
  EXPECT_FALSE(contains(weft("plan --design gse --set cluster.gpus=2046").out, "rail"));
}

TEST_F(Plan, SaysWhatToChangeWhenAClusterDoesNotFit) {
  const Outcome outcome = weft("plan --design roce --set cluster.gpus=131072 --set fabric.tiers=3");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "can hold 65536; add tiers or planes"));
}

TEST_F(Plan, CountsWhatRunBuildsForEveryDesign) {
  folder.write("s.toml",
               "[cluster]\ngpus = 44\ngpus_per_server = 4\n[fabric]\nleaf_down = 6\n"
               "[[job]]\nflows = [{ src = 0, dst = 43, size = 1 }]\n");
  for (const formats::BuiltInDesign& design : formats::built_in_designs()) {
    const std::string scenario = "s.toml --design " + std::string(design.name);
    const nlohmann::json planned = fabric_of("plan " + scenario);
    const nlohmann::json built = fabric_of("run --out out " + scenario);
    for (const auto& item : built.items()) EXPECT_EQ(planned[item.key()], item.value()) << design.name;
    int switches = 0;
    for (const nlohmann::json& tier : planned["by_tier"]) switches += tier["switches"].get<int>();
    EXPECT_EQ(switches, built["switches"]) << design.name;
    // links.csv has a row for each end of a link.
    const auto ends = std::ranges::count(folder.read("out/links.csv"), '\n') - 1;
    EXPECT_EQ(ends, 2 * planned["links"].get<int>()) << design.name;
    EXPECT_TRUE(planned["planes"] != 1 || planned["transceivers"] == ends - 88) << design.name;
  }
}

TEST_F(Plan, DesignsDifferInPriceAsTheirProductsDoAndEachMayHaveItsOwn) {
  const std::string cluster = " --set cluster.gpus=4096 --set cluster.gpu=h100 --set fabric.rails=1";
  std::set<double> costs;
  for (const char* design : {"roce", "mrc", "infiniband", "ddc", "gse", "gse-e2e"})
    costs.insert(fabric_of("plan --design " + (design + cluster))["cost_usd"].get<double>());
  EXPECT_EQ(costs.size(), 6U);

  folder.write("p.toml", "[designs.infiniband.switch]\ncost_usd = 32871\n");
  const auto rise = [&](const std::string& design) {
    return fabric_of("plan --prices p.toml --design " + design + cluster)["cost_usd"].get<double>() -
           fabric_of("plan --design " + design + cluster)["cost_usd"].get<double>();
  };
  EXPECT_EQ(rise("infiniband"), 320) << "a dollar for each of its switches";
  folder.write("s.toml", "designs.mine.base = \"infiniband\"\n");
  EXPECT_EQ(rise("mine s.toml"), 320);
  EXPECT_EQ(rise("roce"), 0);
  EXPECT_TRUE(contains(weft("check p.toml").out, "a table of prices"));
  folder.write("p.toml", "[designs.infinibnd.switch]\ncost_usd = 1\n");
  EXPECT_TRUE(contains(weft("plan --prices p.toml" + cluster).err, "p.toml:1"));
}

TEST_F(Plan, ARealClusterBuysWholeSwitchesAndCopperWhereItReaches) {
  const auto counts = [&](const std::string& options) {
    std::map<std::string, double> by_part;
    const nlohmann::json plan =
        nlohmann::json::parse(weft("plan --json - --set cluster.gpu=h100 " + options).out);
    for (const nlohmann::json& item : plan["bill"]) by_part[item["part"]] += item["count"].get<double>();
    return by_part;
  };
  using Counts = std::map<std::string, double>;
  EXPECT_EQ(counts("--design roce --set cluster.gpus=8"), (Counts{{"copper", 8}, {"leaf", 1}, {"nic", 8}}));
  // The leaves of 8 rails stand in the middle of 16 racks of 32 GPUs. Active copper reaches 3 racks to either
  // side.
  EXPECT_EQ(counts("--design hpn --set cluster.gpus=512"), (Counts{{"copper", 32},
                                                                   {"active_copper", 6 * 32},
                                                                   {"transceiver", 2 * (9 * 32 + 512)},
                                                                   {"leaf", 8},
                                                                   {"switch", 4},
                                                                   {"nic", 512}}));
  EXPECT_FALSE(counts("--design mrc --set cluster.gpus=8").contains("copper"));
}

TEST_F(Plan, TakesTheUsersPricesAndMarksItsOwnAsEstimates) {
  // Two leaves and two spines, with 12 ports of 400G in use, and eight links.
  const std::string plan =
      "plan --design roce --set cluster.gpus=4 --set cluster.nic_rate=400G "
      "--set fabric.leaf_down=2 --set fabric.switch_capacity=3.2T";
  folder.write("p.toml",
               "switch = { capacity = \"3.2T\", cost_usd = 8000, power_w = 80 }\n"
               "transceiver = { rate = \"400G\", cost_usd = 100, power_w = 5 }\ncable.cost_usd = 1\n"
               "nic = { cost_usd = 500, power_w = 10 }\ncopper.reach_m = 0\nactive_copper.reach_m = 0\n");
  const nlohmann::json fabric = fabric_of(plan + " --prices p.toml");
  EXPECT_EQ(fabric["cost_usd"], 12 * 1000 + 16 * 100 + 8 + 4 * 500);
  EXPECT_EQ(fabric["power_kw"], 0.24);
  EXPECT_EQ(fabric["with_idle_ports"]["cost_usd"], 4 * 8000 + 16 * 100 + 8 + 4 * 500);
  EXPECT_FALSE(contains(weft(plan + " --prices p.toml").out, "ESTIMATED"));
  EXPECT_TRUE(contains(weft(plan).out, "ESTIMATED"));

  folder.write("p.toml", "[switch]\ncost = 5\n");
  const Outcome misspelt = weft(plan + " --prices p.toml");
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_TRUE(contains(misspelt.err, "p.toml:2"));
}

}  // namespace
}  // namespace weft::test
