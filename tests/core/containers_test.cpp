// The hot containers, each against the standard library's plain equivalent.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "core/containers/calendar_queue.h"
#include "core/containers/deadlines.h"
#include "core/containers/lockstep_queue.h"
#include "core/containers/ring.h"
#include "core/containers/sequence_set.h"
#include "core/random.h"

namespace weft {
namespace {

TEST(Psn, DistancesGoTheShortWayRoundTheWrap) {
  EXPECT_EQ(Psn(0xFFFFFF) + 3, Psn(2));
  EXPECT_EQ(Psn(2) - Psn(0xFFFFFF), 3);
  EXPECT_EQ(Psn(0xFFFFFF) - Psn(2), -3);
  EXPECT_EQ(unwrap(Psn(1), 0x2FFFFFE), 0x3000001);
}

TEST(Serializer, IsNeverFasterThanTheRateAndAtMostAPicosecondOrTwoSlower) {
  for (const Rate rate : {Rate::mbps(1), Rate::gbps(100), Rate::gbps(800) / 3, Rate::gbps(3200)}) {
    for (const std::uint32_t bytes : {26U, 4258U, 65535U}) {
      const auto excess = (Serializer(rate).time_for(bytes) - rate.time_for(Bytes(bytes))).in_ps();
      EXPECT_TRUE(excess >= 0 && excess <= 2) << excess;
    }
  }
}

TEST(Ring, BehavesAsADeque) {
  Random random(1);
  Ring<std::uint64_t> ring;
  std::deque<std::uint64_t> plain;
  for (int step = 0; step < 5000; ++step) {
    if (plain.empty() || random.chance(0.55)) {
      ring.push_back(plain.emplace_back(random.bits()));
    } else {
      ring.pop_front();
      plain.pop_front();
    }
    ASSERT_EQ(ring.size(), plain.size());
    const std::uint32_t index = random.below(ring.size());
    ASSERT_TRUE(plain.empty() || ring[index] == plain[index]);
  }
}

TEST(SequenceSet, BehavesAsASet) {
  Random random(2);
  SequenceSet set(-5);
  std::set<Sequence> above;
  Sequence missing = -5;
  for (int step = 0; step < 5000; ++step) {
    const Sequence number = missing - 3 + random.below(random.chance(0.8) ? 6 : 200);
    if (step % 50 == 0) {
      set.insert_below(number);
      missing = std::max(missing, number);
    } else {
      ASSERT_EQ(set.insert(number), number >= missing && above.insert(number).second);
    }
    while (above.contains(missing)) ++missing;
    above.erase(above.begin(), above.lower_bound(missing));
    ASSERT_EQ(set.first_missing(), missing);
    ASSERT_EQ(set.held(), above.size());

    const Sequence base = missing - 70 + random.below(200);
    std::uint64_t bits = 0;
    for (int bit = 0; bit < 64; ++bit) {
      if (base + bit < missing || above.contains(base + bit)) bits |= 1ULL << bit;
    }
    ASSERT_EQ(set.bits_from(base), bits);
  }
}

TEST(Deadlines, FindsTheEarliestAndOfEqualOnesTheFirst) {
  Random random(3);
  Deadlines deadlines(13);
  std::vector<Time> plain(13, Time::never());
  for (int step = 0; step < 2000; ++step) {
    const std::uint32_t index = random.below(13);
    // Later on they lie hours apart, which is more than a key holds.
    const Time far = Time::seconds(5000) * random.below(static_cast<std::uint32_t>(1 + step / 500));
    const Time time =
        random.chance(step % 200 < 50 ? 0.9 : 0.2) ? Time::never() : far + Time::ns(random.below(9));
    if (random.chance(0.3)) {
      deadlines.bring_forward(index, time);
      plain[index] = std::min(plain[index], time);
    } else {
      deadlines.set(index, plain[index] = time);
    }
    ASSERT_EQ(deadlines.earliest_index(), std::ranges::min_element(plain) - plain.begin());
    ASSERT_TRUE(deadlines.earliest() == std::ranges::min(plain));
  }
}

TEST(CalendarQueue, GivesEventsInOrderOfTimeAndThenOfAdding) {
  Random random(4);
  CalendarQueue<int> queue;
  std::multimap<Time, int> plain;
  Time now;
  for (int step = 0; step < 20'000; ++step) {
    if (plain.empty() || random.chance(step % 4000 < 2000 ? 0.6 : 0.4)) {
      const Time at = now + Time::ns(5) * random.below(random.chance(0.5) ? 20 : 5000);
      queue.add(now, at, step);
      plain.emplace(at, step);
    } else {
      now = plain.begin()->first;
      ASSERT_EQ(queue.take(), plain.extract(plain.begin()).mapped());
    }
    ASSERT_TRUE(queue.next() == (plain.empty() ? Time::never() : plain.begin()->first));
    std::ptrdiff_t soon = 0;
    queue.for_each_before(now + Time::ns(50), [&](int /*item*/) { ++soon; });
    ASSERT_EQ(soon, std::distance(plain.begin(), plain.lower_bound(now + Time::ns(50))));
  }
}

TEST(LockstepQueue, GivesTheOrderOfAnEventQueue) {
  Random random(1);
  EventQueue<int> plain;
  LockstepQueue<int> runs;
  Time now;
  for (int item = 0; item < 50'000; ++item) {
    const Time at = now + Time::ps(random.below(item % 2 == 0 ? 4 : 5000));
    plain.add(at, item);
    runs.add(at, item);
    for (std::uint32_t taken = random.below(3); taken > 0 && plain.size() > 0; --taken) {
      now = plain.next();
      ASSERT_EQ(runs.next(), now);
      ASSERT_EQ(runs.take_due(now), plain.take_due(now));
    }
  }
}

}  // namespace
}  // namespace weft
