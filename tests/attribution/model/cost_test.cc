#include "attribution/model/cost.h"

#include <gtest/gtest.h>

namespace warpline::model {
namespace {

Counts CountsOfALoad(uint64_t executions, uint64_t sectors) {
  namespace metric = recording::metric;
  Counts counts = Counts::Zero({metric::kInstructions, metric::kThreads,
                                metric::kThreadsPredicatedOn, metric::kGlobalSectors});
  counts.Set(kInstructions, executions);
  counts.Set(kGlobalSectors, sectors);
  return counts;
}

TEST(ModelCounts, AreUnknownUnlessTheyWereCollected) {
  const Counts counts = CountsOfALoad(10, 0);
  EXPECT_EQ(counts[kGlobalSectors], 0);
  EXPECT_EQ(counts[kSharedWavefronts], std::nullopt);
  EXPECT_FALSE(Counts::Zero({recording::metric::kGlobalSectors}).any_known());
}

TEST(ModelCounts, ThatAreUnknownInAPartAreUnknownInTheSum) {
  Counts part = CountsOfALoad(10, 40);
  part.Forget(Needs::kGlobalAddresses);
  Counts sum = CountsOfALoad(5, 20);
  sum.Add(part);
  EXPECT_EQ(sum[kInstructions], 15);
  EXPECT_EQ(sum[kGlobalSectors], std::nullopt);
}

TEST(ModelCost, HasNoTimeIfAPartHasNone) {
  Cost sum{.time = Time{1, 2}};
  sum.Add({.time = Time{10, 20}});
  EXPECT_EQ(sum.time.value().spent_ns, 11);
  sum.Add({});
  EXPECT_FALSE(sum.time);
}

TEST(ModelCost, KeepsItsRatiosAndItsTotalWhenItIsDivided) {
  Cost left{.counts = CountsOfALoad(100, 400)};
  left.AddStall({.key = {.reason = kDrain}, .samples = 8, .not_issued = 4});
  Portion quarter(0.25);
  const Cost taken = left.Take(quarter);
  EXPECT_EQ(taken.SamplesOf(kDrain), 2);
  EXPECT_EQ(taken.stalls.at(0).not_issued, 1);
  EXPECT_EQ(taken.counts[kGlobalSectors], 100);
  EXPECT_EQ(left.samples, 6);
  EXPECT_EQ(left.counts[kGlobalSectors], 300);
}

}  // namespace
}  // namespace warpline::model
