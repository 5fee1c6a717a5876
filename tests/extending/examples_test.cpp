// The examples of CONTRIBUTING.md, declared as it says and driven by the code that would use them.
#include <gtest/gtest.h>

#include <array>

#include "app/formats/format.h"
#include "network/fabric/packet/balancer.h"
#include "network/mrc/requestor.h"
#include "network/roce/requestor.h"
#include "support/text_checks.h"

namespace weft::roce {
ControllerDefaults halving_defaults;
}
namespace weft::mrc {
ControllerMaker make_aimd;
}
namespace weft::fabric {
PickerMaker make_two_choices;
}
namespace weft::formats {
extern const Format kTransferList;
}

namespace weft {
namespace {

TEST(Extending, ARoceControllerPacesItsQp) {
  const roce::ControllerType type{"halving", roce::halving_defaults};
  const roce::Config config{.congestion = type.defaults(Rate::gbps(100))};
  roce::Requestor qp(config);
  qp.post(Bytes::mib(1), std::nullopt, 0);
  qp.handle_cnp(Time());
  const Bytes sent(qp.poll_transmit(Time()).value().wire_bytes);
  EXPECT_EQ(qp.ready_at().in_ps(), Rate::gbps(50).time_for(sent).in_ps());
  EXPECT_EQ(qp.rate(Time::ms(1)).in_gbps(), 100);
  EXPECT_FALSE(config.congestion.is_dcqcn());
}

TEST(Extending, AnMrcControllerSetsItsQpsWindow) {
  const mrc::ControllerType type{"aimd", mrc::make_aimd};
  const mrc::Config config{.base_rtt = Time::us(8),
                           .timeout = Time::ms(1),
                           .nscc = mrc::NsccConfig::derive(Rate::gbps(100), Time::us(8), Bytes(4096), true),
                           .make_controller = type.make};
  mrc::Requestor qp(config, Psn(0), 1, 1, Time());
  qp.post({.length = 1 << 20});
  const mrc::Transmission sent = qp.poll_transmit(Time(), qp.planes());
  EXPECT_EQ(qp.window().value().count(), 150'000);
  qp.handle_nack(Time::us(8), {sent.write.psn, sent.ev, mrc::NackReason::kTrimmed});
  EXPECT_EQ(qp.window().value().count(), 75'000);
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
