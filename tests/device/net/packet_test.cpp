// The packet back end, on veth pairs in a network namespace of the test's own.
#include <fmt/core.h>
#include <netpacket/packet.h>
#include <poll.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "device/net/fixture.h"
#include "network/wire/encode.h"
#include "network/wire/ip_layout.h"
#include "support/scratch_folder.h"

namespace weft::net::test {
namespace {

bool shell(const std::string& command) {
  return std::system(("PATH=$PATH:/usr/sbin:/sbin; " + command).c_str()) == 0;
}

// Joins interface aP to bP for two planes, and lets a rule change or drop each frame.
class TestSwitch {
 public:
  using Rule = std::function<wire::ByteBuffer(wire::ByteBuffer, const wire::Decoded&)>;

  explicit TestSwitch(Rule rule) : rule_(std::move(rule)) {
    for (const std::string name : {"a0", "b0", "a1", "b1"}) {
      ensure(
          shell(fmt::format(
              "ip link add {0} mtu 4300 up type veth peer name s{0} mtu 4300 && ip link set s{0} up", name)),
          "a veth pair can be made");
      const Descriptor& socket = sockets_.emplace_back(open_socket(AF_PACKET, SOCK_RAW));
      const sockaddr_ll link{AF_PACKET, htons(wire::kEtherTypeIpv6), Interface::named('s' + name).index};
      or_throw(bind(socket.get(), reinterpret_cast<const sockaddr*>(&link), sizeof link), "bind");
      enlarge_buffers(socket);
      ensure(eventually([&] { return LinkMonitor().is_up(Interface::named(name)); }), "a link comes up");
    }
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) forward();
    });
  }

 private:
  void forward() {
    std::vector<pollfd> watched;
    watched.reserve(sockets_.size());
    for (const Descriptor& socket : sockets_) watched.push_back({socket.get(), POLLIN});
    poll(watched.data(), watched.size(), 10);
    for (std::size_t port = 0; port < sockets_.size(); ++port) {
      const ssize_t size = recv(sockets_[port].get(), buffer_.data(), buffer_.size(), 0);
      if (size <= 0) continue;
      wire::ByteBuffer frame(buffer_.data(), size);
      const wire::Decoded decoded = wire::decode_frame(frame);
      if (decoded.verdict != wire::Verdict::kMrc) continue;
      frame = rule_(frame, decoded);
      if (!frame.empty()) send(sockets_[port ^ 1].get(), frame.data(), frame.size(), 0);
    }
  }

  Rule rule_;
  std::vector<Descriptor> sockets_;
  std::array<std::uint8_t, 5000> buffer_{};
  std::jthread thread_;
};

class PacketBackend : public testing::Test {
 protected:
  // Runs the test again in a process that has a namespace, and there runs `body`.
  static void in_namespace(const std::function<void()>& body) {
    if (std::getenv("WEFT_TEST_NAMESPACE") != nullptr) return body();
    if (!shell("unshare -Urn ip link add one type veth peer name other")) {
      GTEST_SKIP() << "it needs user namespaces, veth and iproute2";
    }
    EXPECT_TRUE(shell(
        fmt::format("WEFT_TEST_NAMESPACE=1 unshare -Urn '{}' --gtest_brief=1 --gtest_filter=PacketBackend.{}",
                    std::filesystem::read_symlink("/proc/self/exe").string(),
                    testing::UnitTest::GetInstance()->current_test_info()->name())));
  }

  // Path k of plane p is fc00:p:k::, and path 1 goes on in an SRH.
  Options side(char name) const {
    std::string paths;
    for (int plane = 0; plane < 2; ++plane) {
      for (int path = 0; path < 2; ++path) {
        paths += fmt::format("fd00::{} {} fc00:{}:{}:: {}\n", name == 'a' ? 'b' : 'a', plane, plane, path,
                             path == 1 ? "fc00:9::" : "");
      }
    }
    return {.backend = BackendKind::kPacket,
            .addresses = {Address::parse(fmt::format("fd00::{}", name))},
            .interfaces = {fmt::format("{}0", name), fmt::format("{}1", name)},
            .path_file = folder_.write(std::string(1, name), paths)};
  }

  static wire::ByteBuffer pass(wire::ByteBuffer frame, const wire::Decoded& /*decoded*/) { return frame; }

 private:
  weft::test::ScratchFolder folder_;
};

Options on_ipv6_loopback() { return {.addresses = {Address::parse("::1")}}; }

TEST_F(PacketBackend, UdpGoesOnWithoutFlowLabelsOnceTheKernelRefusesThem) {
  in_namespace([&] {
    ASSERT_TRUE(shell("ip link set lo up"));
    // As in <linux/in6.h>, which clashes with the C library: an exclusive lease of label 7.
    struct {
      in6_addr destination = in6addr_loopback;
      std::uint32_t label = htonl(7);
      std::uint8_t action = 0;
      std::uint8_t share = 1;
      std::uint16_t flags = 1;
      std::array<std::uint32_t, 2> rest{};
    } const lease;
    constexpr int kFlowLabelManager = 32;
    const Descriptor other = open_socket(AF_INET6, SOCK_DGRAM);
    ASSERT_EQ(setsockopt(other.get(), IPPROTO_IPV6, kFlowLabelManager, &lease, sizeof lease), 0);
    Pair pair(on_ipv6_loopback(), on_ipv6_loopback());
    EXPECT_EQ(pair.write_all(), Status::kSuccess);
    EXPECT_TRUE(pair.arrived());
    EXPECT_EQ(pair.a.device.lock()->ports().backend().send_errors().latest, EINVAL);
  });
}

TEST_F(PacketBackend, UdpLosesNoPacketWhereTheKernelCannotSegment) {
  in_namespace([&] {
    ASSERT_TRUE(shell("ip link set lo up"));
    const std::unique_ptr<Backend> backend = open_backend(host(1));
    // The kernel does not segment for a socket that sends without checksums.
    for (int fd = 3; fd < 100; ++fd) setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &fd, sizeof fd);
    const Remote self{{host(1).addresses[0]}};
    for (int packet = 0; packet < 5; ++packet) backend->queue({self, Ev(), 24, {{}, wire::Write{}}});
    backend->flush();
    int arrived = 0;
    EXPECT_TRUE(eventually([&] {
      backend->receive(0, [&](const wire::Decoded& packet) { arrived += packet.intact() ? 1 : 0; });
      return arrived == 5;
    }));
    EXPECT_EQ(backend->send_errors().count, 1U);
  });
}

TEST_F(PacketBackend, AWriteThatTheKernelRefusesNamesTheCause) {
  in_namespace([&] {
    ASSERT_TRUE(shell("ip link set lo up"));
    End end(host(1), 8);
    end.channel.connect({.device = {{Address::parse("192.0.2.1")}}, .mtu = 1024}, {.retries = Retries{1, 0}});
    end.channel.write(0, 0, 8);
    EXPECT_NE(end.next().send_error, 0);
  });
}

TEST_F(PacketBackend, SendsExactFramesAndRepairsWhatASwitchTrims) {
  in_namespace([&] {
    std::set<std::string> paths;
    int writes = 0;
    int exact_nacks = 0;
    {
      const TestSwitch fabric([&](wire::ByteBuffer frame, const wire::Decoded& decoded) {
        EXPECT_TRUE(decoded.intact());
        const auto* const nack = std::get_if<wire::Nack>(&decoded.transport.body);
        if (nack != nullptr && nack->trimmed_udp_length == 4140) ++exact_nacks;
        if (decoded.payload.empty()) return frame;
        EXPECT_EQ(frame.size(), decoded.envelope.srh ? 4258U : 4234U);
        paths.insert(wire::address_text(decoded.envelope.outer->destination));
        if (++writes % 10 == 5) frame[15] |= 0x30;  // congestion experienced
        return writes % 10 == 0 ? wire::trim_frame(frame, 146, wire::Dscps().trimmed) : frame;
      });
      Pair pair(side('a'), side('b'));
      ASSERT_EQ(pair.write_all(), Status::kSuccess);
      EXPECT_TRUE(pair.arrived());
      EXPECT_GE(pair.a.statistics().counters.trims, 20U);
      EXPECT_GE(pair.a.statistics().counters.ecn_marks, 1U);
    }
    EXPECT_GE(exact_nacks, 20);
    EXPECT_THAT(paths, testing::ElementsAre("fc00:0:1::", "fc00:1:1::", "fc00:1::", "fc00::"));
  });
}

TEST_F(PacketBackend, GoesRoundAPathThatBlackHoles) {
  in_namespace([&] {
    std::atomic<int> dropped = 0;
    const TestSwitch fabric([&](wire::ByteBuffer frame, const wire::Decoded& decoded) {
      if (wire::address_text(decoded.envelope.outer->destination) != "fc00:1::") return frame;
      ++dropped;
      return wire::ByteBuffer();
    });
    Pair pair(side('a'), side('b'));
    ASSERT_EQ(pair.write_all(), Status::kSuccess);
    EXPECT_TRUE(pair.arrived());
    EXPECT_GT(dropped, 0);
    // On a busy host one loss may leave a doubt, but not one after another.
    EXPECT_TRUE(eventually([&] {
      return pair.a.statistics().counters.evs_retired > 0 || pair.write_all() != Status::kSuccess;
    }));
    EXPECT_GT(pair.a.statistics().counters.evs_retired, 0U);
  });
}

TEST_F(PacketBackend, NoticesItsOwnLinkGoDownAndComeBack) {
  in_namespace([&] {
    const TestSwitch fabric(pass);
    Options first = side('a');
    Options second = side('b');
    first.path_file = second.path_file = std::nullopt;
    Pair pair(first, second);
    for (const bool up : {false, true}) {
      ASSERT_TRUE(shell(up ? "ip link set sa1 up" : "ip link set sa1 down"));
      ASSERT_TRUE(eventually([&] { return pair.a.device.lock()->ports().up() == (up ? 3U : 1U); }));
      ASSERT_EQ(pair.write_all(), Status::kSuccess);
      EXPECT_TRUE(pair.arrived());
      EXPECT_EQ(pair.a.statistics().planes[1].data_packets > 0, up);
    }
  });
}

}  // namespace
}  // namespace weft::net::test
