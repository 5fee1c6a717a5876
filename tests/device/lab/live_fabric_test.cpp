// Real frames through the switches, on a clock that the tests set.
#include "device/lab/live_fabric.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "app/formats/scenario/scenario_reader.h"
#include "core/random.h"
#include "device/lab/addresses.h"
#include "device/lab/hosts/device_config.h"
#include "network/wire/decode.h"
#include "network/wire/encode.h"
#include "network/wire/fabric_addresses.h"
#include "network/wire/ip_layout.h"
#include "support/paths.h"
#include "support/printers.h"

namespace weft::lab {
namespace {

using Frame = std::vector<std::uint8_t>;
using wire::IpVersion;

// The example's hosts 0 to 2 are on one leaf, and host 5 is on the other.
constexpr HostIndex kReceiver{3};
constexpr NicAddress kReceiverAddress{5};

Plan example_plan(const std::string& design, std::vector<std::string> settings = {}) {
  formats::Warnings warnings;
  const formats::LoadedScenario loaded(
      formats::read_scenario_tree(test::source_path("examples/lab.toml"), warnings),
      {.design = design, .assignments = std::move(settings)}, warnings);
  return make_plan(loaded.scenario(), {{"h0"}, {"h1"}, {"h2"}, {"h5"}});
}

TEST(LabPlan, GivesTheDeviceWhatTheUserSetAndNothingThatItRefuses) {
  const auto variable = [](const std::string& setting, const std::string& name) {
    const Plan plan = example_plan("mrc", {setting, "fabric.switch_capacity=51.2Tbps"});
    const Variables variables = device_variables(plan, plan.hosts.front(), "");
    return std::ranges::find(variables, name, &Variables::value_type::first)->second;
  };
  EXPECT_EQ(variable("seed=1", "WEFT_EVS"), "");
  EXPECT_EQ(variable("transport.evs=256", "WEFT_EVS"), "256");
  EXPECT_EQ(variable("cluster.nic_rate=12.8Tbps", "WEFT_RATE"), "1.6Tbps");
  for (const std::string setting : {"transport.evs=4096", "transport.nscc.max_window=2GiB"}) {
    EXPECT_THAT(
        [&] { example_plan("mrc", {setting}); },
        testing::ThrowsMessage<SettingError>(testing::HasSubstr(setting.substr(0, setting.find('=')))));
  }
}

wire::Envelope to_receiver(std::uint32_t source, IpVersion version = IpVersion::kV6) {
  return {.ip = {.version = version,
                 .source = host_address(NicAddress{source}, version),
                 .destination = host_address(kReceiverAddress, version)}};
}

// An MRC write serves as any traffic: its iCRC shows whether it arrived intact.
Frame write_frame(const wire::Envelope& envelope, std::uint32_t number, std::size_t payload = 4096) {
  Frame frame(5000);
  const wire::Transport transport{{.opcode = wire::Opcode::kWriteOnly, .psn = Psn(number)},
                                  wire::Write{.dmalen = static_cast<std::uint32_t>(payload)}};
  frame.resize(wire::encode_frame(envelope, transport, Frame(payload, number), frame).size());
  return frame;
}

wire::Envelope source_routed(const Plan& plan, std::uint32_t source, Ev ev) {
  const sim::Addressing addressing(plan.setup.scenario, *plan.setup.topology);
  wire::Envelope envelope = to_receiver(source);
  envelope.outer = envelope.ip;
  envelope.outer->destination =
      wire::usid_address(addressing.route(GpuId{source}, GpuId{5}).paths.address(ev));
  envelope.outer->dscp = wire::Dscps().trimmable;
  envelope.outer->ecn = wire::Ecn::kEct0;
  return envelope;
}

// Three hosts send at once, alternating long frames with short ones that can overtake them.
std::vector<Delivery> run_incast(LiveFabric& fabric, std::uint32_t frames_each) {
  for (std::uint32_t number = 0; number < frames_each; ++number) {
    for (std::uint32_t source = 0; source < 3; ++source) {
      fabric.send({HostIndex{source}}, write_frame(to_receiver(source), number, number % 2 == 0 ? 4096 : 8),
                  Time());
    }
  }
  return fabric.run_until(Time::seconds(10));
}

std::uint64_t count_overtaken(const std::vector<Delivery>& deliveries) {
  std::map<wire::IpAddress, std::uint32_t> highest;
  std::uint64_t overtaken = 0;
  for (const Delivery& delivery : deliveries) {
    const wire::Decoded decoded = wire::decode_frame(delivery.frame);
    EXPECT_TRUE(decoded.intact());
    std::uint32_t& seen = highest[decoded.envelope.ip.source];
    if (decoded.transport.bth.psn.value() < seen) ++overtaken;
    seen = std::max(seen, decoded.transport.bth.psn.value());
  }
  return overtaken;
}

TEST(LiveFabric, AFramesDscpChoosesItsClass) {
  for (const char* design : {"roce", "ddc"}) {
    const auto place_of_last = [&](std::uint8_t dscp) {
      const Plan plan = example_plan(design, {"classes.urgent={priority=1,dscp=26}"});
      LiveFabric fabric(plan);
      wire::Envelope envelope = to_receiver(0);
      for (std::uint32_t number = 0; number <= 50; ++number) {
        if (number == 50) envelope.ip.dscp = dscp;
        fabric.send({}, write_frame(envelope, number), Time());
      }
      const std::vector<Delivery> deliveries = fabric.run_until(Time::seconds(1));
      const auto is_last = [](const Delivery& delivery) {
        return wire::decode_frame(delivery.frame).transport.bth.psn == Psn(50);
      };
      return std::ranges::find_if(deliveries, is_last) - deliveries.begin();
    };
    EXPECT_LE(place_of_last(26), 1) << design;
    EXPECT_EQ(place_of_last(27), 50) << design;
  }
}

TEST(LiveFabric, StoresAndForwardsAtEachOfFourLinks) {
  for (const auto& [design, rate, wrapping] :
       {std::tuple{"roce", Rate::mbps(400), 0}, {"mrc", Rate::mbps(100), 40}}) {
    const Plan plan = example_plan(design, {"fabric.link_delay=1ms"});
    LiveFabric fabric(plan);
    Frame frame = write_frame(to_receiver(0, IpVersion::kV4), 7);
    const Time sent = Time::ms(3);
    fabric.send({}, frame, sent);
    const Time due = sent + (rate.time_for(Bytes(std::ssize(frame) + wrapping + 24)) + Time::ms(1)) * 4;
    EXPECT_THAT(fabric.run_until(due), testing::IsEmpty());
    const std::vector<Delivery> deliveries = fabric.run_until(due + Time::ps(1));
    ASSERT_EQ(deliveries.size(), 1);
    EXPECT_EQ(deliveries[0].to.host, kReceiver);
    std::ranges::copy(wire::mac_address(NodeId{5}, 0), frame.begin());
    EXPECT_EQ(deliveries[0].frame, frame);
  }
}

TEST(LiveFabric, FramesThatAreReadLateLoseNoLinkTime) {
  const Plan plan = example_plan("roce");
  LiveFabric fabric(plan);
  const Frame frame = write_frame(to_receiver(0), 0);
  const Time each = Rate::mbps(400).time_for(Bytes(std::ssize(frame) + 24));
  for (std::int64_t number = 0; number < 100; ++number) fabric.send({}, frame, each * number);
  const std::vector<Delivery> deliveries = fabric.run_until(Time::seconds(1));
  ASSERT_EQ(deliveries.size(), 100);
  EXPECT_EQ(deliveries.back().due, each * 103 + Time::us(4));
}

TEST(LiveFabric, ScheduledFabricsKeepOrder) {
  for (const auto& [design, setting] :
       {std::pair{"ddc", "seed=1"}, {"ddc", "switching.cell.exact=true"}, {"gse", "seed=1"}}) {
    const Plan plan = example_plan(design, {setting});
    LiveFabric fabric(plan);
    const std::vector<Delivery> deliveries = run_incast(fabric, 200);
    EXPECT_EQ(deliveries.size(), 600) << design;
    EXPECT_EQ(count_overtaken(deliveries), 0) << design;
    const Outcome outcome = fabric.outcome();
    EXPECT_EQ(outcome.counters.out_of_order, 0);
    EXPECT_GT(outcome.scheduling->grants, 0);
  }
}

TEST(LiveFabric, CountsWhatDlbReorders) {
  const Plan plan = example_plan("dlb");
  LiveFabric fabric(plan);
  const std::uint64_t overtaken = count_overtaken(run_incast(fabric, 200));
  EXPECT_GT(overtaken, 0);
  EXPECT_EQ(fabric.outcome().counters.out_of_order, overtaken);
}

TEST(LiveFabric, PortsObeyPausesAndCredits) {
  for (const char* design : {"roce", "infiniband"}) {
    const Plan plan = example_plan(design, {"fabric.switch_buffer=700kB"});
    LiveFabric fabric(plan);
    EXPECT_EQ(run_incast(fabric, 600).size(), 1800) << design;
    const Outcome outcome = fabric.outcome();
    EXPECT_EQ(outcome.counters.drops, 0) << design;
    EXPECT_GT(outcome.ports[0].paused, Time()) << design;
  }
}

TEST(LiveFabric, AFullPortDrops) {
  const Plan plan = example_plan("mrc");
  LiveFabric fabric(plan);
  for (int number = 0; number < 200; ++number) fabric.send({}, write_frame(to_receiver(0), 0), Time());
  // One is on the wire and 128 wait.
  EXPECT_EQ(fabric.run_until(Time::seconds(1)).size(), 129);
  EXPECT_EQ(fabric.outcome().ports[0].drops, 71);
}

TEST(LiveFabric, TrimsAndMarksFramesThatSpellTheirOwnPath) {
  const Plan plan = example_plan("mrc");
  LiveFabric fabric(plan);
  for (std::uint32_t number = 0; number < 300; ++number) {
    const std::uint32_t source = number % 3;
    fabric.send({HostIndex{source}, 2}, write_frame(source_routed(plan, source, Ev(2, 1)), number), Time());
  }
  std::uint64_t trimmed = 0;
  std::uint64_t marked = 0;
  const std::vector<Delivery> deliveries = fabric.run_until(Time::seconds(1));
  ASSERT_EQ(deliveries.size(), 300);
  for (const Delivery& delivery : deliveries) {
    const wire::Decoded decoded = wire::decode_frame(delivery.frame, {.dscps = wire::Dscps()});
    EXPECT_EQ(delivery.to.port, 2);
    EXPECT_EQ(decoded.verdict, wire::Verdict::kMrc);
    EXPECT_NE(decoded.trimmed, decoded.intact());
    trimmed += decoded.trimmed ? 1 : 0;
    marked += decoded.envelope.outer->ecn == wire::Ecn::kCongestion ? 1 : 0;
  }
  EXPECT_GT(trimmed, 0);
  EXPECT_GT(marked, 0);
  EXPECT_EQ(fabric.outcome().counters.trims, trimmed);
  EXPECT_EQ(fabric.outcome().counters.ecn_marks, marked);
}

TEST(LiveFabric, APathOfAnotherPlaneLeadsNowhere) {
  const Plan plan = example_plan("mrc");
  LiveFabric fabric(plan);
  fabric.send({HostIndex{0}, 1}, write_frame(source_routed(plan, 0, Ev(2, 0)), 0), Time());
  EXPECT_THAT(fabric.run_until(Time::seconds(1)), testing::IsEmpty());
  EXPECT_EQ(fabric.outcome().counters.no_route_drops, 1);
}

TEST(LiveFabric, FollowsAnSrhThroughFourTiers) {
  const Plan plan = example_plan("mrc", {"fabric.tiers=4", "fabric.leaf_down=1"});
  const sim::Addressing addressing(plan.setup.scenario, *plan.setup.topology);
  const UsidList path = addressing.route(GpuId{0}, GpuId{5}).paths.address(Ev());
  ASSERT_EQ(path.size(), 8);
  wire::Envelope envelope = source_routed(plan, 0, Ev());
  envelope.srh = {.segments_left = 1, .segment = wire::usid_address(path, 6, 8)};
  EXPECT_THAT(paths_file(plan, plan.hosts[0]),
              testing::HasSubstr("fd00:a:0:5::1 0 " + wire::address_text(envelope.outer->destination) + ' ' +
                                 wire::address_text(envelope.srh->segment) + '\n'));
  LiveFabric fabric(plan);
  fabric.send({}, write_frame(envelope, 0), Time());
  const std::vector<Delivery> deliveries = fabric.run_until(Time::seconds(1));
  ASSERT_EQ(deliveries.size(), 1);
  EXPECT_EQ(deliveries[0].to.host, kReceiver);
}

TEST(LiveFabric, FaultsFollowTheirOwnClock) {
  const Plan plan =
      example_plan("mrc", {"fault.0.kind=down", "fault.0.plane=0", "fault.0.at=1ms", "fault.0.until=1s"});
  LiveFabric fabric(plan);
  for (const auto& [time, up] : {std::pair{Time::ms(500), true},
                                 {kFaultOrigin + Time::ms(1), false},
                                 {kFaultOrigin + Time::seconds(1), true}}) {
    EXPECT_EQ(fabric.carrier({}, time).up, up);
    fabric.send({}, write_frame(to_receiver(0), 0), time);
    EXPECT_EQ(fabric.run_until(time + Time::ms(10)).size(), up ? 1 : 0);
  }
  const sim::FaultResult fault = fabric.outcome().faults.at(0);
  EXPECT_EQ(fault.packets_lost, 1);
  EXPECT_EQ(fault.at, Time::ms(1));
  EXPECT_EQ(fault.until, Time::seconds(1));
}

TEST(LiveFabric, ALinkThatIsDeadAtTimeZeroIsDeadBeforeTheFaultsClockStarts) {
  const Plan plan = example_plan("mrc", {"fault.0.kind=down", "fault.0.plane=0", "fault.0.until=1s"});
  LiveFabric fabric(plan);
  EXPECT_FALSE(fabric.carrier({}, Time()).up);
  EXPECT_EQ(fabric.carrier({}, Time()).until, kFaultOrigin + Time::seconds(1));
  EXPECT_EQ(fabric.outcome().faults.at(0).at, Time());
}

TEST(LiveFabric, CorruptionReachesTheReceiversChecksum) {
  const Plan plan =
      example_plan("roce", {"fault.0.kind=corrupt", "fault.0.nic_link_of=0", "fault.0.probability=1"});
  LiveFabric fabric(plan);
  fabric.send({}, write_frame(to_receiver(0), 0), kFaultOrigin);
  EXPECT_EQ(wire::decode_frame(fabric.run_until(kFaultOrigin + Time::ms(10)).at(0).frame).icrc_ok, false);
  EXPECT_EQ(fabric.outcome().counters.corrupt_drops, 1);
}

TEST(LiveFabric, AccountsForDamagedFrames) {
  for (const char* design : {"mrc", "dlb", "ddc", "gse"}) {
    const Plan plan = example_plan(design);
    LiveFabric fabric(plan);
    Random random(1);
    const std::array samples{write_frame(to_receiver(0, IpVersion::kV4), 0), write_frame(to_receiver(0), 0),
                             write_frame(source_routed(example_plan("mrc"), 0, Ev()), 0)};
    std::uint64_t delivered = 0;
    for (std::int64_t round = 0; round < 3000; ++round) {
      Frame frame = samples.at(random.below(3));
      for (int change = 0; change < 2; ++change)
        frame[random.below(80)] = static_cast<std::uint8_t>(random.bits());
      if (random.below(2) == 0) frame.resize(random.below(130));
      fabric.send({HostIndex{random.below(4)}}, Frame(frame), Time::us(20) * round);
      delivered += fabric.run_until(Time::us(20) * round).size();
    }
    // It throws unless every packet is accounted for.
    const Outcome outcome = fabric.outcome();
    EXPECT_GT(delivered, 0) << design;
    EXPECT_GT(outcome.counters.no_route_drops, 0) << design;
  }
}

TEST(LabFrame, MarksOnlyCapableFramesAndMendsTheChecksum) {
  for (const IpVersion version : kIpVersions) {
    for (std::uint32_t number = 0; number < 0x10000; number += 3) {
      wire::IpLayer layer{.ip = to_receiver(0, version).ip, .total_size = 40};
      const auto frame_of = [&] {
        Frame frame(54);
        wire::write_ip(layer, wire::ByteBuffer(frame).subspan(kEthernetSize));
        return frame;
      };
      layer.ip.identification = static_cast<std::uint16_t>(number);
      layer.ip.ecn = static_cast<wire::Ecn>(number % 4);
      Frame frame = frame_of();
      mark_congestion(frame);
      if (layer.ip.ecn != wire::Ecn::kNotCapable) layer.ip.ecn = wire::Ecn::kCongestion;
      ASSERT_EQ(frame, frame_of());
    }
  }
}

TEST(LabPlan, RaisesThresholdsToSixteenPackets) {
  const Bytes sixteen = Bytes(4300) * 16;
  for (const char* design : {"mrc", "roce"}) {
    const Plan plan = example_plan(design);
    EXPECT_EQ(plan.setup.scenario.switching.ecn.kmin, sixteen);
    EXPECT_THAT(plan.setup.notes, testing::IsEmpty());
  }
  const Plan plan = example_plan("mrc", {"switching.data_queue=10kB"});
  EXPECT_EQ(plan.setup.scenario.switching.data_queue, sixteen);
  EXPECT_THAT(plan.setup.notes, testing::ElementsAre(testing::HasSubstr("raised switching.data_queue")));
}

}  // namespace
}  // namespace weft::lab
