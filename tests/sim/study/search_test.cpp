// The search against trying everything, on made-up fabrics.
#include "sim/study/search.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/random.h"

namespace weft::study {
namespace {

struct MadeUpSpace {
  std::vector<Search::Fabric> fabrics;
  std::vector<Search::Score> by_flow;
  std::vector<std::optional<double>> by_samples;

  // Returns the number of runs.
  std::size_t drive(Search& search) const {
    std::size_t runs = 0;
    while (const auto round = search.next_round()) {
      for (const std::size_t each : round->fabrics) {
        search.record(each, round->fidelity == sim::Fidelity::kFlow
                                ? by_flow[each]
                                : Search::Score{round->fidelity, by_samples[each]});
        ++runs;
      }
    }
    return runs;
  }

  double least_cost_within(double within) const {
    double best = 1e99;
    for (const auto& time : by_samples) best = std::min(best, time.value_or(best));
    double cost = 1e99;
    for (std::size_t each = 0; each < fabrics.size(); ++each) {
      if (by_samples[each] && *by_samples[each] <= best * (1 + within))
        cost = std::min(cost, fabrics[each].cost_usd);
    }
    return cost;
  }
};

// Each family slows down from some oversubscription on. Samples differ from flow by up to `error`.
MadeUpSpace make_up_space(Random random, double error, double sampled_seconds) {
  MadeUpSpace space;
  for (std::size_t family = 0; family < 20; ++family) {
    const double time = 100 + 6 * random.unit();
    const double cost = 1000 + 500 * random.unit();
    const double knee = 1 + 20 * random.unit();
    for (const double ratio : {1, 2, 3, 5, 7, 11, 15, 31}) {
      const double flow = time * std::max(1.0, 0.9 + 0.1 * ratio / knee);
      space.fabrics.push_back({cost * (1 + 1 / ratio), family, {ratio}, 5, sampled_seconds});
      space.by_flow.push_back({sim::Fidelity::kFlow, flow, error});
      space.by_samples.emplace_back(flow * (1 + error * (2 * random.unit() - 1)));
    }
  }
  return space;
}

TEST(Search, PruningFindsWhatTryingEverythingFindsInFewerThanHalfTheRuns) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const MadeUpSpace space = make_up_space(Random(seed), 0, 20);
    Search search(space.fabrics, 0.02);
    EXPECT_LT(space.drive(search), space.fabrics.size() / 2) << seed;
    const std::size_t chosen = search.choice().value();
    EXPECT_EQ(space.fabrics[chosen].cost_usd, space.least_cost_within(0.02)) << seed;
    EXPECT_EQ(search.score(chosen)->fidelity, sim::Fidelity::kSampled);
    const std::vector<std::size_t> frontier = search.frontier();
    EXPECT_EQ(std::ranges::count(frontier, chosen), 1) << seed;
    EXPECT_EQ(frontier.back(), search.fastest());
    const std::optional<std::size_t> cheaper = search.next_cheaper();
    EXPECT_TRUE(!cheaper || search.score(*cheaper)) << seed;
  }
}

TEST(Search, WhereSamplesAreCheapTheyDecideAllThatFlowLeavesOpen) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    MadeUpSpace space = make_up_space(Random(seed), 0.03, 0.01);
    for (Search::Fabric& each : space.fabrics) each.flow_seconds = 0.01;
    Search search(space.fabrics, 0.02);
    space.drive(search);
    EXPECT_EQ(space.fabrics[search.choice().value()].cost_usd, space.least_cost_within(0.02)) << seed;
    EXPECT_TRUE(search.contenders().empty());
  }
}

TEST(Search, AFabricWhoseSamplesDoNotFinishIsNeverChosen) {
  MadeUpSpace space{{{.cost_usd = 1}, {.cost_usd = 2}}, {{.figure = 10}, {.figure = 11}}, {std::nullopt, 11}};
  Search search(space.fabrics, 0.02);
  space.drive(search);
  EXPECT_EQ(search.choice(), 1U);
  EXPECT_EQ(search.next_cheaper(), 0U);
  space.by_samples[1].reset();
  Search hopeless(space.fabrics, 0.02);
  space.drive(hopeless);
  EXPECT_FALSE(hopeless.choice());
}

}  // namespace
}  // namespace weft::study
