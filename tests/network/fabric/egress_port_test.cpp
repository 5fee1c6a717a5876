// One port, given packets and link frames by hand: whose turn it is among its classes.
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "network/fabric/ports/served_port.h"
#include "support/printers.h"

namespace weft::fabric {
namespace {

// At 8 Gb/s a byte takes a nanosecond.
class EgressPortTest : public testing::Test {
 protected:
  void make_port(std::vector<ClassSpec> classes, const std::vector<QueueLimits>& queues = {}) {
    std::ranges::copy(queues, rules.queues.begin());
    port.emplace(QueuedPortSpec{.port = {{.rate = Rate::gbps(8), .sink = &sent}, std::move(classes)},
                                .rules = &rules});
  }

  void offer(std::uint8_t class_id, int count, std::uint16_t bytes = 1000, Time now = {}) {
    for (; count > 0; --count) {
      Packet packet;
      packet.class_id = ClassId{class_id};
      packet.code_point = CodePoint::kTrimmable;
      packet.wire_bytes = bytes;
      if (!port->admit(packet, now, context)) continue;
      port->wake_for(packet, now);
      port->enqueue(pool, packet, now, context);
    }
  }

  void serve(Time now) {
    port->serve(pool, now, context, [](const Packet&) {});
  }
  void run_until(Time end) {
    while (port->serve_at() < end) serve(port->serve_at());
  }
  void frame(Time now, const LinkFrame& frame) {
    port->handle_frame(now, frame);
    serve(now);
  }

  std::vector<int> classes_sent() const {
    std::vector<int> order;
    for (std::uint32_t index = 0; index < sent.size(); ++index) {
      if (sent[index].kind == PacketKind::kWrite) order.push_back(index_of(sent[index].class_id));
    }
    return order;
  }
  std::int64_t count_sent(int class_id) const { return std::ranges::count(classes_sent(), class_id); }

  ChunkStore store;
  UnitContext context{Outbox(1, store)};
  Ring<Packet> sent;
  PacketPool pool;
  QueueRules rules{.trimmed_wire_bytes = 100};
  std::optional<ServedPort> port;
};

TEST_F(EgressPortTest, OneClassSendsBackToBackAndHasNoGateUntilItsFirstPause) {
  make_port({});
  offer(0, 3);
  run_until(Time::us(2));
  EXPECT_FALSE(port->may_be_held());
  frame(Time::ns(1500), {LinkFrame::Kind::kPause, Time::us(5).in_ps()});
  run_until(Time::never());
  ASSERT_EQ(sent.size(), 3U);
  EXPECT_EQ(sent[1].arrival, Time::us(2));
  EXPECT_EQ(sent[2].arrival, Time::ns(7500));
  EXPECT_EQ(port->stats(Time::ms(1)).paused, Time::us(5));
}

TEST_F(EgressPortTest, AHigherPriorityGoesFirstButDoesNotCutAPacketShort) {
  make_port({{{.priority = 0}}, {{.priority = 2}}, {{.priority = 1}}});
  offer(0, 2);
  serve(Time());
  offer(2, 2, 1000, Time::ns(1));
  offer(1, 2, 1000, Time::ns(2));
  run_until(Time::never());
  EXPECT_EQ(classes_sent(), (std::vector{0, 1, 1, 2, 2, 0}));
}

TEST_F(EgressPortTest, EqualPrioritiesShareBytesByWeightWhateverTheirPacketsSizes) {
  make_port({{{.weight = 3}}, {{.weight = 1}}});
  offer(0, 2000, 500);
  offer(1, 250, 4000);
  run_until(Time::ms(1));
  EXPECT_NEAR(static_cast<double>(count_sent(0) * 500), 750'000, 5000);
  EXPECT_NEAR(static_cast<double>(count_sent(1) * 4000), 250'000, 5000);
}

TEST_F(EgressPortTest, AClassSavesNothingUpWhileItIsIdle) {
  make_port({{}, {}});
  offer(0, 200);
  run_until(Time::us(100));
  offer(1, 100, 1000, Time::us(100));
  run_until(Time::us(120));
  EXPECT_NEAR(static_cast<double>(count_sent(1)), 10, 1);
}

TEST_F(EgressPortTest, APauseOfOneClassStopsNoOtherAndNoControlPacket) {
  make_port({{{.priority = 1}}, {}});
  frame(Time(), {LinkFrame::Kind::kPause, Time::us(10).in_ps(), ClassId{0}});
  offer(0, 1);
  run_until(Time::us(1));
  offer(1, 2, 1000, Time::us(1));
  run_until(Time::us(5));
  Packet ack;
  ack.kind = PacketKind::kAck;
  ack.wire_bytes = 100;
  port->offer_control(ack, Time::us(5), context);
  run_until(Time::never());
  EXPECT_EQ(classes_sent(), (std::vector{1, 1, 0}));
  EXPECT_EQ(sent[2].arrival, Time::ns(5100));
  EXPECT_EQ(sent[3].arrival, Time::us(11));
}

TEST_F(EgressPortTest, EachClassSpendsItsOwnCreditAndAsksForMoreInItsOwnName) {
  make_port({{.credit = Bytes(100'000)}, {.credit = Bytes(1500)}});
  offer(0, 4);
  offer(1, 4);
  run_until(Time::us(9));
  EXPECT_EQ(count_sent(0), 4);
  EXPECT_EQ(count_sent(1), 2) << "a packet may start while no more than the limit has been sent";
  const auto sync = sent.back().body_as<LinkFrame>();
  EXPECT_EQ(sync.kind, LinkFrame::Kind::kCreditSync);
  EXPECT_EQ(sync.amount, 2000);
  EXPECT_EQ(sync.class_id, ClassId{1});
  frame(Time::us(9), {LinkFrame::Kind::kCreditLimit, 2000, ClassId{1}});
  run_until(Time::us(15));
  EXPECT_EQ(count_sent(1), 3);
}

TEST_F(EgressPortTest, EachClassTrimsAndMarksByItsOwnLimitsAndATrimmedPacketKeepsItsClass) {
  make_port({{}, {}}, {{.ecn = {.kmin = 4500, .kmax = 4500}}, {.data = 2400, .trimmed = 300}});
  offer(0, 10);
  offer(1, 10);
  const PortStats before = port->stats(Time());
  EXPECT_EQ(before.queue, Bytes(13'000));
  EXPECT_EQ(before.trims, 3U);
  EXPECT_EQ(before.drops, 4U);
  port->drain(pool, Time::ms(1), context);
  EXPECT_EQ(count_sent(1), 6);
  EXPECT_EQ(port->stats(Time::ms(1)).ecn_marks, 5U);
  for (std::uint32_t index = 0; index < sent.size(); ++index) {
    EXPECT_FALSE(sent[index].class_id == kDefaultClass ? is_trimmed(sent[index].code_point)
                                                       : sent[index].congestion_experienced);
  }
}

TEST_F(EgressPortTest, AFlushDropsOneClassAndCountsEachPacket) {
  make_port({{}, {}}, {{}, {.data = 1000}});
  offer(0, 2);
  offer(1, 5);
  port->flush(pool, ClassId{1}, context.counters.watchdog_drops);
  EXPECT_EQ(context.counters.watchdog_drops, 5U);
  EXPECT_EQ(pool.waiting(), 2U);
  EXPECT_EQ(port->backlogged(), class_bit(kDefaultClass));
}

}  // namespace
}  // namespace weft::fabric
