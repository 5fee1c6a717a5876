// The engine with units that know no protocol.
#include "sim/engine/engine.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

#include "support/oracle.h"
#include "support/thread_team.h"

namespace weft::engine {
namespace {

constexpr Time kLookahead = Time::us(1);

// Passes tokens on at random, some of them over very long links, and keeps a digest of the order in which
// they came.
class Relay final : public Unit {
 public:
  Relay(std::uint32_t id, std::uint32_t units) : id_(id), random_(id), last_arrivals_(units) {}

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    ++calls;
    const auto start_if_due = [&](Time now) {
      if (start_ > now) return;
      for (int token = 0; token < 40; ++token) pass(start_, 30, context);
      start_ = Time::never();
    };
    for (const InboxEntry& arrival : inbox) {
      const Packet& packet = *arrival.packet;
      start_if_due(packet.arrival);
      digest = mix(mix(digest, static_cast<std::uint64_t>(packet.arrival.in_ps())), packet.ingress);
      ++context.counters.packets_delivered;
      if (packet.entropy > 0) pass(packet.arrival, packet.entropy - 1U, context);
    }
    start_if_due(end - Time::ps(1));
    return start_;
  }

  std::uint64_t digest = 0;
  std::uint64_t calls = 0;

 private:
  void pass(Time now, std::uint32_t hops_left, UnitContext& context) {
    const std::uint32_t to = random_.below(static_cast<std::uint32_t>(last_arrivals_.size()));
    // Whole multiples of 100 ns make many ties between senders.
    const Time delay = kLookahead + Time::ns(100) * random_.below(random_.chance(0.02) ? 300 : 8);
    Packet packet;
    packet.arrival = last_arrivals_[to] = std::max(now + delay, last_arrivals_[to] + Time::ns(100));
    packet.ingress = id_;
    packet.entropy = static_cast<std::uint16_t>(hops_left);
    context.outbox.append(UnitId{to}) = packet;
  }

  std::uint32_t id_;
  Random random_;
  std::vector<Time> last_arrivals_;
  Time start_ = id_ % 2 == 0 ? Time() : Time::seconds(100);
};

struct Relays {
  Relays() {
    for (std::uint32_t id = 0; id < 11; ++id)
      units.push_back(owned.emplace_back(std::make_unique<Relay>(id, 11)).get());
  }
  std::vector<std::uint64_t> finish(Scheduler&& scheduler) const {
    scheduler.run_until(Time::us(7));
    std::vector<std::uint64_t> seen{scheduler.packets_on_links()};
    scheduler.run_until(Time::never());
    EXPECT_EQ(scheduler.counters().packets_delivered, 11 * 40 * 31);
    for (const auto& relay : owned) seen.push_back(relay->digest);
    return seen;
  }

  std::vector<std::unique_ptr<Relay>> owned;
  std::vector<Unit*> units;
};

TEST(Engine, DeliversInTheOraclesOrderOnAnyNumberOfThreads) {
  const Relays reference;
  const std::vector<std::uint64_t> expected = reference.finish(test::Oracle(reference.units));
  for (const unsigned threads : {1U, 2U, 16U}) {
    const Relays relays;
    EXPECT_EQ(relays.finish(Engine(relays.units, {kLookahead, threads, threads, 0})), expected) << threads;
    const Relays mixed;
    EXPECT_EQ(mixed.finish(Engine(mixed.units, {kLookahead, threads, threads, 60})), expected)
        << "with light windows on one of " << threads;
  }
}

TEST(Engine, DeliversAlikeWhenItsUnitsAreInThreeProcesses) {
  const Relays reference;
  reference.finish(test::Oracle(reference.units));
  const Relays relays;
  test::ThreadTeam::run(3, [&](Team& team) {
    std::vector<Place> places;
    std::vector<Unit*> units;
    for (std::uint32_t id = 0; id < relays.units.size(); ++id) {
      places.push_back({id % 3, id / 3 % 2});
      units.push_back(id % 3 == team.member() ? relays.units[id] : nullptr);
    }
    Engine(units,
           {.lookahead = kLookahead, .threads = 2, .least_shared_work = 0, .places = places, .team = &team})
        .run_until(Time::never());
  });
  for (std::size_t id = 0; id < relays.owned.size(); ++id)
    EXPECT_EQ(relays.owned[id]->digest, reference.owned[id]->digest);
}

TEST(Engine, AnInterruptStopsItWithinAWindowAndLosesNoPacket) {
  const Relays relays;
  std::atomic<bool> interrupt = false;
  Engine engine(relays.units, {.lookahead = kLookahead, .interrupt = &interrupt});
  engine.run_until(Time::us(7));
  EXPECT_FALSE(engine.interrupted_at());
  const std::uint64_t delivered = engine.counters().packets_delivered;
  interrupt = true;
  engine.run_until(Time::never());
  EXPECT_EQ(engine.interrupted_at(), Time::us(8));
  EXPECT_EQ(engine.counters().packets_delivered, delivered);
  EXPECT_EQ(engine.packets_on_links(), 6 * 40);
}

TEST(Engine, JumpsOverIdleTime) {
  const Relays relays;
  relays.finish(Engine(relays.units, {kLookahead}));
  EXPECT_LT(relays.owned[0]->calls, 5000) << "of the 100 million windows that pass";
}

TEST(Engine, ALookaheadThatIsTooLongIsCaughtOnWhicheverThreadItShows) {
  const Relays relays;
  Engine engine(relays.units, {.lookahead = kLookahead * 3, .threads = 2, .least_shared_work = 0});
  EXPECT_THROW(engine.run_until(Time::never()), std::logic_error);
}

TEST(InboxSorter, SortsArrivalsThatAreSpreadOrBunched) {
  Random random(1);
  InboxSorter sorter;
  for (const std::uint32_t instants : {1U, 3U, 1'000'000U}) {
    for (const std::size_t count : {2U, 12U, 13U, 2000U}) {
      std::vector<InboxEntry> arrivals(count);
      for (InboxEntry& arrival : arrivals)
        arrival.order = std::uint64_t{random.below(instants)} << 32 | random.bits() >> 32;
      std::vector<InboxEntry> expected = arrivals;
      std::ranges::sort(expected, {}, &InboxEntry::order);
      EXPECT_TRUE(std::ranges::equal(sorter.sort(arrivals, kLookahead), expected, {}, &InboxEntry::order,
                                     &InboxEntry::order));
    }
  }
}

}  // namespace
}  // namespace weft::engine
