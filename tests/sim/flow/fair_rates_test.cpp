// Fair rates against their definition, as demands come and go.
#include "sim/flow/fabric/fair_rates.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "core/random.h"

namespace weft::flow {
namespace {

constexpr std::uint32_t kLinks = 12;
constexpr double kRounding = 1e-5;

struct Running {
  Demand demand;
  double least_seconds = 0;
};

Running draw(Random& random) {
  Running each{.least_seconds = random.below(3) == 0 ? random.unit() : 0};
  for (int hop = 0; hop < 3; ++hop)
    each.demand.loads.push_back({LinkId{random.below(kLinks)}, 1 + 9 * random.unit()});
  merge_loads(each.demand.loads);
  each.demand.largest_flow = 1 + random.unit();
  return each;
}

// Rates are max-min fair if each demand is at its own limit, or has a full link on which no other is faster.
void expect_fair(const FairRates& fair, const std::map<DemandId, Running>& running,
                 const std::vector<Rate>& rates) {
  std::vector<double> load(kLinks);
  std::vector<double> fastest(kLinks);
  for (const auto& [id, each] : running) {
    for (const auto& [link, bytes] : each.demand.loads) {
      load[index_of(link)] +=
          bytes * 8 / fair.seconds(id) / static_cast<double>(rates[index_of(link)].in_bps());
      fastest[index_of(link)] =
          std::max(fastest[index_of(link)], each.demand.largest_flow / fair.seconds(id));
    }
  }
  EXPECT_LE(std::ranges::max(load), 1 + kRounding);
  for (const auto& [id, each] : running) {
    const double rate = each.demand.largest_flow / fair.seconds(id);
    const auto holds_it = [&](const LinkLoad& on) {
      return load[index_of(on.link)] > 1 - kRounding && rate > fastest[index_of(on.link)] * (1 - kRounding);
    };
    EXPECT_GE(fair.seconds(id), each.least_seconds * (1 - kRounding));
    EXPECT_TRUE(fair.seconds(id) < each.least_seconds * (1 + kRounding) ||
                std::ranges::any_of(each.demand.loads, holds_it));
  }
}

TEST(FairRates, StayMaxMinFairThroughEveryChangeAndReportEachRateThatChanged) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Rate> rates(kLinks);
    for (Rate& rate : rates) rate = Rate::bps(8) * (1 + random.below(100));
    FairRates fair(rates);
    std::map<DemandId, Running> running;
    std::map<DemandId, double> reported;
    for (int round = 0; round < 100; ++round) {
      for (std::uint32_t changes = 1 + random.below(3); changes > 0; --changes) {
        const DemandId id{random.below(24)};
        if (running.contains(id)) {
          fair.remove(id);
          running.erase(id);
          continue;
        }
        const Running& added = running[id] = draw(random);
        fair.add(id, added.demand, added.least_seconds);
      }
      if (round % 3 == 0) {
        for (const DemandId id : fair.admit()) reported[id] = fair.seconds(id);
        continue;
      }
      for (const DemandId id : fair.update()) reported[id] = fair.seconds(id);
      for (const auto& [id, each] : running) EXPECT_EQ(reported.at(id), fair.seconds(id));
      expect_fair(fair, running, rates);
    }
  }
}

TEST(FairRates, AChangeLeavesDemandsOnOtherLinksAlone) {
  const std::vector<Rate> rates(2, Rate::bps(8));
  const Demand here{{{LinkId{0}, 1}}, 1};
  const Demand there{{{LinkId{1}, 1}}, 1};
  FairRates fair(rates);
  fair.add(DemandId{0}, here, 0);
  fair.add(DemandId{1}, there, 0);
  EXPECT_EQ(fair.update().size(), 2);
  fair.add(DemandId{2}, here, 0);
  EXPECT_EQ(fair.update().size(), 2);
  EXPECT_DOUBLE_EQ(fair.seconds(DemandId{0}), 2);
  EXPECT_DOUBLE_EQ(fair.seconds(DemandId{1}), 1);
}

}  // namespace
}  // namespace weft::flow
