#include "sim/study/ranking.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

#include "sim/study/side_by_side.h"

namespace weft::study {
namespace {

// Each place as "entrant:rank", with "=" for a tie.
std::string places_of(const std::vector<std::optional<Spread>>& entrants, bool more_is_better = false) {
  std::string text;
  for (const Place& place : rank(entrants, more_is_better)) {
    text += std::to_string(place.entrant) + ':' + (place.rank ? std::to_string(*place.rank) : "-");
    text += place.tied ? "= " : " ";
  }
  return text;
}

TEST(Ranking, TheBestIsFirstAndWhatHasNoFigureIsLast) {
  const std::vector<std::optional<Spread>> entrants{std::nullopt, Spread{5, 5, 5}, Spread{1, 2, 3}};
  EXPECT_EQ(places_of(entrants), "2:1 1:2 0:- ");
  EXPECT_EQ(places_of(entrants, true), "1:1 2:2 0:- ");
}

TEST(Ranking, RangesThatOverlapTieButAChainOfThemDoesNot) {
  EXPECT_EQ(
      places_of({Spread{1, 2, 3}, Spread{3, 4, 5}, Spread{4.5, 6, 7}, Spread{6, 8, 9}, Spread{10, 10, 10}}),
      "0:1= 1:1= 2:3= 3:3= 4:5 ");
}

TEST(Ranking, AHairsBreadthIsATieEvenWithoutSpread) {
  EXPECT_EQ(places_of({Spread{1000, 1000, 1000}, Spread{1001, 1001, 1001}, Spread{1003, 1003, 1003}}),
            "0:1= 1:1= 2:3 ");
}

TEST(Ranking, NothingWinsAgainstAnEntrantWithinTheErrorsOfBoth) {
  EXPECT_EQ(places_of({Spread{100, 100, 100, 3}, Spread{105, 105, 105, 3}, Spread{110, 110, 110, 3}}),
            "0:1= 1:1= 2:3 ");
  EXPECT_EQ(places_of({Spread{100, 100, 100, 1}, Spread{105, 105, 105, 1}, Spread{110, 110, 110, 20}}),
            "0:1= 1:1= 2:1= ");
}

TEST(Ranking, EqualSeedsHaveExactlyTheirValueAsTheirMean) {
  EXPECT_EQ(spread_of(std::vector{0.1, 0.1, 0.1}).mean, 0.1);
}

TEST(SideBySide, RunsAtOnceAreBoundedByCoresRunsAndMemory) {
  EXPECT_EQ(share_cores(100, Bytes::mib(1), Bytes::gib(1), 8).runs_at_once, 8);
  EXPECT_EQ(share_cores(2, Bytes::mib(1), Bytes::gib(1), 8).threads_each, 4);
  const CoreShare huge = share_cores(100, Bytes::gib(1 << 20), Bytes::gib(1), 8);
  EXPECT_EQ(huge.runs_at_once, 1);
  EXPECT_EQ(huge.threads_each, 8);
}

TEST(SideBySide, DoesEachTaskOnceAndPassesOnAFailure) {
  std::vector<std::atomic<int>> done(100);
  run_side_by_side(done.size(), 3, [&](std::size_t task) { ++done[task]; });
  for (const std::atomic<int>& times : done) EXPECT_EQ(times, 1);
  const auto fail_once = [](std::size_t task) {
    if (task == 50) throw std::runtime_error("broken");
  };
  EXPECT_THROW(run_side_by_side(100, 3, fail_once), std::runtime_error);
}

}  // namespace
}  // namespace weft::study
