#include "warpline/figures.h"

#include <gmock/gmock.h>

namespace warpline::attribution {
namespace {

TEST(Figures, AreUnknownWithoutTheirCounts) {
  EXPECT_EQ(Coalescing({}), std::nullopt);
  const Cost cost{.counts = Counts{.instructions = 1, .predication_known = false}};
  EXPECT_EQ(Coalescing(cost), std::nullopt);
  EXPECT_EQ(BankConflicts(cost), std::nullopt);
  EXPECT_EQ(ActiveThreads(cost), std::nullopt);
  EXPECT_EQ(CountOf(cost, "instructions"), 1);
  EXPECT_EQ(CountOf(cost, "no_such_metric"), std::nullopt);
}

TEST(Figures, CoalescingIsAtMostOne) {
  const auto coalescing = [](uint64_t sectors) {
    return Coalescing({.counts = Counts{.global_sectors = sectors, .global_sectors_ideal = 4}});
  };
  EXPECT_EQ(coalescing(32), 0.125);
  EXPECT_EQ(coalescing(1), 1);
}

TEST(Figures, StallTimesAddUpExactly) {
  const Cost cost{.time_ns = 100, .samples = 3, .stalls = {{"a", 1}, {"b", 1}, {"c", 1}}};
  EXPECT_THAT(StallTimesNs(cost), testing::ElementsAre(33, 33, 34));
}

TEST(ShareMargin, FollowsWilsonsInterval) {
  EXPECT_NEAR(ShareMargin(0.5, 100), 0.0962, 1e-4);  // 0.4038 to 0.5962.
  EXPECT_NEAR(ShareMargin(1, 10), 0.2775, 1e-4);     // Ten of ten leave room down to 0.7225.
}

}  // namespace
}  // namespace warpline::attribution
