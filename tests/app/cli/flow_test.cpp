// Flow fidelity on every kind of job and fault, against closed forms and runs of every packet.
#include "app/formats/scenario/scenario_reader.h"
#include "sim/study/answer.h"
#include "support/scenarios.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::test {
namespace {

using Settings = std::vector<std::string>;

// 16 NICs of 100 Gb/s, four on a leaf.
sim::Setup prepared(const std::string& design, const std::string& fidelity, Settings more) {
  more.insert(more.begin(), {"design=" + design, "fidelity=" + fidelity, "cluster.gpus=16",
                             "cluster.nic_rate=100G", "fabric.leaf_down=4"});
  formats::Warnings warnings;
  return formats::LoadedScenario({}, {.assignments = more}, warnings).prepare();
}

study::Answer run(const std::string& design, const std::string& fidelity, const Settings& more) {
  return study::answer(prepared(design, fidelity, more), {.threads = 1, .list_links = true});
}

// Returns the run at flow fidelity.
study::Answer expect_like_packets(const std::string& design, const Settings& settings, double tolerance) {
  const sim::Result packets = run(design, "packet", settings).result;
  study::Answer flow = run(design, "flow", settings);
  EXPECT_EQ(flow.result.counters.data_packets, 0);
  for (std::size_t job = 0; job < packets.jobs.size(); ++job) {
    const double error = ratio(flow.result.jobs[job].time.value(), packets.jobs[job].time.value()) - 1;
    EXPECT_NEAR(error, 0, tolerance) << design << ", job " << job;
    EXPECT_NEAR(error, 0, flow.sampling.value().jobs[job].error.value()) << design << ", job " << job;
  }
  return flow;
}

bool has_note(const study::Answer& answer, const std::string& words) {
  return std::ranges::any_of(answer.result.notes,
                             [&](const std::string& note) { return bool{contains(note, words)}; });
}

TEST(FlowJobs, AShortFlowHasHalfTheLinkAndTheLongOneThenHasAll) {
  const sim::Result result =
      run("ddc", "flow", {"job.0.flows=[{src=4,dst=0,size='100MB'},{src=8,dst=0,size='300MB'}]"}).result;
  const Time each = Rate::gbps(100).time_for(Bytes(100'000'000));
  EXPECT_NEAR(ratio(result.flows[0].end.value(), each), 2 * 1.024, 0.01);
  EXPECT_NEAR(ratio(result.flows[1].end.value(), each), 4 * 1.024, 0.02);
  EXPECT_EQ(result.jobs[0].fct.value().max, result.time);
  EXPECT_EQ(result.bottleneck.cause, sim::Cause::kIncast);
}

TEST(FlowJobs, EachLinkCarriesWhatItsPacketsDoAndTheCollisionIsNamed) {
  const Settings permutation{"job.0={pattern='permutation',size='8MiB'}"};
  const sim::Result flow = expect_like_packets("roce-pfc", permutation, 0.03).result;
  const sim::Result packets = run("roce-pfc", "packet", permutation).result;
  ASSERT_EQ(flow.links.size(), packets.links.size());
  for (std::size_t link = 0; link < flow.links.size(); ++link)
    EXPECT_NEAR(flow.links[link].wire_bytes.real(), packets.links[link].wire_bytes.real(), 200'000) << link;
  EXPECT_EQ(flow.bottleneck.cause, sim::Cause::kCollision);
  EXPECT_EQ(packets.bottleneck.cause, sim::Cause::kCollision);
}

TEST(FlowJobs, StepsThatAreExtrapolatedLoadTheLinksToo) {
  const study::Answer flow =
      run("hpn", "flow", {"job.0={collective='all-gather',size='64MiB',iterations=5000}"});
  EXPECT_LT(flow.sampling.value().jobs[0].steps_walked, 100);
  const Bytes each_nic = flow.result.jobs[0].bytes / 16;
  EXPECT_NEAR(ratio(flow.result.link_summary.busiest.value().wire_bytes, each_nic), 1.024, 0.005);
}

TEST(FlowJobsSlow, FlowsShareAnUplinkWithACollective) {
  const Settings alone{"fabric.leaf_up=1", "job.0={collective='send-recv',size='32MiB',on=[0,4]}"};
  Settings both = alone;
  both.emplace_back("job.1.flows=[{src=1,dst=5,size='200MB'}]");
  const sim::Result shared = expect_like_packets("mrc", both, 0.15).result;
  EXPECT_GT(shared.jobs[0].time, run("mrc", "flow", alone).result.time.scaled(1.3));
}

TEST(FlowJobsSlow, PausesSpreadFromAnIncastUnlessTheFabricIsScheduled) {
  const Settings victim{
      "job.0.flows=[{src=4,dst=0,size='32MiB'},{src=8,dst=0,size='32MiB'},{src=12,dst=0,size='32MiB'}]",
      "job.1.flows=[{src=5,dst=1,size='8MiB'}]"};
  const study::Answer paused = expect_like_packets("infiniband", victim, 0.5);
  EXPECT_GT(paused.result.jobs[1].time,
            expect_like_packets("ddc", victim, 0.05).result.jobs[1].time.value() * 2);
  EXPECT_TRUE(has_note(paused, "Only packets can answer for job \"flows-1\""));
}

TEST(FlowJobs, IterationsOfABroadcastOverlap) {
  expect_like_packets("hpn", {"job.0={collective='broadcast',size='16MiB',iterations=4}"}, 0.1);
}

TEST(FlowJobs, EagerSendsAndReceivesFromAnybodyAreMatchedAsWithPackets) {
  const ScratchFolder folder;
  const std::string file = folder.write("a.goal", R"(num_ranks 3
rank 0 {
  first: recv 4000000b from -1 tag 1
  second: recv 4000000b from -1 tag 1
  second requires first
  work: calc 50000
  work requires second
  own: send 8b to 0 tag 2
  own requires work
  recv 8b from 0 tag 2
}
rank 1 {
  send 60000b to 0 tag 1
}
rank 2 {
  late: calc 100000
  big: send 4000000b to 0 tag 1
  big requires late
}
)");
  expect_like_packets("hpn", {"job.0.file=" + file}, 0.05);
}

TEST(FlowJobs, MessagesInsideADomainShareTheirSendersLink) {
  const ScratchFolder folder;
  std::string goal =
      "num_ranks 4\nrank 0 {\nsend 40000000b to 1\nsend 40000000b to 2\nsend 40000000b to 3\n}\n";
  for (const char rank : {'1', '2', '3'})
    goal += std::string("rank ") + rank +
            " {\nget: recv 40000000b from 0\nwork: calc 200000\nwork requires get\n}\n";
  expect_like_packets("hpn", {"cluster.gpus_per_server=4", "job.0.file=" + folder.write("a.goal", goal)},
                      0.05);
}

TEST(FlowJobsSlow, ThousandsOfFlowsOnOneUplinkKeepItFullAndNoFuller) {
  const ScratchFolder folder;
  std::string matrix = "Nodes 16\nConnections 4000\n";
  for (int flow = 0; flow < 4000; ++flow) {
    matrix += std::to_string(flow % 4) + "->" + std::to_string(4 + flow % 12) + " start " +
              std::to_string(flow * 0.1) + " size " + std::to_string(50'000 + flow * 37 % 100'000) + "\n";
  }
  const sim::Result result =
      run("roce-pfc", "flow", {"fabric.leaf_up=1", "job.0.file=" + folder.write("a.cm", matrix)}).result;
  const sim::LinkResult& busiest = result.link_summary.busiest.value();
  EXPECT_NEAR(ratio(result.time, busiest.rate.time_for(busiest.wire_bytes)), 1.01, 0.015);
}

TEST(FlowJobs, ASettingThatFairRatesDoNotModelIsNamed) {
  const Settings usual{"job.0={pattern='permutation',size='8MiB'}"};
  for (const char* design : {"mrc", "hpn", "infiniband", "ddc", "gse", "gse-e2e", "roce-qp"})
    EXPECT_FALSE(has_note(run(design, "flow", usual), "do not model")) << design;
  const study::Answer flowlets = run("dlb", "flow", {usual[0], "switching.dlb.unit=flowlet"});
  EXPECT_TRUE(has_note(flowlets, "Fair rates do not model switching.dlb"));
  EXPECT_GT(flowlets.sampling.value().jobs[0].error, 0.9);
}

constexpr const char* kRing = "job.0={collective='all-reduce',size='16MiB',iterations=2}";

TEST(FlowFaultsSlow, ADeadUplinkCostsWhatEachDesignsTimersAndRoutingImply) {
  const Settings dead{kRing, "fault.0={kind='down',uplink_of=3,at='1ms'}"};
  for (const char* design : {"roce", "hpn", "infiniband"})
    EXPECT_GT(expect_like_packets(design, dead, 0.1).result.faults[0].recovery, Time::ms(200));
  EXPECT_LT(expect_like_packets("mrc", dead, 0.1).result.faults[0].recovery, Time::us(300));
  EXPECT_LT(run("gse", "flow", dead).result.faults[0].recovery, Time::ms(1));
  const Settings silent{kRing, "fault.0={kind='blackhole',uplink_of=3,at='1ms'}"};
  EXPECT_GT(expect_like_packets("roce", silent, 0.1).result.faults[0].recovery, Time::ms(900));
}

TEST(FlowFaults, ADeadLinkCarriesNothingAndASlowOneIsTheBottleneck) {
  const sim::Result dead =
      run("hpn", "flow", {kRing, "fault.0={kind='down',link=['p0.t0.0','p0.t1.0']}"}).result;
  std::vector<Bytes> uplinks;
  for (const sim::LinkResult& link : dead.links) {
    if (link.from == NodeId{16} && link.to > link.from) uplinks.push_back(link.wire_bytes);
  }
  ASSERT_EQ(uplinks.size(), 4);
  EXPECT_EQ(uplinks[0], Bytes());
  EXPECT_GT(uplinks[1], Bytes::mib(10));
  const sim::Result slow =
      expect_like_packets("hpn", {kRing, "fault.0={kind='slow',nic_link_of=3,rate='25G'}"}, 0.1).result;
  EXPECT_GT(slow.link_summary.busiest.value().load, 0.9);
  EXPECT_TRUE(contains(slow.bottleneck.sentence, "A slow link"));
}

TEST(FlowFaults, LeavesThatHaveNoSpineInCommonNeverFinish) {
  const Settings cut{"fabric.leaf_up=2", "job.0={collective='send-recv',size='1MiB',on=[0,4]}",
                     "fault.0={kind='down',link=['p0.t0.0','p0.t1.0']}",
                     "fault.1={kind='down',link=['p0.t0.1','p0.t1.1']}"};
  const sim::Result result = run("mrc", "flow", cut).result;
  EXPECT_EQ(result.status, sim::Status::kStalled);
  EXPECT_TRUE(contains(result.diagnosis, "could not get through, behind fault"));
}

TEST(FlowFaults, ALinkThatFlapsForGoodDoesNotKeepAStalledRunGoing) {
  const Settings faults{kRing, "fault.0={kind='down',nic_link_of=0}",
                        "fault.1={kind='flap',uplink_of=8,every='2ms',down_for='1ms'}"};
  EXPECT_EQ(run("mrc", "flow", faults).result.status, sim::Status::kStalled);
}

TEST(FlowFaults, AConnectionThatGivesUpLongAfterTheOnsetRestartsItsJob) {
  const study::Answer late =
      run("roce", "flow", {kRing, "job.0.start=100s", "fault.0={kind='down',nic_link_of=0,at='1s'}"});
  EXPECT_EQ(late.sampling.value().jobs[0].restarts, 1);
  EXPECT_NEAR(late.result.jobs[0].time.value().in_seconds(), 30 + 600, 0.1);
  EXPECT_FALSE(late.result.faults[0].recovery);
  const Settings flows{"job.0.flows=[{src=0,dst=4,size='1MB'}]", "fault.0={kind='down',nic_link_of=0}"};
  EXPECT_EQ(run("roce", "flow", flows).result.status, sim::Status::kFailed);
}

TEST(FlowFaults, AFlowWithMoreToSendNeedsNoTimerAndOneBehindAHopelessLinkFails) {
  const std::string flow = "job.0.flows=[{src=0,dst=4,size='8MiB'}]";
  expect_like_packets("roce", {flow, "fault.0={kind='blackhole',links='all',at='30us',until='60us'}"}, 0.1);
  const Settings flaps{flow, "fault.0={kind='flap',nic_link_of=0,down_for='99us',every='100us'}"};
  EXPECT_EQ(run("roce", "flow", flaps).result.status, sim::Status::kFailed);
}

TEST(FlowFaults, TheEstimateCoversAnIncastThatGetsRoundABlackHole) {
  const Settings incast{"job.0={pattern='incast',size='4MB'}",
                        "fault.0={kind='blackhole',uplink_of=5,at='100us'}"};
  const study::Answer flow = run("infiniband", "flow", incast);
  const Time packets = run("infiniband", "packet", incast).result.time;
  EXPECT_LE(ratio(flow.result.time, packets) - 1, flow.sampling.value().jobs[0].error.value());
  EXPECT_TRUE(has_note(flow, "Only packets can answer"));
}

TEST(FlowFaults, FlapsBeyondTheLimitAreRefused) {
  const Settings flaps{kRing, "job.0.iterations=100000",
                       "fault.0={kind='flap',links='fabric',every='1ms',down_for='1us'}"};
  EXPECT_TRUE(contains(refusal([&] { prepared("mrc", "flow", flaps); }), "too often to follow"));
}

TEST(FlowFaults, AMonthTakesNoPackets) {
  const study::Answer month =
      run("roce", "flow", {kRing, "operations={duration='30d',link_failures_per_year=30,samples=1}"});
  EXPECT_EQ(month.packets_simulated, 0);
  EXPECT_NEAR(month.operations.at(0).restarts.mean, 16 * 30 * 30 / 365.0, 2);
}

// A phase's bound is its payload at the rate of the NICs, or of the scale-up network.
TEST(ComposedSlow, NoPhaseBeatsItsBoundWithAnySamplingSettings) {
  for (const char* design : {"mrc", "roce", "ddc"}) {
    for (const char* sampling : {"budget=0", "budget='4MiB',shortest=1", "budget='64MiB',tolerance=0.5"}) {
      for (const std::uint32_t per_server : {1U, 16U}) {
        const study::Answer sampled =
            run(design, "sampled",
                {"job.0={collective='all-reduce',size='256MiB',algorithm='ring'}",
                 "cluster.scale_up_rate=3600G", "cluster.gpus_per_server=" + std::to_string(per_server),
                 std::string("sampling={whole_if_cheaper=false,") + sampling + "}"});
        const Rate rate = Rate::gbps(per_server == 1 ? 100 : 3600);
        EXPECT_GT(sampled.sampling.value().phases.at(0).time, rate.time_for(Bytes::mib(256) * 2 * 15 / 16));
      }
    }
  }
}

}  // namespace
}  // namespace weft::test
