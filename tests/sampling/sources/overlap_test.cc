#include "sampling/sources/times/overlap.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace warpline::sampling {
namespace {

using std::nullopt;
using testing::ElementsAre;

// In milliseconds.
std::vector<std::optional<int64_t>> InFront(std::vector<Interval> launches) {
  constexpr int64_t kMillisecond = 1'000'000;
  for (Interval& launch : launches) {
    launch = {launch.start_ns * kMillisecond, launch.end_ns * kMillisecond};
  }
  auto times = TimesInFront(launches);
  for (auto& time : times) {
    if (time) *time /= kMillisecond;
  }
  return times;
}

TEST(TimesInFront, LaunchesThatFollowEachOtherHaveNone) {
  EXPECT_THAT(InFront({{10, 20}, {0, 10}, {50, 60}}), ElementsAre(nullopt, nullopt, nullopt));
}

TEST(TimesInFront, RoundingMakesNoOverlap) {
  const std::vector<Interval> launches{{0, 50'300}, {50'000, 100'000}};
  EXPECT_THAT(TimesInFront(launches), ElementsAre(nullopt, nullopt));
}

TEST(TimesInFront, ALaunchThatStillRunsHasNoneAndOverlapsOthers) {
  const std::vector<Interval> launches{{-50'000, INT64_MAX}, {0, 20'000}};
  EXPECT_THAT(TimesInFront(launches), ElementsAre(nullopt, 20'000));
}

TEST(TimesInFront, StreamsThatTakeTurnsGiveEachLaunchItsTurn) {
  // Three streams whose kernels take 10, 20 and 30, twice over.
  EXPECT_THAT(InFront({{0, 10}, {1, 30}, {2, 60}, {10, 70}, {30, 90}, {60, 120}}),
              ElementsAre(10, 20, 30, 10, 20, 30));
}

TEST(TimesInFront, LaunchesThatOvertakeALongOneAreNotAheadOfIt) {
  EXPECT_THAT(InFront({{0, 100}, {10, 20}, {80, 90}}), ElementsAre(100, 10, 10));
  EXPECT_THAT(InFront({{0, 30}, {5, 100}, {80, 90}}), ElementsAre(30, 70, 10));
}

}  // namespace
}  // namespace warpline::sampling
