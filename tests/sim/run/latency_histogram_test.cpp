#include "sim/host/latency_histogram.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/random.h"
#include "support/printers.h"

namespace weft::sim {
namespace {

TEST(LatencyHistogram, QuantilesAreThoseOfTheSortedValuesHoweverTheyWereSplit) {
  Random random(1);
  std::vector<std::uint64_t> values(20'000);
  std::array<LatencyHistogram, 3> parts;
  LatencyHistogram whole;
  for (std::uint64_t& ticks : values) {
    ticks = static_cast<std::uint64_t>(std::exp2(10 + 20 * random.unit()));
    parts.at(random.below(2)).add(ticks);
    whole.add(ticks);
  }
  parts[2].add(parts[1]);
  parts[2].add(parts[0]);
  std::ranges::sort(values);
  const auto exact = [&](std::size_t rank) {
    return kStampTick * static_cast<std::int64_t>(values[rank - 1]);
  };
  for (const std::size_t rank : {1, 10'000, 19'800, 19'980}) {
    const double share = (static_cast<double>(rank) - 0.5) / 20'000;
    EXPECT_NEAR(ratio(whole.quantile(share), exact(rank)), 1, 0.004) << rank;
    EXPECT_EQ(parts[2].quantile(share), whole.quantile(share));
  }
  EXPECT_EQ(parts[2].quantile(1), exact(20'000));
}

TEST(LatencyHistogram, AStampThatHasWrappedStillGivesTheTimeUnderWay) {
  Packet packet;
  const Time wrap = kStampTick * (std::int64_t{1} << 40);
  packet.body[0] = send_stamp(wrap - kStampTick * 3) | 12345;
  packet.arrival = wrap + kStampTick * 4;
  EXPECT_EQ(ticks_under_way(packet), 7U);
}

}  // namespace
}  // namespace weft::sim
