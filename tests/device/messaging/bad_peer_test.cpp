// Peers that die, flood or send nonsense.
#include "device/messaging/fixture.h"

namespace weft::messaging::test {
namespace {

TEST(BadPeer, ThatDiesFailsWhateverWaitsForIt) {
  Party a(impatient(net::test::host(1)));
  Party b(impatient(net::test::host(2)));
  const Buffer large = random_bytes(100'000);
  Buffer got(8);
  a.send(b, 1, large);
  a.receive(2, got, b.endpoint.name());
  ASSERT_TRUE(b.sees(1));
  b.die();
  EXPECT_EQ(a.next().outcome, Outcome::kUnreachable);
  EXPECT_EQ(a.next().outcome, Outcome::kUnreachable);
  a.send(b, 3, got);
  EXPECT_EQ(a.next().outcome, Outcome::kUnreachable);
}

TEST(BadPeer, ThatNeverAnswersOrHasAnotherTokenIsUnreachable) {
  Party a(impatient(net::test::host(1)));
  const Party b(net::test::host(2));
  Name guessed = b.endpoint.name();
  ++guessed.token;
  a.endpoint.send(guessed, {});
  EXPECT_EQ(a.next().outcome, Outcome::kUnreachable);
}

TEST(BadPeer, ThatFloodsIsHeldUpAndLosesNothing) {
  Party a(net::test::host(1));
  Party b(net::test::host(2), Bytes::kib(64));
  Party c(net::test::host(3));
  const Buffer sent = random_bytes(1000);
  std::size_t accepted = 0;
  const auto flood = [&] {
    while (a.send(b, 1, sent)) ++accepted;
  };
  flood();
  ASSERT_TRUE(eventually([&] { return a.completed() >= 56 + kRingSlots; }));
  c.send(b, 2, sent);
  EXPECT_TRUE(b.sees(2));
  flood();
  EXPECT_LE(a.completed(), 64 + kRingSlots);
  for (std::size_t count = 0; count < accepted; ++count) {
    Buffer got(sent.size());
    b.receive(1, got);
    ASSERT_EQ(b.next().outcome, Outcome::kDone);
    ASSERT_EQ(got, sent);
  }
}

// A bare QP that has connected to an endpoint.
class Impostor {
 public:
  explicit Impostor(Party& victim)
      : name{end_.device.attachment().ports[0].address, 1, 0, net::secret_bits()} {
    const net::Channel::QpInfo& own = end_.channel.qp_info();
    std::optional<Greeting> answer;
    victim.network->lose([&](const net::Outgoing& packet) {
      if (!answer) answer = parse_greeting(packet.payload);
      return false;
    });
    const net::Remote remote{{victim.endpoint.name().address}};
    end_.device.lock()->send_datagram(
        remote, Ev(),
        encode(Greeting{Greeting::Kind::kCall, name, victim.endpoint.name().token, own.qp, own.first_psn,
                        own.mtu, own.key}));
    EXPECT_TRUE(eventually([&] {
      const net::Device::Access nic = victim.device.lock();
      return answer.has_value();
    }));
    victim.network->lose({});
    ring_ = answer.value().ring;
    end_.channel.post_receives(1000);
    end_.channel.connect({remote, answer.value().qp, answer.value().first_psn, own.mtu});
  }

  void write(std::uint32_t slot, Buffer bytes, Notice notice) {
    end_.post({.bytes = std::move(bytes),
               .remote_address = slot % kRingSlots * kSlotSize,
               .remote_key = ring_,
               .immediate = notice.immediate()});
  }

 private:
  net::test::End end_{net::test::host(9), kRingSlots* kSlotSize};
  net::Key ring_{};

 public:
  Name name;
};

TEST(BadPeer, ThatSendsNonsenseIsCutOff) {
  const Buffer unwanted = encode(Message{{.tagged = true, .tag = 99}});
  const std::vector<std::function<void(Impostor&)>> misdeeds{
      [](Impostor& peer) { peer.write(0, random_bytes(500), {}); },
      [](Impostor& peer) { peer.write(0, random_bytes(kSlotSize + 4), {}); },
      [](Impostor& peer) { peer.write(0, encode(Message{{.length = 5}}), {}); },
      [](Impostor& peer) { peer.write(kRingSlots - 1, random_bytes(kSlotSize + 4), {}); },
      [](Impostor& peer) { peer.write(0, {}, {Notice::Kind::kCredits, 1}); },
      [](Impostor& peer) { peer.write(0, {}, {Notice::Kind::kGrant, 1}); },
      [](Impostor& peer) { peer.write(0, {}, {Notice::Kind::kData, 1}); },
      [&](Impostor& peer) {
        for (std::uint32_t slot = 0; slot <= kRingSlots; ++slot) peer.write(slot, unwanted, {});
      }};
  Party victim(impatient(net::test::host(1)), Bytes());
  for (const auto& misdeed : misdeeds) {
    SCOPED_TRACE(&misdeed - misdeeds.data());
    Impostor peer(victim);
    Buffer got(8);
    victim.receive(1, got, peer.name);
    misdeed(peer);
    EXPECT_EQ(victim.next().outcome, Outcome::kBroken);
  }
  Party honest(net::test::host(2));
  honest.send(victim, 4, {});
  EXPECT_TRUE(victim.sees(4));
}

}  // namespace
}  // namespace weft::messaging::test
