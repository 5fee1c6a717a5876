// Ultra Ethernet, HPCC and the other controllers, and link-level retry, in whole runs.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/cli/program.h"

namespace weft::test {
namespace {

class TransportsSlow : public Program {
 protected:
  nlohmann::json run(const std::string& scenario, const std::string& options) const {
    folder.write("s.toml", scenario);
    const Outcome outcome = weft("run s.toml --threads 1 --json - " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }
  static double times_its_bound(const nlohmann::json& result) {
    return result["time_us"].get<double>() / result["jobs"][0]["ideal_us"].get<double>();
  }
  static double median_latency(const nlohmann::json& result) {
    return result["jobs"][0]["packet_latency_us"]["p50"];
  }

  const std::string one_flow =
      "cluster.gpus=32\nfabric.leaf_down=16\nfabric.planes=1\n"
      "[[job]]\nflows=[{src=0,dst=16,size=\"64MiB\"}]\n";
  const std::string incast =
      "cluster.gpus=17\ncluster.nic_rate=\"100Gbps\"\n"
      "[[job]]\npattern=\"incast\"\nsize=\"8MiB\"\n";
};

TEST_F(TransportsSlow, APacketsLatencyIsItsTimeOnFourLinksAndUetAdds106Bytes) {
  const nlohmann::json result = run(one_flow, "--design uet --set fabric.switch_delay=0ns");
  const double frame_us = (4096 + 106 + 20) * 8 / 800e3;
  EXPECT_NEAR(median_latency(result), 4 * (1 + frame_us), 0.02);
  EXPECT_NEAR(result["time_us"], 16384 * frame_us + 8.2, 0.5);
}

TEST_F(TransportsSlow, ReceiverCreditsEndAnIncastsTrimsAfterTheFirstWindow) {
  const nlohmann::json result = run(incast, "--design uet --set transport.congestion_control=rccc");
  EXPECT_LT(times_its_bound(result), 1.05);
  const nlohmann::json longer =
      run(incast, "--design uet --set transport.congestion_control=rccc --set job.0.size=32MiB");
  EXPECT_GT(result["counters"]["trims"], 0);
  EXPECT_EQ(longer["counters"]["trims"], result["counters"]["trims"]);
}

TEST_F(TransportsSlow, RepsMovesTrafficOffASlowUplink) {
  const std::string scenario =
      "cluster.gpus=8\ncluster.nic_rate=\"400Gbps\"\nfabric.leaf_down=4\nfabric.spines=4\n"
      "[[fault]]\nkind=\"slow\"\nrate=\"200Gbps\"\nuplink_of=0\n[[job]]\nflows=[{src=0,dst=4,size=\"32MiB\"},"
      "{src=1,dst=5,size=\"32MiB\"},{src=2,dst=6,size=\"32MiB\"},{src=3,dst=7,size=\"32MiB\"}]\n";
  // With the right share on each uplink it takes 8/7 of the time, and with a quarter on each twice the time.
  EXPECT_LT(times_its_bound(run(scenario, "--design uet")), 8.0 / 7 * 1.1);
  EXPECT_GT(times_its_bound(run(scenario, "--design uet --set transport.path_selection=oblivious")), 1.8);
}

TEST_F(TransportsSlow, EachControllerHoldsAnIncastsQueueWhereItsLawSays) {
  const auto queue_us = [&](std::string_view options, double most_slowdown) {
    const nlohmann::json result = run(incast, std::string(options) + " --set fabric.switch_delay=0ns");
    EXPECT_LT(times_its_bound(result), most_slowdown) << options;
    return median_latency(result) - 2 * (1 + 0.335);
  };
  // Of the 95% that HPCC aims for, a packet in the queue half of the time counts as 4%. Headers take 3%.
  EXPECT_LT(queue_us("--design hpcc", 1.16), 0.7) << "less than two packets";
  EXPECT_NEAR(queue_us("--design roce --set transport.congestion_control=dctcp", 1.04), 24, 5);
  // Its target is 26 us and more for a small window, with 5 us of empty round trip.
  EXPECT_NEAR(queue_us("--design roce --set transport.congestion_control=swift", 1.04), 28, 8);
}

TEST_F(TransportsSlow, AControllerThatLivesOnMarksGetsThemInADesignWithout) {
  EXPECT_GT(run(incast, "--design hpcc --set transport.congestion_control=dctcp")["counters"]["ecn_marks"],
            0);
}

TEST_F(TransportsSlow, AFlowThatAHigherPriorityHasStarvedGoesOnAfterIt) {
  const std::string starved =
      "cluster={gpus=3,nic_rate=\"100Gbps\"}\nclasses.high.priority=1\n"
      "[[job]]\nflows=[{src=1,dst=0,size=\"10MB\"}]\n[[job]]\nclass=\"high\"\nflows=[{src=2,dst=0,size="
      "\"10MB\"}]\n";
  for (const std::string design : {"uet", "mrc", "roce"})
    EXPECT_LT(run(starved, "--set transport.congestion_control=swift --design " + design)["time_us"], 2500)
        << design;
}

TEST_F(TransportsSlow, LinkRetryHidesDamageFromEveryKindOfFabricAtTheCostOfARoundTripEach) {
  const std::string damaged = one_flow + "[[fault]]\nkind=\"corrupt\"\nprobability=\"0.2%\"\nnic_link_of=0\n";
  for (const char* design : {"uet", "roce", "hpcc", "infiniband", "ddc", "gse-e2e"}) {
    SCOPED_TRACE(design);
    const std::string options = fmt::format("--design {} --set switching.link_retry=true", design);
    const nlohmann::json result = run(damaged, options);
    const nlohmann::json& counters = result["counters"];
    EXPECT_EQ(counters["drops"], 0);
    EXPECT_NEAR(counters["link_replays"], 40, 30);
    const double added = result["time_us"].get<double>() - run(one_flow, options)["time_us"].get<double>();
    EXPECT_GT(added, 15);
    EXPECT_LT(added, 4 * counters["link_replays"].get<double>());
    EXPECT_GT(run(damaged, fmt::format("--design {}", design))["counters"]["drops"], 10);
  }
}

TEST_F(TransportsSlow, WhatCannotWorkIsRefusedWithItsCause) {
  folder.write("s.toml", one_flow);
  for (const auto& [options, cause] :
       {std::pair{"--design roce --set transport.congestion_control=rccc", "grants no credits"},
        {"--design mrc --set transport.congestion_control=hpcc", "telemetry"},
        {"--design uet --pcap capture", "Ultra Ethernet"},
        {"--set job.0.class=storage", "storage"},
        {"--set job.0.flows.0.dst=s0", "storage"}}) {
    const Outcome outcome = weft(std::string("run s.toml ") + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_TRUE(contains(outcome.err, cause));
  }
}

}  // namespace
}  // namespace weft::test
