// The queues of the first edge. NICs 0 to 3 are its own, and the others lie across the fabric.
#include "network/fabric/scheduled/ingress_queues.h"

#include "network/fabric/fixture.h"

namespace weft::fabric::scheduled {
namespace {

class IngressQueuesTest : public ChipTest {
 protected:
  void build(const EcnRule& ecn = {}) {
    build_chip(leaf(0));
    spec.ecn.front() = ecn;
    queues.emplace(*chip, spec, messages);
  }
  // Packets are numbered in the order in which they are added.
  void add(std::uint32_t destination, int frames) {
    for (; frames > 0; --frames) queues->add(data_packet(added++, destination, now), context);
    collect_requests();
  }
  void receive(MessageType type, std::uint32_t from, auto body) {
    queues->handle(make_message(type, NicAddress{from}, {}, body), now);
    collect_requests();
  }
  void grant(std::uint32_t from, std::int64_t total) { receive(MessageType::kGrant, from, total); }
  Packets departures(bool fabric_has_room = true) {
    Packets packets;
    while (auto* const list = queues->next_to_depart([&](ClassId) { return fabric_has_room; })) {
      if (const auto departure = queues->depart(*list, now, context)) packets.push_back(departure->packet);
    }
    return packets;
  }
  void run_until(Time end) {
    while (queues->deadline() <= end) {
      now = queues->deadline();
      queues->step(now, context);
      collect_requests();
    }
    now = end;
  }
  void collect_requests() {
    for (; !messages.empty(); messages.pop_front()) {
      const Packet& message = messages.front();
      if (type_of(message) == MessageType::kRepeat) {
        repeats.push_back(now);
      } else {
        requests.emplace_back(now, index_of(message.ip().destination), message.body_as<Demand>().wanted);
      }
    }
  }

  using Request = std::tuple<Time, std::uint32_t, std::int64_t>;  // when, to whom and for what total

  Ring<Packet> messages;
  std::optional<IngressQueues> queues;
  std::vector<Request> requests;
  std::vector<Time> repeats;
  std::uint32_t added = 0;
  Time now;
};

TEST_F(IngressQueuesTest, AQueueRequestsItsRunningTotalAtMostOnceInAnInterval) {
  build();
  add(4, 3);
  run_until(us(10));
  EXPECT_THAT(requests, ElementsAre(Request{us(0), 4, 1000}, Request{us(1), 4, 3000}));
}

TEST_F(IngressQueuesTest, APacketLeavesOnceItsFirstByteIsGrantedAndCarriesItsOffset) {
  build();
  add(4, 4);
  EXPECT_THAT(departures(), IsEmpty());
  grant(4, 2000);
  EXPECT_THAT(ids_of(departures()), ElementsAre(0, 1));
  grant(4, 2001);
  const Packets last = departures();
  ASSERT_THAT(ids_of(last), ElementsAre(2));
  EXPECT_EQ(offset_of(last[0]), 2000U);
  EXPECT_EQ(queues->packets_queued(), 1U);
}

TEST_F(IngressQueuesTest, AGrantThatWasOvertakenTakesNothingBack) {
  build();
  add(4, 4);
  grant(4, 3000);
  grant(4, 1000);
  EXPECT_EQ(departures().size(), 3U);
}

TEST_F(IngressQueuesTest, GrantedQueuesTakeTurnsAndOneWithoutAGrantBlocksNoOther) {
  build();
  for (const std::uint32_t destination : {4U, 5U, 8U}) add(destination, 2);
  grant(5, 2000);
  grant(8, 2000);
  EXPECT_THAT(ids_of(departures()), ElementsAre(2, 4, 3, 5));
}

TEST_F(IngressQueuesTest, ANewQueuePushesItsAllowanceWithoutAGrant) {
  config.scheduler.push = Bytes(2000);
  build();
  add(4, 4);
  EXPECT_THAT(ids_of(departures()), ElementsAre(0, 1));
}

TEST_F(IngressQueuesTest, FullUplinksHoldOnlyDataThatMustCrossTheFabric) {
  build();
  add(4, 1);
  add(1, 1);
  grant(4, 1000);
  grant(1, 1000);
  queues->add(control_packet(9, 8), context);
  EXPECT_THAT(ids_of(departures(false)), ElementsAre(1, 9));
  EXPECT_THAT(ids_of(departures(true)), ElementsAre(0));
}

TEST_F(IngressQueuesTest, AnUnansweredRequestIsRepeatedWithBackOffUntilTheQueueStarves) {
  build();
  add(4, 3);
  run_until(us(1000) - kInstant);
  // The wait doubles from 20 us up to 16 times that.
  EXPECT_THAT(repeats, ElementsAre(us(20), us(40), us(80), us(160), us(320), us(640), us(960)));
  EXPECT_EQ(counters.watchdog_drops, 0U);
  run_until(us(1000));
  EXPECT_EQ(counters.watchdog_drops, 3U);
  EXPECT_EQ(queues->packets_queued(), 0U);
}

TEST_F(IngressQueuesTest, AHoldStopsAGrantedQueueForTheTimeGiven) {
  build();
  add(4, 1);
  grant(4, 1000);
  receive(MessageType::kHold, 4, us(5));
  EXPECT_THAT(departures(), IsEmpty());
  run_until(us(5) - kInstant);
  EXPECT_THAT(departures(), IsEmpty());
  run_until(us(5));
  EXPECT_EQ(departures().size(), 1U);
}

TEST_F(IngressQueuesTest, APacketIsMarkedByTheDataLeftBehindInItsQueue) {
  build({.kmin = 1500, .kmax = 1500});
  add(4, 4);
  grant(4, 4000);
  EXPECT_THAT(marks_of(departures()), ElementsAre(true, true, false, false));
}

TEST_F(IngressQueuesTest, WithThePoolExhaustedAQueueWaitsUntilAnotherEmpties) {
  config.queues = 1;
  build();
  add(4, 1);
  add(8, 1);
  run_until(us(7));
  grant(4, 1000);
  EXPECT_THAT(ids_of(departures()), ElementsAre(0));
  run_until(us(10));
  EXPECT_THAT(requests, ElementsAre(Request{us(0), 4, 1000}, Request{us(7), 8, 1000}));
  EXPECT_EQ(chip->stats().peak_live_queues, 1);
}

TEST_F(IngressQueuesTest, WithThePoolExhaustedAQueueMayBeSetToSendWithoutGrants) {
  config.queues = 1;
  config.exhausted = PoolExhaustion::kPush;
  build();
  add(4, 1);
  add(8, 2);
  EXPECT_THAT(ids_of(departures()), ElementsAre(1, 2));
  EXPECT_EQ(chip->stats().packets_without_queue, 2);
}

TEST_F(IngressQueuesTest, AQueueThatHasIdledIsFreedAndMayPushAgain) {
  config.scheduler.push = Bytes(kFrame);
  config.idle = us(100);
  build();
  add(4, 1);
  EXPECT_EQ(departures().size(), 1U);
  run_until(us(99));
  add(4, 1);
  EXPECT_THAT(departures(), IsEmpty());
  grant(4, 2000);
  EXPECT_EQ(departures().size(), 1U);
  run_until(us(199));
  add(4, 1);
  EXPECT_EQ(departures().size(), 1U);
}

TEST_F(IngressQueuesTest, AQueueCreatedOnCongestionSendsFreelyUntilItIsNotified) {
  config.create = QueueCreation::kOnCongestion;
  build();
  add(4, 2);
  EXPECT_EQ(departures().size(), 2U);
  receive(MessageType::kCongested, 4, std::int64_t{0});
  add(4, 1);
  EXPECT_THAT(departures(), IsEmpty());
  EXPECT_THAT(requests, ElementsAre(Request{us(0), 4, 3000}));
}

}  // namespace
}  // namespace weft::fabric::scheduled
