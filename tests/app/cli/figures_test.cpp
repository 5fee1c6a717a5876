// Figures and verdicts on scenarios whose right answer is plain.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/cli/program.h"
#include "core/text/text.h"

namespace weft::test {
namespace {

class Figures : public Program {
 protected:
  nlohmann::json answer(const std::string& scenario, const std::string& command = "run") const {
    folder.write("s.toml", scenario);
    const Outcome outcome = weft(command + " s.toml --json -");
    EXPECT_FALSE(outcome.out.empty()) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  // The cell in the first row of a CSV file.
  double first_in_column(const std::string& file, std::string_view heading) const {
    const std::string text = folder.read(file);
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::vector<std::string_view> headings = split(lines.at(0), ',');
    const auto column = static_cast<std::size_t>(std::ranges::find(headings, heading) - headings.begin());
    return std::stod(std::string(split(lines.at(1), ',').at(column)));
  }

  static std::string lone_flow(std::string_view design, std::string_view rate, std::string_view fault = "") {
    return fmt::format(
        "design = '{}'\ncluster.gpus = 4\ncluster.nic_rate = '{}'\n"
        "[[job]]\nflows = [{{ src = 0, dst = 2, size = '4MB' }}]\n{}{}",
        design, rate, fault.empty() ? "" : "[[fault]]\nnic_link_of = 0\n", fault);
  }
};

using FiguresSlow = Figures;

TEST_F(Figures, ASlowedLinkIsBusyAtItsLowerRateAndHasLostOnlyTheDifference) {
  for (const std::string when : {"", "at = '100us'", "at = '50us'\nuntil = '250us'"}) {
    const nlohmann::json result =
        answer(lone_flow("infiniband", "100G", "kind = 'slow'\nrate = '25G'\n" + when));
    EXPECT_EQ(result["link_summary"]["busiest"]["from"], "h0") << when;
    EXPECT_GT(result["link_summary"]["busiest"]["load"], 0.98) << when;
    EXPECT_LT(result["link_summary"]["busiest"]["load"], 1) << when;
    EXPECT_EQ(result["faults"][0]["nic_capacity_share"], 0.75);
    EXPECT_EQ(result["faults"][0]["capacity_share"], 0.75 / 4);
  }
}

TEST_F(Figures, AWatchOfASlowedLinkShowsItFull) {
  answer(lone_flow("infiniband", "100G", "kind = 'slow'\nrate = '25G'"), "run --out out --watch h0,p0.t0.0");
  EXPECT_NEAR(first_in_column("out/watch.csv", "load"), 1, 0.02);
}

TEST_F(Figures, WhatFollowsTheLastJobIsInNoFigureOfALink) {
  // The short timer fills the fabric with duplicates, which are still on their way when the job ends.
  const nlohmann::json result = answer(
      "design = 'roce'\ncluster = { gpus = 64, nic_rate = '10G' }\ntransport.timeout = '100us'\n"
      "fabric = { leaf_down = 16, switch_buffer = '2MB' }\n[[job]]\npattern = 'incast'\nsize = '16kB'",
      "run --out out");
  ASSERT_GT(result["counters"]["duplicates"], 100);
  EXPECT_LT(result["link_summary"]["most_paused"]["paused_us"], result["time_us"]);
  EXPECT_LT(result["link_summary"]["busiest"]["load"], 1.001);
  const std::string links = folder.read("out/links.csv");
  const std::size_t row = links.find("p0.t0.0,h0,");
  const double wire_bytes = std::stod(std::string(split(std::string_view(links).substr(row), ',').at(4)));
  EXPECT_LT(wire_bytes * 8 / 10e3, result["time_us"].get<double>() * 1.03);
}

TEST_F(Figures, LostCreditsAreNoDropsAndAPauseEndsWithTheRun) {
  for (const std::string kind : {"kind = 'blackhole'", "kind = 'corrupt'\nprobability = 1"}) {
    const nlohmann::json result =
        answer("time_limit = '50ms'\n" + lone_flow("infiniband", "100G", "at = '5us'\n" + kind));
    const nlohmann::json& counters = result["counters"];
    const int made = counters["data_packets"].get<int>() + counters["retransmits"].get<int>() +
                     counters["control_packets"].get<int>();
    EXPECT_GT(counters["drops"], 0);
    EXPECT_LE(counters["drops"], made);
    EXPECT_LE(result["faults"][0]["packets_lost"], made);
    EXPECT_LE(result["link_summary"]["most_paused"]["paused_us"], result["time_us"]);
  }
}

TEST_F(Figures, CreditsKeepEvenTheSlowestLinkFull) {
  for (const char* rate : {"100M", "1G", "2.5G", "10G"}) {
    const nlohmann::json result = answer(lone_flow("infiniband", rate));
    EXPECT_GT(result["link_summary"]["busiest"]["load"], 0.99) << rate;
    EXPECT_EQ(result["counters"]["drops"], 0) << rate;
  }
}

TEST_F(Figures, CreditsKeepALongLinkFull) {
  for (const auto& [rate, delay] : {std::pair{"25G", "5us"}, {"400G", "10us"}, {"1.6T", "1ms"}}) {
    const nlohmann::json result =
        answer(fmt::format("fabric.link_delay = '{}'\n{}", delay, lone_flow("infiniband", rate)),
               "run --set job.0.flows.0.size=32MB");
    EXPECT_EQ(result["link_summary"]["most_paused"], nullptr) << rate;
  }
}

TEST_F(FiguresSlow, CablingDoesNotDecideBetweenTransports) {
  const nlohmann::json result = answer(
      "cluster = { gpus = 16, gpus_per_server = 4, nic_rate = '400G' }\n"
      "fabric = { leaf_down = 4, oversubscription = 4 }\n"
      "[[job]]\nflows = [{ src = 0, dst = 4, size = '16MB' }, { src = 1, dst = 5, size = '16MB' },\n"
      "{ src = 2, dst = 6, size = '16MB' }, { src = 3, dst = 7, size = '16MB' }]",
      "compare --designs hpn,mrc,infiniband,ddc,gse,gse-e2e");
  ASSERT_EQ(result["runs"].size(), 6U);
  for (const nlohmann::json& run : result["runs"]) {
    EXPECT_EQ(run["settings"]["fabric"]["rails"], 4) << run["design"];
    EXPECT_LT(run["time_us"], 320 * 1.1) << run["design"];
  }
}

TEST_F(Figures, TheRankedColumnHoldsTheFigureOfTheRankedJob) {
  const nlohmann::json result =
      answer(lone_flow("mrc", "100G") + "[[job]]\nflows = [{ src = 1, dst = 3, size = 1 }]",
             "compare --designs mrc --rank-by job.1.p99 --out out");
  const double own = result["runs"][0]["jobs"][1]["fct_us"]["p99"];
  EXPECT_NEAR(first_in_column("out/compare.csv", "fct_p99_us"), own, 1e-6);
  EXPECT_EQ(result["ranking"][0]["fct_p99_us"], own);
}

constexpr const char* kSmallModel =
    "fidelity = 'sampled'\ncluster = { gpus = 4, gpus_per_server = 4, scale_up_rate = '100G', nic_rate = "
    "'100G' }\n"
    "[[job]]\nmodel = { layers = 2, hidden = 128, vocabulary = 1, sequence = 128 }\ntp = 4\ngpu_tflops = "
    "0.5\n";

TEST_F(Figures, AWaitForTheScaleUpNetworkIsNotBlamedOnTheFabric) {
  for (const std::string fidelity : {"packet", "sampled --set sampling.whole_if_cheaper=false", "flow"}) {
    const std::string run = "run --set fidelity=" + fidelity;
    const nlohmann::json inside = answer(kSmallModel, run + " --set cluster.gpus=8")["bottleneck"];
    EXPECT_EQ(inside["cause"], "scale-up");
    EXPECT_TRUE(contains(inside["sentence"].get<std::string>(), "waits for the scale-up network"));
    const nlohmann::json across = answer(kSmallModel, run + " --set cluster.gpus_per_server=1")["bottleneck"];
    EXPECT_EQ(across["cause"], "exposed-traffic");
    EXPECT_FALSE(contains(across["sentence"].get<std::string>(), "scale-up"));
  }
}

TEST_F(FiguresSlow, HighAvailabilitiesAreToldApartByWhatTheyLose) {
  const nlohmann::json result = answer(
      std::string(kSmallModel) + "[operations]\nduration = '30d'\nlink_failures_per_year = 1\n",
      "compare --set cluster.gpus=8 --designs infiniband --vary operations.restart_time=1s,600s,610s "
      "--set operations.checkpoint_every=10s --set operations.checkpoint_time=0s --rank-by availability");
  const nlohmann::json& rows = result["ranking"];
  ASSERT_GT(rows[1]["availability"], 0.998);
  EXPECT_EQ(rows[1]["rank"], 2);
  EXPECT_EQ(rows[2]["rank"], 2) << "the histories drawn cannot tell them apart";
  EXPECT_TRUE(contains(result["verdict"][1].get<std::string>(), "losing"));
}

}  // namespace
}  // namespace weft::test
