// What the specification asks of a device beyond delivering writes, seen in the packets that it sends.
#include "device/net/fixture.h"
#include "device/net/timestamps.h"
#include "network/wire/encode.h"
#include "network/wire/icrc.h"
#include "network/wire/ip_layout.h"
#include "network/wire/messages.h"

namespace weft::net::test {
namespace {

// Keeps the headers of one kind that an end sends, and loses nothing.
template <class Header>
class Overheard {
 public:
  explicit Overheard(End& end) : end_(end) {
    end.network->lose([this](const Outgoing& packet) {
      if (const auto* header = std::get_if<Header>(&packet.transport.body)) headers_.push_back(*header);
      return false;
    });
  }
  Overheard(const Overheard&) = delete;
  Overheard& operator=(const Overheard&) = delete;
  ~Overheard() { end_.network->lose({}); }

  bool hears(const std::function<bool(const Header&)>& is_wanted) {
    return eventually([&] {
      const Device::Access nic = end_.device.lock();
      return std::ranges::any_of(headers_, is_wanted);
    });
  }

 private:
  End& end_;
  std::vector<Header> headers_;
};

// An empty write from `a`, with the PSN at `offset` from its first and perhaps another opcode.
void forge(const Pair& pair, std::int64_t offset, std::uint8_t opcode = 0xCA, wire::Timestamp stamp = {}) {
  const Channel::QpInfo& from = pair.a.channel.qp_info();
  const Channel::QpInfo& to = pair.b.channel.qp_info();
  const Descriptor socket = open_socket(AF_INET, SOCK_DGRAM);
  const SocketAddress own(from.device.addresses[0], 0);
  ASSERT_EQ(bind(socket.get(), own.raw(), own.size()), 0);
  const wire::Envelope envelope{
      .ip = {wire::IpVersion::kV4, from.device.addresses[0].bytes, to.device.addresses[0].bytes},
      .source_port = SocketAddress::local_end(socket.get()).port()};
  std::array<std::uint8_t, 64> room{};
  const wire::Transport write{
      {.dqp = to.qp, .ar = true, .ts = stamp.ftype != 0, .psn = from.first_psn + offset},
      wire::Write{.timestamp = stamp}};
  const wire::ByteBuffer datagram = wire::encode_datagram(envelope, write, {}, room);
  datagram[0] = opcode;
  std::array<std::uint8_t, kIpv4Size + kUdpSize> headers{};
  wire::write_ip_and_udp(envelope, datagram.size(), kUdpSize + datagram.size(), headers);
  std::ranges::copy(wire::compute_icrc(headers, datagram.first(datagram.size() - 4)),
                    datagram.last(4).begin());
  const SocketAddress target(to.device.addresses[0], wire::kRocePort);
  ASSERT_GT(sendto(socket.get(), datagram.data(), datagram.size(), 0, target.raw(), target.size()), 0);
}

TEST(Specification, AReadGetsANakAndEndsTheQp) {
  Pair pair;
  pair.b.channel.post_receives(1);
  Overheard<wire::Ack> acks(pair.b);
  forge(pair, 0, 0xCC);
  EXPECT_TRUE(
      acks.hears([](const wire::Ack& ack) { return ack.syndrome == wire::Syndrome::kInvalidRequest; }));
  EXPECT_EQ(pair.b.next().status, Status::kFlushed);
}

TEST(Specification, APacketBeyondTheWindowGetsANackAndNoMore) {
  Pair pair;
  Overheard<wire::Nack> nacks(pair.b);
  forge(pair, std::int64_t{kUsualMpr} * mrc::kPacketsPerMpr);
  EXPECT_TRUE(
      nacks.hears([](const wire::Nack& nack) { return nack.nack_reason == wire::NackReason::kOutOfWindow; }));
  EXPECT_EQ(pair.write_all(), Status::kSuccess);
}

TEST(Specification, AQpThatHasFailedSaysSo) {
  Pair pair;
  pair.b.device.lock()->fail(pair.b.channel.qp());
  EXPECT_EQ(pair.write_all(), Status::kRemoteOperationError);
}

TEST(Specification, ASackReflectsATimestampOrReportsTheServiceTime) {
  Pair pair;
  Overheard<wire::Sack> sacks(pair.b);
  forge(pair, 0);
  EXPECT_TRUE(sacks.hears([](const wire::Sack& sack) { return sack.tx_timestamp != 0; }));
  forge(pair, 1, 0xCA, {.tx_timestamp = 12345, .tsr = true, .ftype = 1});
  EXPECT_TRUE(sacks.hears([](const wire::Sack& sack) { return sack.tx_timestamp == 12345; }));
  EXPECT_EQ(answer_to({.tx_timestamp = 0xFFFE, .ftype = 1}, Time::ns(640)), 3);
}

TEST(Specification, WritesCarryTimestampsOnRequest) {
  Options stamping = host(1);
  stamping.timestamps = true;
  Pair pair(stamping);
  Overheard<wire::Write> writes(pair.a);
  EXPECT_EQ(pair.write_all(), Status::kSuccess);
  EXPECT_TRUE(pair.arrived());
  EXPECT_TRUE(writes.hears([](const wire::Write& write) { return write.timestamp.ftype == 1; }));
}

TEST(Specification, ASenderKeepsToTheMprOfTheLatestSack) {
  Options roomy = host(1);
  roomy.max_window = Bytes::mib(4);
  Pair pair(roomy);
  // The first packet is lost, so no SACK moves the window.
  std::atomic<std::int32_t> furthest = 0;
  const Psn first = pair.a.channel.qp_info().first_psn;
  const auto lose_packet = [&](std::int32_t lost) {
    pair.a.network->lose([&, lost](const Outgoing& packet) {
      if (!std::holds_alternative<wire::Write>(packet.transport.body)) return false;
      furthest = std::max(furthest.load(), packet.transport.bth.psn - first);
      return packet.transport.bth.psn - first == lost;
    });
  };
  lose_packet(0);
  pair.a.channel.write(0, 0, Pair::kSize);
  ASSERT_TRUE(eventually([&] { return pair.a.network->lost >= 3; }));
  EXPECT_EQ(furthest, 127);
  lose_packet(1);
  EXPECT_TRUE(eventually([&] { return furthest > 128; }));
  pair.a.network->lose({});
}

TEST(ReceiveLoad, SharesTheBufferAmongRecentSendersAndPenalisesAFullOne) {
  ReceiveLoad load(Bytes::mib(8));
  std::array<ReceiveLoad::Mark, 4> marks{};
  load.note_write(Time(), marks[0]);
  EXPECT_EQ(load.mpr(4096, 32), 32U);
  for (ReceiveLoad::Mark& mark : marks) load.note_write(Time(), mark);
  EXPECT_EQ(load.mpr(4096, 32), 2U);
  load.note_write(ReceiveLoad::kPeriod * 3, marks[0]);
  EXPECT_EQ(load.mpr(4096, 32), 32U);
  load.note_fill(0, 0.4);
  load.note_fill(1, 0.75);
  EXPECT_EQ(load.penalty(0), 0);
  EXPECT_EQ(load.penalty(1), 63);
}

TEST(Specification, PortsAreNumberedFromOneAndToldAgainToANewQp) {
  Pair pair(host(1, 2), host(2, 2));
  Overheard<wire::EndpointRequest> updates(pair.b);
  pair.b.device.lock()->enable_ports(plane_bit(0));
  EXPECT_EQ(pair.write_all(), Status::kSuccess);
  EXPECT_TRUE(
      updates.hears([](const wire::EndpointRequest& update) { return update.port_status_mask == 0b10; }));

  // The old QP at `a` keeps what it heard, while `b` forgets that it ever said so.
  {
    const Device::Access nic = pair.b.device.lock();
    pair.b.channel.qp().reset();
    nic->enable_ports(first_planes(2));
  }
  Channel from(pair.a.device, Pair::kSize);
  Channel to(pair.b.device, Pair::kSize);
  from.connect(to.qp_info());
  to.connect(from.qp_info());
  EXPECT_TRUE(eventually([&] {
    from.write(0, 0, Pair::kSize);
    from.wait(kPatience);
    const Device::Access nic = pair.a.device.lock();
    return from.qp().statistics().planes[1].data_packets != 0;
  }));
}

}  // namespace
}  // namespace weft::net::test
