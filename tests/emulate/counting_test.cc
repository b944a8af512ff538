// Counts that follow from a kernel's arguments.

#include <gmock/gmock.h>

#include <numeric>

#include "tests/emulate/harness.h"

namespace warpline::emulate {
namespace {

using recording::AccessPattern;
using Cause = recording::UnknownCounts::Cause;

class CountingTest : public EmulationTest {
 protected:
  const uint64_t a_ = device_.Allocate();
  const uint64_t b_ = device_.Allocate();
  const uint64_t c_ = device_.Allocate();
};
INSTANTIATE_TEST_SUITE_P(Builds, CountingTest, testing::ValuesIn(kCountingBuilds),
                         [](const auto& info) { return info.param; });

TEST_P(CountingTest, SectorsFollowFromTheStride) {
  for (const auto& [stride, sectors] :
       {std::pair(0, 1), {1, 4}, {2, 8}, {3, 12}, {8, 32}, {4096, 32}}) {
    Run("Strided", Linear(100, 64), a_, b_, stride, 6400);
    const Sums load = At("load", "LDG");
    EXPECT_EQ(load.requests(), 200);
    EXPECT_EQ(load.sectors(), 200 * sectors);
    EXPECT_EQ(load.ideal_sectors(), 200 * std::min(sectors, 4));
    EXPECT_EQ(load.pattern,
              stride > 1 ? std::optional(AccessPattern{4, 4 * stride}) : std::nullopt);
  }
  EXPECT_TRUE(counts_.unknown.empty());
  EXPECT_FALSE(counts_.used_device_data);
}

TEST_P(CountingTest, TheLastBlockOfALargeGridHasItsTrueWeight) {
  Run("Strided", Linear(1'000'001, 96), a_, b_, 1, 96'000'005);
  EXPECT_EQ(At("store", "STG").requests(), 3'000'001);
  EXPECT_EQ(At("store", "STG").sectors(), 12'000'001);
}

TEST_P(CountingTest, AWarpThatTheBlockDoesNotFillHasFewerThreads) {
  Run("Strided", Linear(1, 40), a_, b_, 1, 40);
  EXPECT_EQ(At("store", "STG").threads(), 20);
}

TEST_P(CountingTest, CountsAreThoseOfTheMeanLaunch) {
  Load("Strided");
  std::vector launches{MakeLaunch(a_, b_, 1, 32), MakeLaunch(a_, b_, 8, 32)};
  launches[0].weight = 3;
  RunLaunches(Linear(1, 32), launches);
  EXPECT_EQ(At("load", "LDG").sectors(), (3 * 4 + 32) / 4);
}

TEST_P(CountingTest, NarrowWideAndMisalignedAccessesHaveTheirOwnIdeal) {
  Run("Widths", Linear(1, 32), a_, b_, c_, 1);
  EXPECT_EQ(At("byte", "STG").sectors(), 1);
  EXPECT_EQ(At("double", "STG").sectors(), 9);
  EXPECT_EQ(At("double", "STG").ideal_sectors(), 8);
  EXPECT_EQ(At("vector", "STG").sectors(), 16);
  EXPECT_EQ(At("vector", "STG").ideal_sectors(), 16);
}

TEST_P(CountingTest, AColumnConflictsUnlessItsRowsArePadded) {
  for (const auto& [row, ways] : {std::pair(32, 32), {33, 1}, {2, 2}, {48, 16}}) {
    Run("Column", Linear(1, 32), a_, row);
    EXPECT_EQ(At("column", "STS").wavefronts(), ways);
    EXPECT_EQ(At("column", "STS").ideal_wavefronts(), 1);
    EXPECT_EQ(At("row", "LDS").wavefronts(), 1);
  }
  Run("Column", Linear(1, 32), a_, 32);
  EXPECT_EQ(At("column", "STS").pattern, (AccessPattern{4, 128, 128, 132}));
}

TEST_P(CountingTest, WideSharedLoadsGoInGroupsOfLanes) {
  for (const auto& [stride, alike, actual, ideal] :
       {std::tuple(1, 1, 4, 4), {2, 1, 8, 4}, {8, 1, 32, 4}, {1, 2, 2, 2}}) {
    Run("WideShared", Linear(1, 32), a_, stride, alike);
    EXPECT_EQ(At("load", "LDS").wavefronts(), actual) << stride << " " << alike;
    EXPECT_EQ(At("load", "LDS").ideal_wavefronts(), ideal) << stride << " " << alike;
  }
}

TEST_P(CountingTest, AGenericAccessCountsInTheSpaceThatItReaches) {
  Run("Generic", Linear(1, 32), a_, 0);
  EXPECT_EQ(At("load", "LD").sectors(), 8);
  Run("Generic", Linear(1, 32), a_, 1);
  EXPECT_EQ(At("load", "LD").sectors(), 0);
  EXPECT_EQ(At("load", "LD").wavefronts(), 2);
  Run("Generic", Linear(1, 32), a_, 2);
  EXPECT_EQ(At("load", "LD").of.at(recording::metric::kLocalSectors), 32);
}

TEST_P(CountingTest, AsynchronousCopiesHaveSectors) {
  Run("AsyncCopy", Linear(1, 32), a_, b_, 2);
  EXPECT_EQ(At("", "LDG").sectors(), 32);
  EXPECT_EQ(At("", "LDG").ideal_sectors(), 16);
}

TEST_P(CountingTest, EachMatrixIsOneWavefrontIfItsRowsAreInDifferentBanks) {
  Run("Matrices", Linear(1, 32), a_, 144);
  EXPECT_EQ(At("", "LDSM").wavefronts(), 4);
  Run("Matrices", Linear(1, 32), a_, 128);
  EXPECT_EQ(At("", "LDSM").wavefronts(), 32);
  EXPECT_EQ(At("", "LDSM").pattern, (AccessPattern{16, 128, 128, 144}));
}

TEST_P(CountingTest, BulkCopiesHaveBytesAndTheWaitForThemSpoilsNothing) {
  if (cubin_->sm_version() < 90) GTEST_SKIP() << "Bulk copies came with sm_90";
  Run("BulkCopy", Linear(10, 64), a_, 4096, b_);
  EXPECT_EQ(At("", "UBLKCP").of.at(recording::metric::kBulkCopyBytes), 40960);
  EXPECT_EQ(At("", "SYNCS").unknown.value().cause, Cause::kWait);
  EXPECT_FALSE(At("after", "STG").unknown);
  EXPECT_EQ(At("after", "STG").sectors(), 80);
}

TEST_P(CountingTest, ATensorCopyHasTheBytesOfItsBox) {
  if (cubin_->sm_version() < 90) GTEST_SKIP() << "Tensor maps came with sm_90";
  // A box of 64 x 8 x 2 halves.
  std::array<uint32_t, 32> map{};
  map[2] = 2 << 4 | 6 << 7;
  map[13] = 63 << 24;
  map[14] = 7 | 1 << 8;
  Run("TensorCopy", Linear(10, 32), map, 0);
  EXPECT_EQ(At("box", "UTMASTG").of.at(recording::metric::kBulkCopyBytes), 10 * 2048);
  EXPECT_TRUE(At("columns", "UTMASTG").unknown);

  Run("CopyByMapInMemory", Linear(10, 32), device_.Upload(std::vector(map.begin(), map.end())), 0);
  EXPECT_EQ(FindDataNeeds(image_)->read_pointers, std::vector<uint32_t>{0});
  EXPECT_EQ(At("", "UTMASTG").of.at(recording::metric::kBulkCopyBytes), 10 * 2048);

  map[13] |= 1 << 3;  // It takes every second row.
  Run("TensorCopy", Linear(10, 32), map, 0);
  EXPECT_TRUE(At("box", "UTMASTG").unknown);
}

TEST_P(CountingTest, AnAccessThatIsUnknownWheneverItIsEnabledIsNotCountedAsNone) {
  Run("SeldomEnabled", Linear(1, 1024), a_);
  EXPECT_TRUE(At("store", "STG").unknown);
}

TEST_P(CountingTest, LanesThatPartJoinAgain) {
  Run("Diverge", Linear(1, 32), a_, 9);
  EXPECT_EQ(At("loop", "STG").executions(), 8);
  EXPECT_EQ(At("loop", "STG").threads(), 4.5);
  EXPECT_EQ(At("after", "STG").executions(), 1);
  EXPECT_EQ(At("after", "STG").threads(), 32);
  EXPECT_GE(At("").of.at(recording::metric::kDivergentBranches), 8);
}

TEST_P(CountingTest, ASwitchSendsEachLaneToItsCase) {
  Run("Switch", Linear(1, 32), a_, 6);
  EXPECT_EQ(At("zero", "LDG").threads(), 6);
  EXPECT_EQ(At("three", "LDG").threads(), 5);
  EXPECT_TRUE(counts_.unknown.empty());
}

TEST_P(CountingTest, CallsReturnTheirResults) {
  Run("Recurse", Linear(1, 32), a_, 2);
  EXPECT_EQ(At("visit", "ST").executions(), 7);
  EXPECT_EQ(At("after", "ST").sectors(), 16);
}

TEST_P(CountingTest, RecursionThatIsTooDeepIsUnknown) {
  Run("Recurse", Linear(1, 32), a_, 1000);
  EXPECT_TRUE(At("visit", "ST").unknown);
  EXPECT_TRUE(At("after", "ST").unknown);
}

TEST_P(CountingTest, LanesSeeEachOthersValues) {
  Run("AcrossLanes", Linear(1, 32), a_, 11);
  EXPECT_EQ(At("sum", "STG").threads(), 11);
  EXPECT_EQ(At("ballot", "STG").threads(), 8);
  EXPECT_EQ(At("match", "STG").threads(), 16);
  EXPECT_EQ(At("up", "STG").threads(), 12);
}

TEST_P(CountingTest, ValuesAreFollowedThroughLocalAndSharedMemory) {
  Run("LocalTable", Linear(1, 32), a_, 8);
  EXPECT_EQ(At("store", "STG").sectors(), 16);
  Run("SharedTable", Linear(1, 64), a_, 4);
  EXPECT_EQ(At("store", "STG").sectors(), 32);
  EXPECT_FALSE(counts_.used_device_data);
}

TEST_P(CountingTest, AssertionsAndTheGuardsOfMathematicsNeedNoData) {
  Run("Mathematics", Linear(4, 32), a_, b_, 128);
  EXPECT_TRUE(counts_.unknown.empty());
  EXPECT_EQ(At("last", "STG").sectors(), 32);
  EXPECT_FALSE(FindDataNeeds(image_)->any());
}

TEST_P(CountingTest, ACallOfTheDriverSpoilsNothing) {
  Run("Print", Linear(1, 32), a_, 2);
  EXPECT_TRUE(counts_.unknown.empty());
  EXPECT_EQ(At("after", "STG").sectors(), 8);
}

TEST_P(CountingTest, ALoopOfAnyLengthIsCountedExactly) {
  for (const int64_t n : {int64_t{64}, int64_t{100'032}, int64_t{3} << 31}) {
    Run("LongLoop", Linear(1, 64), a_, b_ + (uint64_t{1} << 32) - 4096, n);
    EXPECT_EQ(At("loop", "LDG").requests(), n / 32);
    EXPECT_EQ(At("loop", "LDG").sectors(), n / 8);
    EXPECT_EQ(At("after", "STG").requests(), 2);
  }
}

TEST_P(CountingTest, AnInnerLoopMayGrowWithTheOuter) {
  Run("Triangle", Linear(1, 32), a_, 20'000);
  EXPECT_NEAR(At("inner", "STG").executions() / (20'000.0 * 19'999 / 2), 1, 1e-3);
}

TEST_P(CountingTest, ALoopMayRepeatItselfWithAPeriod) {
  constexpr int kIterations = 1'000'000;
  for (const int stages : {2, 5, 7}) {
    Run("Pipeline", Linear(64, 32), a_, kIterations, stages);
    EXPECT_EQ(At("ahead", "STG").requests(), 64.0 * (kIterations - 10));
    EXPECT_NEAR(At("ahead", "STG").sectors() / At("ahead", "STG").requests(), 4.875, 0.05);
    EXPECT_EQ(At("wrap", "STG").requests(), 64 * (kIterations / stages));
  }
}

TEST_P(CountingTest, ALoopThatOnlySeemsSteadyIsRunInFull) {
  Run("Deceptive", Linear(1, 32), a_, 50);
  EXPECT_EQ(At("loop", "STG").executions(), 5000);
}

TEST_P(CountingTest, ALoopThatCannotBeFinishedIsUnknownAndSpoilsNothing) {
  Run("Endless", Linear(1000, 256), a_, 0U);
  EXPECT_EQ(At("loop", "STG").unknown.value().cause, Cause::kLongLoop);
  EXPECT_EQ(At("loop", "STG").executions(), 0);
  EXPECT_FALSE(At("after", "STG").unknown);
  EXPECT_EQ(At("after", "STG").requests(), 8000);
}

TEST_P(CountingTest, EdgesAndUnevenBlocksHaveTheirTrueWeight) {
  Run("Edges", {{500, 300, 1}, {32, 1, 1}}, a_);
  EXPECT_EQ(At("corner", "STG").requests(), 1);
  EXPECT_EQ(At("side", "STG").requests(), 300);
  EXPECT_NEAR(At("causal", "STG").requests() / (500 * 300 * 301 / 2.0), 1, 0.005);
}

TEST_P(CountingTest, TheSameLaunchGivesTheSameCounts) {
  Run("Edges", {{500, 300, 1}, {32, 1, 1}}, a_);
  const recording::CountedLaunch first = counts_;
  Run("Edges", {{500, 300, 1}, {32, 1, 1}}, a_);
  EXPECT_EQ(counts_, first);
}

TEST_P(CountingTest, StopsWhenAsked) {
  Load("Endless");
  const Launch launch = MakeLaunch(a_, 0U);
  const auto counts =
      Emulate(image_, 1, Linear(1000, 256), {&launch, 1}, {.should_stop = [] { return true; }});
  EXPECT_EQ(counts.status().code(), absl::StatusCode::kDeadlineExceeded);
}

TEST_P(CountingTest, RefusesShapesThatNoGpuLaunches) {
  Load("Edges");
  const Launch launch = MakeLaunch(a_);
  for (const recording::Shape& shape :
       {Linear(0, 32), Linear(1, 0), Linear(1, 1025), recording::Shape{{1, 65536, 1}, {1, 1, 1}}}) {
    EXPECT_EQ(Emulate(image_, 1, shape, {&launch, 1}).status().code(),
              absl::StatusCode::kInvalidArgument);
  }
}

}  // namespace
}  // namespace warpline::emulate
