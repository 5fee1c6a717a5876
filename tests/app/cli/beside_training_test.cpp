// Checkpoints and KV caches, against their closed forms.
#include <nlohmann/json.hpp>

#include "app/cli/program.h"

namespace weft::test {
namespace {

class BesideTrainingSlow : public Program {
 protected:
  nlohmann::json jobs(const std::string& scenario, const std::string& options) const {
    folder.write("s.toml", "design=\"ddc\"\n" + scenario);
    const Outcome outcome = weft("run s.toml --json - " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out)["jobs"];
  }

  // The job is within one server, so only its checkpoints use the fabric.
  const std::string training =
      "cluster={gpus=4,gpus_per_server=4,nic_rate=\"100Gbps\",storage_nodes=2}\n"
      "[[job]]\nmodel={layers=2,hidden=512,vocabulary=1024}\ngpu_tflops=50\niterations=5\n";
  const std::string inference =
      "cluster={gpus=16,nic_rate=\"400Gbps\"}\n[[job]]\npattern=\"kv-cache\"\nserves=\"llama3-8b\"\n"
      "prompt_tokens=16\ntp=2\nrequests_per_second=10000\nduration=\"30ms\"\n";
};

// Two storage nodes take 100 Gb/s each, less 2% of headers.
constexpr double kMicrosecondsForMegabyte = 40 * 1.02;

TEST_F(BesideTrainingSlow, ACheckpointCostsItsTimeIfItBlocksAndElseOnlyWhatOutlastsItsSteps) {
  for (const std::string fidelity : {"--set fidelity=packet", "--set fidelity=flow",
                                     "--set fidelity=sampled --set sampling.whole_if_cheaper=false"}) {
    SCOPED_TRACE(fidelity);
    const auto time_with = [&](const std::string& checkpoint) {
      return jobs(training + checkpoint, fidelity)[0]["time_us"].get<double>();
    };
    const double plain = time_with("");
    // Before steps 1, 3 and 5.
    EXPECT_NEAR(time_with("checkpoint={every=2,size=\"20MB\"}") - plain, 60 * kMicrosecondsForMegabyte, 100);
    ASSERT_GT(plain / 5, 20 * kMicrosecondsForMegabyte);
    EXPECT_NEAR(time_with("checkpoint={every=2,size=\"20MB\",blocking=false}"), plain, plain * 0.001);
    ASSERT_LT(plain * 2 / 5, 400 * kMicrosecondsForMegabyte);
    EXPECT_NEAR(time_with("checkpoint={every=2,size=\"400MB\",blocking=false}") / kMicrosecondsForMegabyte,
                1200, 24);
  }
}

TEST_F(BesideTrainingSlow, AJobsOwnCheckpointsAreNoSlowdown) {
  for (const std::string fidelity : {"packet", "flow"})
    EXPECT_EQ(jobs(training + "checkpoint.every=2",
                   "--set slowdown=true --set fidelity=" + fidelity)[0]["slowdown"],
              1);
}

TEST_F(BesideTrainingSlow, ACheckpointHas14BytesForEachParameter) {
  const nlohmann::json result = jobs(training + "name=\"gpt\"\ncheckpoint.every=5", "");
  EXPECT_EQ(result[1]["name"], "gpt-checkpoints");
  EXPECT_NEAR(result[1]["bytes"], 14 * result[0]["training"]["parameters"].get<double>(), 4);
}

TEST_F(BesideTrainingSlow, ARequestMovesItsPromptsKeysAndValuesAndLoadLengthensTheTail) {
  const nlohmann::json job = jobs(inference, "")[0];
  const double requests = job["flows"].get<double>() / 2;
  EXPECT_NEAR(requests, 300, 50);
  // 32 layers, with 8 heads of 128 for the keys and for the values, in two bytes each.
  constexpr double kCache = 16 * 32 * 2 * 8 * 128 * 2;
  EXPECT_EQ(job["bytes"], requests * kCache);
  const double on_the_wire = kCache / 2 * 8 / 400e3;
  EXPECT_NEAR(job["request_latency_us"]["p50"], on_the_wire + 5, 5);
  const nlohmann::json busy =
      jobs(inference, "--set job.0.requests_per_second=150000 --set job.0.duration=2ms");
  EXPECT_GT(busy[0]["request_latency_us"]["p99"], 4 * on_the_wire);
}

TEST_F(BesideTrainingSlow, FlowsThatMeetNobodyHaveASlowdownOfOneAtEverySize) {
  const nlohmann::json groups =
      jobs(inference,
           "--design uet --set job.0.prompt_tokens=1,64 --set job.0.requests_per_second=500 "
           "--set job.0.duration=200ms")[0]["slowdown_by_size"];
  ASSERT_EQ(groups.size(), 2U);
  for (const nlohmann::json& group : groups) EXPECT_NEAR(group["p50"], 1.03, 0.03) << group;
}

}  // namespace
}  // namespace weft::test
