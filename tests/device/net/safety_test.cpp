// Bad requests and bad bytes, sent to devices that the tests open on loopback.
#include "device/net/fixture.h"
#include "network/wire/messages.h"
#include "network/wire/transport_layout.h"

namespace weft::net::test {
namespace {

// Sends packets of the test's making, with a right iCRC.
class Script {
 public:
  Script(const Options& options, const Remote& to) : backend_(open_backend(options)), to_(to) {}

  void send(const wire::Transport& transport, wire::ByteView payload = {}, std::uint8_t dscp = 24) {
    backend_->queue({to_, Ev(), dscp, transport, payload});
    backend_->flush();
  }

 private:
  std::unique_ptr<Backend> backend_;
  Remote to_;
};

// A probe is answered after all that was sent before it has been handled.
void await_quiet(Pair& pair) {
  const std::vector<ProbeTarget> target{{pair.b.channel.qp_info().device, Ev()}};
  ASSERT_TRUE(eventually([&] { return !pair.a.device.probe(target, 48, Time::ms(200)).empty(); }));
}

wire::Transport first_write(const Pair& pair, std::uint16_t length) {
  const mrc::Write write{.psn = pair.a.channel.qp_info().first_psn,
                         .message_length = length,
                         .payload = length,
                         .first = true,
                         .last = true};
  return wire::to_wire(write, {pair.a.channel.qp_info().qp, pair.b.channel.qp_info().qp},
                       index_of(pair.b.channel.qp_info().key));
}

// Sets every field of a header at random.
struct Scrambler {
  void header(std::size_t /*size*/) {}
  template <class Range, class Field>
  void field(Range /*range*/, std::string_view /*name*/, Field& value) {
    const std::uint64_t bits = random.chance(0.5) ? random.below(70) : random.bits();
    if constexpr (std::is_same_v<Field, Psn>) {
      value = Psn(static_cast<std::uint32_t>(bits));
    } else {
      value = static_cast<Field>(bits & Range::kMask);
    }
  }

  Random& random;
};

// With a PSN near `psn`, so that it gets past the first checks.
wire::Transport random_packet(Random& random, wire::QpPair qps, std::uint32_t to_qp, Psn psn) {
  std::optional<wire::Body> body;
  wire::Opcode opcode{};
  for (; !body; body = wire::body_for(opcode)) opcode = static_cast<wire::Opcode>(0xC0 + random.below(32));
  wire::Transport packet{{}, *body};
  Scrambler scrambler{random};
  wire::lay_out(scrambler, packet);
  packet.bth.opcode = opcode;
  packet.bth.dqp = random.chance(0.9) ? to_qp : wire::kEndpointQp;
  packet.bth.psn = psn + (std::int64_t{random.below(300)} - 20);
  std::visit(
      [&](auto& header) {
        if constexpr (requires { header.spdcid; })
          std::tie(header.spdcid, header.dpdcid) = std::pair(qps.spdcid(), qps.dpdcid());
        if constexpr (requires { header.cack_psn; }) header.cack_psn = packet.bth.psn;
        if constexpr (requires { header.nack_psn; }) header.nack_psn = packet.bth.psn;
      },
      packet.body);
  return packet;
}

TEST(Safety, AWrongKeyOrAddressChangesNoMemory) {
  struct Case {
    std::uint64_t address;
    std::uint32_t length;
    std::uint32_t key_error;
  };
  for (const Case& bad : std::vector<Case>{{0, 1, 1},
                                           {0, 100'000, 1U << 31},
                                           {Pair::kSize, 1, 0},
                                           {Pair::kSize - 7, 8, 0},
                                           {Pair::kSize - 4096, 4097, 0},
                                           {~std::uint64_t{0}, 2, 0},
                                           {std::uint64_t{0} - 4096, 8192, 0},
                                           {std::uint64_t{1} << 32, 8, 0}}) {
    SCOPED_TRACE(testing::Message() << bad.length << " bytes at " << bad.address);
    Pair pair;
    pair.b.channel.post_receives(1);
    pair.a.post({.segments = {{0, bad.length, pair.a.channel.qp_info().key}},
                 .remote_address = bad.address,
                 .remote_key = Key{index_of(pair.b.channel.qp_info().key) ^ bad.key_error},
                 .immediate = 1});
    EXPECT_EQ(pair.a.next().status, Status::kRemoteAccessError);
    EXPECT_EQ(pair.b.next().status, Status::kFlushed);
    EXPECT_TRUE(pair.untouched());
  }
}

TEST(Safety, AKeyOpensOnlyItsOwnDomainAndUse) {
  std::array<std::uint8_t, 16> bytes{};
  Memory memory;
  const Key open = memory.add({bytes, 1000, Domain{1}, true});
  const Key closed = memory.add({bytes, 1000, Domain{1}, false});
  using enum Memory::Use;
  EXPECT_EQ(memory.find({1008, 8, open}, Domain{1}, kRemoteWrite), &bytes[8]);
  EXPECT_EQ(memory.find({999, 8, open}, Domain{1}, kRemoteWrite), nullptr);
  EXPECT_EQ(memory.find({1008, 8, open}, Domain{2}, kRemoteWrite), nullptr);
  EXPECT_EQ(memory.find({1008, 8, closed}, Domain{1}, kRemoteWrite), nullptr);
  EXPECT_EQ(memory.find({1008, 8, closed}, Domain{1}, kLocalRead), &bytes[8]);
  memory.remove(open);
  EXPECT_EQ(memory.find({1008, 8, open}, Domain{1}, kRemoteWrite), nullptr);
}

TEST(Safety, KeysFollowNoPattern) {
  Memory memory;
  std::uint32_t ever_set = 0;
  std::uint32_t always_set = ~0U;
  for (int count = 0; count < 64; ++count) {
    const std::uint32_t key = index_of(memory.add({}));
    ever_set |= key;
    always_set &= key;
  }
  EXPECT_EQ(ever_set, ~0U);
  EXPECT_EQ(always_set, 0U);
}

TEST(Safety, AQpAcceptsOnlyItsPeer) {
  Pair pair;
  const std::array<std::uint8_t, 4> payload{1, 2, 3, 4};
  Script(host(3), pair.b.channel.qp_info().device).send(first_write(pair, 4), payload);
  await_quiet(pair);
  EXPECT_EQ(pair.b.drops().unexpected, 1U);
  EXPECT_TRUE(pair.untouched());

  Script(host(1), pair.b.channel.qp_info().device).send(first_write(pair, 4), payload);
  await_quiet(pair);
  EXPECT_EQ(pair.b.memory()[3], 4);
}

TEST(Safety, RandomDatagramsChangeNothing) {
  Pair pair;
  const Descriptor socket = open_socket(AF_INET, SOCK_DGRAM);
  const SocketAddress from(pair.a.channel.qp_info().device.addresses[0], 0);
  ASSERT_EQ(bind(socket.get(), from.raw(), from.size()), 0);
  const Remote& victim = pair.b.channel.qp_info().device;
  const SocketAddress to(victim.addresses[0], wire::kRocePort + victim.slot);
  Random random(1);
  constexpr std::uint64_t kDatagrams = 2000;
  for (std::uint64_t index = 0; index < kDatagrams; ++index) {
    std::vector<std::uint8_t> bytes(1 + random.below(random.chance(0.95) ? 80 : 9000));
    randomise(bytes, index);
    // Half are a good write in all but the iCRC.
    if (index % 2 == 0) {
      bytes.resize(40);
      wire::FieldWriter writer(bytes);
      const wire::Transport write = first_write(pair, 4);
      wire::lay_out(writer, write);
    }
    ASSERT_GE(sendto(socket.get(), bytes.data(), bytes.size(), 0, to.raw(), to.size()), 0);
    if (index % 50 == 49) await_quiet(pair);
  }
  const Drops drops = pair.b.drops();
  EXPECT_GE(drops.bad_icrc, kDatagrams / 2);
  EXPECT_EQ(drops.total(), kDatagrams);
  EXPECT_TRUE(pair.untouched());
  ASSERT_EQ(pair.write_all(), Status::kSuccess);
  EXPECT_TRUE(pair.arrived());
}

TEST(Safety, APeerWithoutTheKeyChangesNoMemoryWhateverItSends) {
  const std::vector<std::uint8_t> ones(4200, 1);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Pair pair;
    Script script(host(1), pair.b.channel.qp_info().device);
    Random random(seed);
    const wire::QpPair qps{pair.a.channel.qp_info().qp, pair.b.channel.qp_info().qp};
    for (int index = 0; index < 500; ++index) {
      const wire::Transport packet =
          random_packet(random, qps, qps.responder, pair.a.channel.qp_info().first_psn);
      const std::size_t size = std::array<std::size_t, 4>{0, 4096, 4200, random.below(70)}[random.below(4)];
      script.send(packet,
                  wire::ByteView(ones).first(std::holds_alternative<wire::Write>(packet.body) ? size : 0),
                  random.chance(0.1) ? wire::Dscps().trimmed : 0);
      if (index % 25 == 24) await_quiet(pair);
    }
    EXPECT_TRUE(pair.untouched());
    EXPECT_GT(pair.b.statistics().counters.control_packets, 0U);
  }
}

TEST(Safety, FalseAnswersLeaveASenderRunning) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Pair pair;
    std::atomic<std::uint32_t> entropy = 0;
    pair.b.network->lose([&](const Outgoing& packet) {
      const auto* const sack = std::get_if<wire::Sack>(&packet.transport.body);
      if (sack != nullptr) entropy = sack->entropy;
      return packet.transport.bth.dqp != wire::kEndpointQp;
    });
    for (int message = 0; message < 8; ++message) pair.a.channel.write(0, 0, Pair::kSize / 8);
    ASSERT_TRUE(eventually([&] { return entropy != 0; }));
    Script script(host(2), pair.a.channel.qp_info().device);
    Random random(seed);
    const wire::QpPair qps{pair.a.channel.qp_info().qp, pair.b.channel.qp_info().qp};
    for (int index = 0; index < 1000; ++index) {
      wire::Transport packet =
          random_packet(random, qps, qps.requestor, pair.a.channel.qp_info().first_psn + (index / 4 - 280));
      if (auto* const sack = std::get_if<wire::Sack>(&packet.body)) sack->entropy = entropy;
      if (auto* const nack = std::get_if<wire::Nack>(&packet.body)) nack->entropy = entropy;
      if (auto* const ack = std::get_if<wire::Ack>(&packet.body)) ack->syndrome = wire::Syndrome::kAck;
      if (!std::holds_alternative<wire::Write>(packet.body)) script.send(packet);
    }
    await_quiet(pair);
    pair.b.network->lose({});
    pair.a.device.lock()->fail(pair.a.channel.qp());
    for (int message = 0; message < 8; ++message) EXPECT_TRUE(pair.a.channel.wait(kPatience));
  }
}

}  // namespace
}  // namespace weft::net::test
