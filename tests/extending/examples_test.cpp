// The examples of CONTRIBUTING.md, declared as it says and driven by the code that would use them.
#include <gtest/gtest.h>

#include <array>

#include "app/formats/format.h"
#include "network/fabric/packet/balancer.h"
#include "network/mrc/requestor.h"
#include "network/roce/requestor.h"
#include "support/text_checks.h"

namespace weft::congestion {
ControllerDefaults halving_defaults;
ControllerDefaults aimd_defaults;
}  // namespace weft::congestion
namespace weft::fabric {
PickerMaker make_two_choices;
}
namespace weft::formats {
extern const Format kTransferList;
}

namespace weft {
namespace {

constexpr Time kExampleRtt = Time::us(8);

// With a first window of 1.5 BDP, which is 150,000 bytes.
congestion::Config example_controller(const congestion::ControllerType& type) {
  congestion::Config config = type.defaults(Rate::gbps(100));
  config.nscc = congestion::NsccConfig::derive(Rate::gbps(100), kExampleRtt, Bytes(4096), true);
  return config;
}

mrc::Config mrc_with(const congestion::ControllerType& type) {
  return {.base_rtt = kExampleRtt, .timeout = Time::ms(1), .congestion = example_controller(type)};
}

TEST(Extending, AControllersRatePacesARoceQp) {
  const roce::Config config{.congestion = example_controller({"halving", congestion::halving_defaults})};
  roce::Requestor qp(config);
  qp.post(Bytes::mib(1), std::nullopt, 0);
  qp.handle_cnp(Time());
  const Bytes sent(qp.poll_transmit(Time()).value().wire_bytes);
  EXPECT_EQ(qp.ready_at().in_ps(), Rate::gbps(50).time_for(sent).in_ps());
  EXPECT_EQ(qp.rate(Time::ms(1)).in_gbps(), 100);
  EXPECT_FALSE(config.congestion.is_dcqcn());
}

TEST(Extending, TheSameRatePacesAnMrcQp) {
  const mrc::Config config = mrc_with({"halving", congestion::halving_defaults});
  mrc::Requestor qp(config, Psn(0), 1, 1, Time());
  qp.post({.length = 1 << 20});
  const mrc::Transmission first = qp.poll_transmit(Time(), qp.planes());
  qp.handle_nack(Time(), {first.write.psn, first.ev, mrc::NackReason::kTrimmed});
  const Bytes sent(qp.poll_transmit(Time(), qp.planes()).write.nominal_bytes());
  EXPECT_FALSE(qp.ready());
  EXPECT_EQ(qp.next_deadline().in_ps(), Rate::gbps(50).time_for(sent).in_ps());
  Counters counters;
  qp.handle_timeout(qp.next_deadline(), counters);
  EXPECT_TRUE(qp.ready());
  EXPECT_EQ(counters.timeouts, 0U);
}

TEST(Extending, AControllersWindowLimitsAnMrcQp) {
  const mrc::Config config = mrc_with({"aimd", congestion::aimd_defaults});
  mrc::Requestor qp(config, Psn(0), 1, 1, Time());
  qp.post({.length = 1 << 20});
  const mrc::Transmission sent = qp.poll_transmit(Time(), qp.planes());
  EXPECT_EQ(qp.window().value().count(), 150'000);
  qp.handle_nack(kExampleRtt, {sent.write.psn, sent.ev, mrc::NackReason::kTrimmed});
  EXPECT_EQ(qp.window().value().count(), 75'000);
}

TEST(Extending, TheSameWindowLimitsARoceQp) {
  const roce::Config config{.congestion = example_controller({"aimd", congestion::aimd_defaults})};
  roce::Requestor qp(config);
  qp.post(Bytes::mib(1), std::nullopt, 0);
  while (qp.poll_transmit(Time())) continue;
  EXPECT_EQ(qp.unacknowledged_packets(), 150'000 / 4180);
  qp.handle_ack(kExampleRtt, {.expected = Psn(32), .marked = true});
  while (qp.poll_transmit(kExampleRtt)) continue;
  EXPECT_EQ(qp.unacknowledged_packets(), 75'000 / 4180);
}

TEST(Extending, APickerChoosesThePortsOfAdaptivePackets) {
  const fabric::PickerType type{"two-choices", fabric::make_two_choices};
  const fabric::DlbSettings dlb;
  const std::array rates{Rate::gbps(100), Rate::gbps(100), Rate::gbps(100)};
  const std::array<std::uint16_t, 3> ports{0, 1, 2};
  const std::array<fabric::PortLoad, 3> loads{{{Time::us(100)}, {Time()}, {Time::us(200)}}};
  fabric::Balancer balancer(type.make(dlb, rates, 1), dlb, 1);
  Packet packet;
  packet.adaptive = true;
  std::array<int, 3> taken{};
  for (int count = 0; count < 300; ++count) ++taken.at(balancer.choose(packet, ports, loads));
  EXPECT_NEAR(taken[0], 100, 30) << "the middle one wins only against the longest";
  EXPECT_EQ(taken[2], 0);
}

TEST(Extending, AFormatGivesFlowsOrAnErrorWithItsLine) {
  const auto read = [](std::string bytes) {
    const formats::TextFile file = formats::as_text_file("mine", std::move(bytes));
    EXPECT_TRUE(formats::kTransferList.recognises(file));
    formats::Warnings warnings;
    return std::get<formats::Traffic>(formats::kTransferList.read(file, warnings)).flows->flows;
  };
  const auto flows = read("\ufeff# two\r\ntransfer 0 9 2 MB\r\nTRANSFER\t9 0 1KiB");
  ASSERT_EQ(flows.size(), 2U);
  EXPECT_EQ(flows[0].size.count(), 2'000'000);
  EXPECT_EQ(index_of(flows[1].source), 9U);
  EXPECT_TRUE(
      test::contains(test::refusal([&] { read("\ntransfer 3 3 1"); }), "mine:2: the flow goes from GPU 3"));
}

}  // namespace
}  // namespace weft
