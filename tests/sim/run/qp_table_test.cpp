#include "sim/host/qp_table.h"

#include <gtest/gtest.h>

#include <memory>

#include "core/random.h"

namespace weft::sim {
namespace {

// Longer than one word of the bitmap covers, and it owns something.
struct ParkedThing {
  std::array<std::uint32_t, 101> numbers{};
  std::shared_ptr<int> owned;
};

TEST(QpTable, GivesBackEveryBitAndFreesWhatParkedQpsOwn) {
  constexpr std::uint32_t kSlots = kFewQps + 6;
  const auto owned = std::make_shared<int>();
  {
    Random random(5);
    QpTable<ParkedThing> table(kSlots);
    std::vector<ParkedThing> plain(kSlots);
    for (std::uint32_t slot = 0; slot < kSlots; ++slot)
      table.add(slot, [&] { return ParkedThing{{}, owned}; });
    for (int step = 0; step < 3000; ++step) {
      const std::uint32_t slot = random.below(kSlots);
      table.inspect(slot, [&](const ParkedThing& seen) { ASSERT_EQ(seen.numbers, plain[slot].numbers); });
      ParkedThing& thing = table.is_parked(slot) ? table.unpark(slot) : *table.if_whole(slot);
      const std::uint32_t changed = random.below(101);
      thing.numbers.at(changed) = plain[slot].numbers.at(changed) = random.below(3) << random.below(31);
      if (random.chance(0.7)) table.park(slot, random.chance(0.5) ? QpUse::kPayload : QpUse::kSignals);
    }
    EXPECT_EQ(owned.use_count(), kSlots + 1);
  }
  EXPECT_EQ(owned.use_count(), 1);
}

}  // namespace
}  // namespace weft::sim
