// The scheduler of the first edge. A grant is 2,000 bytes, which its port sends in 2 us, and the window is
// 10,000.
#include "network/fabric/scheduled/grant_scheduler.h"

#include "network/fabric/fixture.h"

namespace weft::fabric::scheduled {
namespace {

struct SentGrant {
  Time time;
  std::uint32_t edge;
  std::int64_t total;
  bool operator==(const SentGrant&) const = default;
};

void PrintTo(const SentGrant& grant, std::ostream* out) {
  *out << grant.total << " bytes to edge " << grant.edge << " at " << grant.time.in_us() << " us";
}

class GrantSchedulerTest : public ChipTest {
 protected:
  static constexpr std::int64_t kEndless = 1'000'000'000;

  // Streams 0 and 1 come from edges 1 and 2 to port 0.
  void build(double overhead = 1) {
    build_chip(leaf(0));
    scheduler.emplace(*chip, spec, overhead, messages);
    scheduler->add_stream(1, 0, kDefaultClass);
    scheduler->add_stream(2, 0, kDefaultClass);
  }
  void request(std::uint32_t stream, const Demand& demand, Time now = {},
               MessageType type = MessageType::kRequest) {
    scheduler->handle_request(stream, make_message(type, {}, {}, demand), now);
  }
  static Packet frame_at(std::int64_t offset, bool congested = false) {
    Packet packet = data_packet();
    set_offset(packet, offset);
    set_label(packet, {.frame_bytes = kFrame, .congested = congested});
    return packet;
  }
  std::vector<SentGrant> grants_until(Time end) {
    std::vector<SentGrant> grants;
    for (Time now = scheduler->deadline(); now <= end; now = scheduler->deadline()) {
      run_chip(now);
      scheduler->step(now);
      for (; !messages.empty(); messages.pop_front()) {
        const Packet& grant = messages.front();
        EXPECT_EQ(type_of(grant), MessageType::kGrant);
        grants.push_back({now, config.edge_of(grant.ip().destination), grant.body_as<std::int64_t>()});
      }
    }
    return grants;
  }
  // Makes a grant take 2 us of all four uplinks, and lets every port want more than that allows.
  void build_with_scarce_uplinks() {
    config.scheduler.window = Time::ms(10);
    build(4 - ratio(*config.scheduler.message, *config.scheduler.grant));
    for (PortIndex port = 1; port < 4; ++port) scheduler->add_stream(2, port, kDefaultClass);
    for (std::uint32_t stream = 1; stream < 5; ++stream) request(stream, {.wanted = kEndless});
  }
  double grants_between(Time from, Time to) {
    grants_until(from);
    return static_cast<double>(grants_until(to).size());
  }

  Ring<Packet> messages;
  std::optional<GrantScheduler> scheduler;
};

TEST_F(GrantSchedulerTest, GrantsAreRunningTotalsAtThePortsRateUpToTheDemand) {
  build();
  request(0, {.wanted = 5000});
  EXPECT_THAT(grants_until(us(100)),
              ElementsAre(SentGrant{us(0), 1, 2000}, SentGrant{us(2), 1, 4000}, SentGrant{us(4), 1, 5000}));
}

TEST_F(GrantSchedulerTest, TheSpeedUpShortensTheTimeBetweenGrants) {
  config.scheduler.grant_speed_up = 1.25;
  build();
  request(0, {.wanted = 4000});
  EXPECT_EQ(grants_until(us(100)).at(1).time, Time::ns(1600));
}

TEST_F(GrantSchedulerTest, RequestersOfOnePortTakeTurnsWhateverTheyWant) {
  build();
  request(0, {.wanted = kEndless});
  request(1, {.wanted = 4000});
  EXPECT_THAT(grants_until(us(6)), ElementsAre(SentGrant{us(0), 1, 2000}, SentGrant{us(2), 2, 2000},
                                               SentGrant{us(4), 1, 4000}, SentGrant{us(6), 2, 4000}));
}

TEST_F(GrantSchedulerTest, GrantsStopAtTheWindowAndGoOnAsDataArrives) {
  build();
  request(0, {.wanted = kEndless});
  EXPECT_EQ(grants_until(us(50)).back().total, 10'000);
  scheduler->handle_data(0, frame_at(0), 0, us(50));
  EXPECT_THAT(grants_until(us(100)), ElementsAre(SentGrant{us(50), 1, 12'000}));
}

TEST_F(GrantSchedulerTest, DataThatWaitsToBeReorderedStillTakesUpTheWindow) {
  build();
  request(0, {.wanted = kEndless});
  grants_until(us(50));
  scheduler->handle_data(0, frame_at(0), kFrame, us(50));
  EXPECT_THAT(grants_until(us(60)), IsEmpty());
  scheduler->handle_release(0, 0, us(60));
  EXPECT_THAT(grants_until(us(100)), ElementsAre(SentGrant{us(60), 1, 12'000}));
}

TEST_F(GrantSchedulerTest, RequestersSplitTheWindowUntilOneHasBeenSilentForEightRepeatTimes) {
  build();
  request(0, {.wanted = kEndless});
  request(1, {.wanted = kEndless});
  // Three grants are the fewest that cover half the window.
  EXPECT_EQ(grants_until(us(100)).size(), 2U * 3);
  request(1, {.wanted = kEndless}, us(100));
  EXPECT_THAT(grants_until(us(200)), ElementsAre(SentGrant{us(160), 2, 8000}, SentGrant{us(162), 2, 10'000}));
}

TEST_F(GrantSchedulerTest, ARepeatedRequestMakesUpForALostGrant) {
  build();
  request(0, {.wanted = 2000});
  grants_until(us(20));
  request(0, {.wanted = 2000}, us(20), MessageType::kRepeat);
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_EQ(type_of(messages.front()), MessageType::kGrant);
  EXPECT_EQ(messages.front().body_as<std::int64_t>(), 2000);
}

TEST_F(GrantSchedulerTest, ARepeatedRequestFreesTheWindowOfDataThatWasLost) {
  build();
  request(0, {.wanted = kEndless});
  grants_until(us(50));
  request(0, {.wanted = kEndless, .sent = 10'000}, us(50), MessageType::kRepeat);
  EXPECT_EQ(grants_until(us(100)).back().total, 20'000);
}

TEST_F(GrantSchedulerTest, APortGrantsNothingWhileItsQueueExceedsHalfTheWindow) {
  build();
  add_backlog(0, 8);
  request(0, {.wanted = 2000});
  EXPECT_THAT(grants_until(us(100)), ElementsAre(SentGrant{us(3), 1, 2000}));
}

TEST_F(GrantSchedulerTest, AllPortsTogetherGrantNoMoreThanTheUplinksCarry) {
  build_with_scarce_uplinks();
  EXPECT_NEAR(grants_between(us(100), us(1100)), 500, 1);
}

TEST_F(GrantSchedulerTest, ACongestionMarkCutsThatRateByATenthAndEachLoopWithoutRestoresAFiftieth) {
  build_with_scarce_uplinks();
  scheduler->handle_data(0, frame_at(0, true), 0, Time());
  scheduler->handle_data(0, frame_at(1000), 0, config.control_loop);
  scheduler->handle_data(0, frame_at(2000), 0, config.control_loop * 2);
  EXPECT_NEAR(grants_between(us(100), us(1100)), 500 * (0.9 + 0.02), 1);
}

TEST_F(GrantSchedulerTest, UnrequestedDataAtALongQueueIsToldOfCongestionOnceInAControlLoop) {
  config.create = QueueCreation::kOnCongestion;
  build();
  scheduler->handle_data(0, frame_at(0), 0, Time());
  EXPECT_TRUE(messages.empty());
  add_backlog(0, 20);
  for (std::int64_t frame = 1; frame <= 10; ++frame)
    scheduler->handle_data(0, frame_at(frame * kFrame), 0, us(frame));
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_EQ(type_of(messages.front()), MessageType::kCongested);
}

}  // namespace
}  // namespace weft::fabric::scheduled
