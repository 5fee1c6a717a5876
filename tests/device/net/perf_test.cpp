#include <future>

#include "core/error.h"
#include "device/net/fixture.h"
#include "device/perf/client.h"
#include "device/perf/protocol.h"
#include "device/perf/server.h"

namespace weft::net::test {
namespace {

class Perf : public testing::Test {
 protected:
  const Address address = host(2).addresses[0];
  perf::Server server{host(2, 2), address, 0};
  std::future<perf::ClientResult> served =
      std::async(std::launch::async, [this] { return server.serve_one(); });
};

TEST_F(Perf, VerifiesEveryByteOfMoreThanARing) {
  const Bytes size(perf::kRingSize + perf::kMessageSize + 3);
  perf::Client client(host(1, 2), address.text(), server.port());
  const perf::WriteResult result = client.write({size});
  EXPECT_EQ(result.failure, std::nullopt);
  EXPECT_EQ(result.verified.count(), size.count());
  EXPECT_EQ(result.counters.data_packets, divide_up<std::uint64_t>(size.count(), 4096));
  EXPECT_EQ(result.planes.size(), 2U);
  EXPECT_FALSE(result.latencies.empty());
  EXPECT_EQ(served.get().verified.count(), size.count());
}

TEST_F(Perf, TheServerFindsOneWrongBit) {
  const perf::LineSocket socket = perf::LineSocket::connect(address.text(), server.port());
  Device device(host(1, 2));
  Channel channel(device, 1008);
  socket.send(perf::introduction(device, channel.qp_info()));
  const Channel::QpInfo qp_info = perf::read_introduction(socket.receive(), device);
  channel.post_receives(1);
  channel.connect(qp_info);
  perf::Stream(qp_info).fill(channel.buffer());
  channel.buffer()[1000] ^= 1;
  channel.write(0, 0, 1001, 0);
  channel.write(1, 0, 0, 0);
  EXPECT_EQ(served.get().failure, "some bytes were wrong");
}

TEST_F(Perf, ProbesEveryEvOfEveryPlane) {
  const std::vector<perf::PathResult> paths = perf::Client(host(1, 2), address.text(), server.port()).probe();
  EXPECT_EQ(paths.size(), 32U);
  for (const perf::PathResult& path : paths) EXPECT_TRUE(path.round_trip) << path.route;
}

TEST_F(Perf, SaysWhenTheEndsDoNotMatch) {
  EXPECT_THAT([&] { perf::Client(host(1, 3), address.text(), server.port()); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("planes=3")));
  EXPECT_TRUE(served.get().failure);
}

TEST(PerfStream, ShowsAStaleOrDamagedMessage) {
  const perf::Stream stream({});
  std::vector<std::uint8_t> source(40);
  stream.fill(source);
  const std::span<std::uint8_t> bytes = std::span(source).subspan(perf::Stream::offset_of(1), 27);
  EXPECT_TRUE(stream.matches(1, bytes));
  EXPECT_FALSE(stream.matches(1 + perf::kSlots, bytes));
  for (std::uint8_t& byte : bytes) {
    byte ^= 0x80;
    EXPECT_FALSE(stream.matches(1, bytes));
    byte ^= 0x80;
  }
}

}  // namespace
}  // namespace weft::net::test
