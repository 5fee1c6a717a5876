// Each part of a transfer's time, on a scenario built to cause it.
#include "support/roce_scenarios.h"

namespace weft::sim {
namespace {

class TransferTimes : public testing::TestWithParam<TransportKind> {
 protected:
  // One plane of 100 Gb/s, with four NICs on a leaf.
  static Scenario with_flows(std::vector<workload::Flow> flows) {
    Scenario scenario;
    scenario.cluster.gpus = 16;
    scenario.cluster.nic_rate = Rate::gbps(100);
    scenario.fabric.leaf_down = 4;
    scenario.transport.kind = GetParam();
    if (GetParam() == TransportKind::kRoce) {
      scenario.switching.kind = fabric::SwitchingKind::kEcmp;
      scenario.switching.flow_control = fabric::FlowControl::kPfc;
    }
    test::add_flows(scenario, std::move(flows));
    return scenario;
  }

  // The flows' completion times are measured apart from the split, and must be its sum.
  static TransferTime split_of(const Scenario& scenario) {
    const JobResult job = test::finish(scenario).jobs[0];
    const TransferTime time = job.transfer_time.value();
    EXPECT_EQ(time.transfers, job.flows);
    EXPECT_NEAR(time.total().in_us(), job.fct.value().mean.in_us(), 1e-5);
    EXPECT_GE(std::min({time.host, time.wire, time.queueing, time.retransmission}), Time());
    return time;
  }
};

TEST_P(TransferTimes, ALoneTransferIsAllWireNearOrFar) {
  for (const std::uint32_t destination : {1U, 9U}) {
    for (const Bytes size : {Bytes(100), Bytes::mib(1)}) {
      const TransferTime time = split_of(with_flows({test::flow(0, destination, size)}));
      EXPECT_GT(ratio(time.wire, time.total()), 0.99);
    }
  }
}

TEST_P(TransferTimes, TransfersThatShareANicWaitInTheHost) {
  const Bytes size = Bytes::mib(2);
  const TransferTime time = split_of(with_flows({test::flow(0, 1, size), test::flow(0, 2, size)}));
  EXPECT_NEAR(ratio(time.host, Rate::gbps(100).time_for(size)), 1, 0.05);
  EXPECT_LT(time.queueing, Time::ns(100));
}

// Both have left before either hears of the other, and the last hop serves them in turn.
TEST_P(TransferTimes, TransfersThatMeetAtAPortWaitInItsQueue) {
  const Bytes size = Bytes::kib(64);
  const TransferTime time = split_of(with_flows({test::flow(1, 0, size), test::flow(2, 0, size)}));
  EXPECT_NEAR(ratio(time.queueing, Rate::gbps(100).time_for(size)), 1, 0.05);
  EXPECT_LT(time.host, Time::ns(100));
  EXPECT_EQ(time.retransmission, Time());
}

TEST_P(TransferTimes, TheWaitForALostPacketsResendIsRetransmission) {
  Scenario scenario = with_flows({test::flow(0, 9, Bytes(4096))});
  const TransferTime healthy = split_of(scenario);
  scenario.faults.push_back(
      {.kind = fabric::FaultKind::kBlackhole, .target = fabric::LinkClass{}, .until = Time::us(1)});
  const TransferTime time = split_of(scenario);
  EXPECT_GT(time.retransmission, healthy.total());
  EXPECT_NEAR(time.retransmission.in_us(), (time.total() - healthy.total()).in_us(), 0.1);
}

TEST_P(TransferTimes, ThePartsAddUpUnderLossAndOverSeveralQps) {
  Scenario scenario = with_flows({test::flow(4, 0, Bytes::mib(1)), test::flow(8, 0, Bytes(300'001))});
  if (GetParam() == TransportKind::kRoce) scenario.transport.qps = 4;
  scenario.faults.push_back(
      {.kind = fabric::FaultKind::kLoss, .target = fabric::LinkClass{}, .probability = 0.01});
  EXPECT_GT(split_of(scenario).retransmission, Time());
}

TEST_P(TransferTimes, ACollectiveCountsItsPiecesAndNeitherClearToSendNorScaleUp) {
  Scenario scenario = with_flows({});
  scenario.jobs[0] = {
      .name = "exchange",
      .on = {GpuId{0}, GpuId{1}},
      .work = workload::CollectiveWork{{workload::CollectiveKind::kSendReceive, Bytes::mib(1)}}};
  EXPECT_EQ(test::finish(scenario).jobs[0].transfer_time.value().transfers, 2 * 1024 / 128);
  scenario.cluster.gpus_per_server = 2;
  EXPECT_FALSE(test::finish(scenario).jobs[0].transfer_time);
}

INSTANTIATE_TEST_SUITE_P(, TransferTimes, testing::Values(TransportKind::kMrc, TransportKind::kRoce),
                         [](const auto& each) { return each.param == TransportKind::kMrc ? "Mrc" : "Roce"; });

TEST(TransferTime, TheWireTimeOfSlowNicsIsNoQueueing) {
  sim::Scenario scenario = test::roce(2);
  scenario.cluster.host_rates = {Rate::gbps(25), Rate::gbps(25)};
  test::add_flows(scenario, {test::flow(0, 1, Bytes::kib(4))});
  EXPECT_LT(test::finish(scenario).jobs[0].transfer_time.value().queueing, Time::ns(50));
}

}  // namespace
}  // namespace weft::sim
