// All-reduce in InfiniBand's switches.
#include "app/formats/scenario/scenario_reader.h"
#include "sim/study/answer.h"
#include "support/scenarios.h"
#include "support/text_checks.h"

namespace weft::test {
namespace {

class Sharp : public testing::Test {
 protected:
  // 16 servers of one GPU, four on a leaf.
  formats::LoadedScenario load(std::vector<std::string> more) {
    more.insert(more.begin(), {"design=infiniband", "cluster.gpus=16", "cluster.nic_rate=100G",
                               "fabric.leaf_down=4", "library.sharp=true", "job.0.collective=all-reduce",
                               "job.0.size=8MiB", "job.0.algorithm=collnet"});
    return {{}, {.assignments = more}, warnings};
  }
  sim::Result run(std::vector<std::string> more) { return finish(load(std::move(more)).scenario()); }

  formats::Warnings warnings;
};

using SharpSlow = Sharp;

TEST_F(Sharp, EachNicAndEachLeafSendsTheBufferOnceWhereARingSendsItTwice) {
  const sim::Result sharp = run({});
  EXPECT_EQ(sharp.jobs[0].bytes, Bytes::mib(8) * 16);
  EXPECT_EQ(sharp.counters.fabric_bytes, (Bytes::mib(8) * 4).count());
  EXPECT_EQ(sharp.counters.retransmits, 0);
  EXPECT_NEAR(ratio(sharp.time, Rate::gbps(100).time_for(Bytes::mib(8))), 1.07, 0.07);
  EXPECT_GT(run({"job.0.algorithm=ring"}).time, sharp.time.scaled(1.7));
}

TEST_F(Sharp, NoSumComesBackBeforeTheSlowestMemberHasSent) {
  const sim::Result result = run({"job.0.size=64KiB", "fault.0={kind='slow',nic_link_of=5,rate='1G'}"});
  for (const sim::FlowResult& flow : result.flows)
    EXPECT_GT(flow.received.value(), Rate::gbps(1).time_for(flow.size));
}

TEST_F(Sharp, LittleMemoryLimitsATreeToThatMuchInEachRoundTrip) {
  const sim::Result result = run({"library.sharp_memory=64KiB", "fabric.link_delay=10us"});
  EXPECT_GT(result.time, Time::us(40) * (Bytes::mib(8) / Bytes::kib(64)));
}

TEST_F(Sharp, AGroupThatFindsNoTreeLeftGoesWithoutAndANoteSaysSo) {
  const sim::Result result =
      run({"library.sharp_trees=1", "job.0.size=64KiB", "job.0.on=[0,4]",
           "job.1={collective='all-reduce',size='64KiB',algorithm='collnet',on=[1,5]}"});
  EXPECT_EQ(result.jobs[0].collective.value().choice.value().algorithm, workload::Algorithm::kCollnet);
  EXPECT_NE(result.jobs[1].collective.value().choice.value().algorithm, workload::Algorithm::kCollnet);
  EXPECT_TRUE(contains(result.notes.at(0), "no SHARP trees left for 1 of its groups"));
}

TEST_F(Sharp, TreesAvoidALinkThatIsDeadFromTheStartAndWaitForOneThatDiesLater) {
  const std::string fault = "fault.0={kind='down',link=['p0.t0.0','p0.t1.0'],until='5ms'}";
  EXPECT_NEAR(ratio(run({fault}).time, run({}).time), 1, 0.001);
  const sim::Result late = run({fault, "fault.0.at=100us"});
  EXPECT_GT(late.counters.fault_drops, 0);
  EXPECT_GT(late.time, Time::ms(5));
  const sim::Result never = simulate(load({fault, "fault.0.at=100us", "fault.0.until="}).scenario());
  EXPECT_NE(never.status, sim::Status::kFinished);
  EXPECT_TRUE(contains(never.bottleneck.sentence, "SHARP's trees do not route round a fault, and fault 0"));
}

TEST_F(Sharp, OtherDesignsGoWithoutAndCollnetNeedsIt) {
  const sim::Result result = run({"design=roce"});
  EXPECT_NE(result.jobs[0].collective.value().choice.value().algorithm, workload::Algorithm::kCollnet);
  EXPECT_TRUE(contains(refusal([&] { load({"library.sharp=false"}).prepare(); }), "on InfiniBand"));
}

TEST_F(SharpSlow, ItRunsAlikeOnEverySchedulerThroughLossOnAnyShape) {
  for (const char* shape :
       {"fabric.tiers=3", "fabric.planes=2", "cluster.gpus_per_server=2", "cluster.gpus_per_server=4"}) {
    SCOPED_TRACE(shape);
    const sim::Result result =
        expect_same_on_every_scheduler(load({shape, "job.0.size=1MiB", "job.0.iterations=2",
                                             "fault.0={kind='loss',links='all',probability=0.01}"})
                                           .scenario());
    EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
    EXPECT_GT(result.counters.retransmits, 0);
  }
}

TEST_F(SharpSlow, ASampledRunAgreesWithItsPackets) {
  const sim::Setup setup = load({"fidelity=sampled", "job.0.size=64MiB"}).prepare();
  EXPECT_NEAR(ratio(study::answer(setup, {.threads = 1}).result.time, run({"job.0.size=64MiB"}).time), 1,
              0.05);
}

TEST_F(SharpSlow, ASampledRunWaitsForTheRepairOfATreesLink) {
  const auto sampled = [&](const std::string& at, const std::string& until) {
    const sim::Setup setup =
        load({"fidelity=sampled", "sampling.whole_if_cheaper=false", "job.0.iterations=50",
              "fault.0={kind='down',link=['p0.t0.0','p0.t1.0'],until='1s'}", "fault.0.at=" + at,
              "fault.0.until=" + until})
            .prepare();
    return study::answer(setup, {.threads = 1}).result;
  };
  EXPECT_LT(sampled("0us", "300ms").time, Time::ms(100));
  const sim::Result repaired = sampled("1ms", "300ms");
  EXPECT_EQ(repaired.status, sim::Status::kFinished);
  EXPECT_GT(repaired.time, Time::ms(300));
  // Without a repair it gives up after 30 s, and restarts.
  EXPECT_GT(sampled("1ms", "").time, Time::seconds(630));
}

}  // namespace
}  // namespace weft::test
