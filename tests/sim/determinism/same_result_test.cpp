#include "support/same_result.h"

namespace weft::test {
namespace {

TEST(SameResult, AMismatchNamesEachFieldThatDiffers) {
  sim::Result expected;
  expected.flows.resize(4, {.end = Time::us(500)});
  expected.jobs.resize(1);
  sim::Result actual = expected;
  EXPECT_TRUE(same_result(expected, actual));

  actual.jobs[0].fct.emplace();
  actual.counters.trims = 2;
  actual.notes.emplace_back("a note");
  *actual.flows[3].end += Time::ps(1);
  const testing::AssertionResult verdict = same_result(expected, actual);
  EXPECT_FALSE(verdict);
  EXPECT_STREQ(verdict.message(), R"(
result.jobs[0].fct.has_value(): true, not false
result.counters.trims: 2, not 0
result.notes.size(): 1, not 0
result.flows[3].end: 500.000001 us, not 500 us
)");
}

}  // namespace
}  // namespace weft::test
