// The examples of DDC and GSE, run from their files.
#include <nlohmann/json.hpp>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

class ScheduledExampleSlow : public Program {
 protected:
  nlohmann::json run_example(const std::string& name, const std::string& options) const {
    const Outcome outcome =
        weft("run '" + source_path("examples/" + name + ".toml") + "' --threads 1 --json - " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    nlohmann::json result = nlohmann::json::parse(outcome.out);
    EXPECT_GT(result["counters"]["fabric_bytes"], 0);
    EXPECT_EQ(result["counters"]["drops"], 0);
    EXPECT_EQ(result["counters"]["out_of_order"], 0);
    for (const char* key : {"peak_queued_bytes", "peak_live_queues", "peak_reorder_bytes"}) {
      EXPECT_GT(result["scheduling"][key], 0) << key;
    }
    return result;
  }
};

TEST_F(ScheduledExampleSlow, RuijiesOneStageHas96NcpsAnd40Ncfs) {
  const nlohmann::json fabric = run_example("ddc-3456", "--set job.0.size=128KiB")["fabric"];
  EXPECT_EQ(fabric["gpus"], 96 * 36);
  EXPECT_EQ(fabric["switches"], 96 + 40);
  EXPECT_EQ(fabric["links"], 96 * (36 + 40));
}

TEST_F(ScheduledExampleSlow, RuijiesTwoStagesHaveSixPodsUnder120Ncfs) {
  const nlohmann::json fabric = run_example("ddc-10368", "--set job.0.size=64KiB")["fabric"];
  EXPECT_EQ(fabric["gpus"], 6 * 48 * 36);
  EXPECT_EQ(fabric["switches"], 6 * (48 + 40) + 120);
  EXPECT_EQ(fabric["links"], 6 * (48 * (36 + 40) + 40 * 3 * 16));
}

TEST_F(ScheduledExampleSlow, TheBystanderOfAnIncastKeepsItsRateInEachDesign) {
  for (const std::string design : {"ddc", "gse", "gse-e2e"}) {
    EXPECT_GT(run_example("gse-incast", "--design " + design)["jobs"][1]["goodput_gbps"], 0.95 * 800)
        << design;
  }
}

}  // namespace
}  // namespace weft::test
