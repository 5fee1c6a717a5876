#include "network/fabric/fixture.h"

namespace weft::fabric {
namespace {

constexpr int kEcnDraws = 10'000;

int count_marks(const EcnRule& rule, std::uint32_t queued) {
  int marks = 0;
  for (int draw = 0; draw < kEcnDraws; ++draw) marks += rule.marks(queued, 1, us(draw)) ? 1 : 0;
  return marks;
}

TEST(EcnRuleTest, MarkingRisesInAStraightLineFromKminToPmaxAndIsCertainBeyondKmax) {
  const EcnRule rule{.kmin = 1000, .kmax = 5000, .pmax = 0.4};
  EXPECT_EQ(count_marks(rule, 1000), 0);
  EXPECT_THAT(count_marks(rule, 2000), is_binomial(kEcnDraws, 0.1));
  EXPECT_THAT(count_marks(rule, 3000), is_binomial(kEcnDraws, 0.2));
  EXPECT_THAT(count_marks(rule, 5000), is_binomial(kEcnDraws, 0.4));
  EXPECT_EQ(count_marks(rule, 5001), kEcnDraws);
}

TEST(EcnRuleTest, EqualThresholdsAreAStep) {
  EXPECT_EQ(count_marks({.kmin = 1000, .kmax = 1000}, 1000), 0);
  EXPECT_EQ(count_marks({.kmin = 1000, .kmax = 1000}, 1001), kEcnDraws);
}

TEST(EcnRuleTest, TheDefaultMarksNothing) { EXPECT_EQ(count_marks({}, ~std::uint32_t{0}), 0); }

TEST(EcnRuleTest, PortsDrawIndependently) {
  const EcnRule rule{.kmin = 0, .kmax = 2000};
  int both = 0;
  for (int draw = 0; draw < kEcnDraws; ++draw) {
    both += rule.marks(1000, 1, us(draw)) && rule.marks(1000, 2, us(draw)) ? 1 : 0;
  }
  EXPECT_THAT(both, is_binomial(kEcnDraws, 0.25));
}

}  // namespace
}  // namespace weft::fabric
