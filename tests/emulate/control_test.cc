// Counts that would be wrong if a loop, a pointer or a number were taken to be what it first seems.

#include <cmath>

#include "tests/emulate/harness.h"

namespace warpline::emulate {
namespace {

using Cause = recording::UnknownCounts::Cause;

class ControlTest : public EmulationTest {
 protected:
  std::optional<Cause> WhyUnknown(const std::string& mark) const {
    const auto unknown = At(mark, "ST").unknown;
    return unknown ? std::optional(unknown->cause) : std::nullopt;
  }

  const uint64_t out_ = device_.Allocate();
  const recording::Shape warp_ = Linear(1, 32);
};
INSTANTIATE_TEST_SUITE_P(Builds, ControlTest,
                         testing::Values("control_75", "control_80", "control_90", "control_120"),
                         [](const auto& info) { return info.param; });

TEST_P(ControlTest, ARareConditionInALoopIsCounted) {
  Run("EveryHundredth", warp_, out_, 1000);
  EXPECT_EQ(At("hundredth", "ST").requests(), 10);
  Run("EverySixtyFourth", warp_, out_, 1000);
  EXPECT_EQ(At("sixty_fourth", "ST").requests(), 15);
  Run("FloatThreshold", warp_, out_, 1000, 990.0F);
  EXPECT_EQ(At("past_limit", "ST").requests(), 10);
}

TEST_P(ControlTest, ARareConditionInAVeryLongLoopIsSampled) {
  Run("EveryHundredth", Linear(1000, 256), out_, 1'000'000);
  EXPECT_NEAR(At("hundredth", "ST").requests() / (8000 * 10'000.0), 1, 0.1);
}

TEST_P(ControlTest, AValueThatSeldomChangesIsNotTakenToBeFixed) {
  Run("RareCount", warp_, out_, 4096, 511);
  EXPECT_EQ(At("by_count", "ST").sectors(), 32);
  Run("RareCount", warp_, out_, 1 << 24, (1 << 21) - 1);
  EXPECT_EQ(WhyUnknown("by_count"), Cause::kLongLoop);
}

TEST_P(ControlTest, AValueThatOnlyFixedValuesFeedStaysFixed) {
  Run("Masked", warp_, out_, 10'000'000, -1, 0xff);
  EXPECT_EQ(At("masked", "ST").sectors(), 10'000'000 + 3 * 101);
}

TEST_P(ControlTest, AnExitThatIsSeldomTestedIsNotSkipped) {
  Run("RareExit", warp_, out_, 1'000'000, 4095, 5000);
  EXPECT_EQ(At("until_rare_exit", "ST").requests(), 8192);
}

TEST_P(ControlTest, AnExitWhoseTestMovesOnlyLateIsNotSkipped) {
  Run("LateExit", warp_, out_, 10'000, 9900);
  EXPECT_EQ(At("until_late_exit", "ST").requests(), 9910);
}

TEST_P(ControlTest, WhatSkippedIterationsWroteIsUnknown) {
  for (const int slot : {0, 1, 2, 3}) {
    Run("LastWritten", warp_, out_, 4'000'000 + slot, slot);
    const Sums store = At("by_latest", "ST");
    EXPECT_TRUE(store.unknown || store.sectors() == (slot == 0 ? 4 : 32)) << slot;
  }
}

TEST_P(ControlTest, AnOuterLoopIsSkippedThoughItWasShortAtFirst) {
  Run("ShortThenLong", warp_, out_, 1'000'000, 14);
  EXPECT_EQ(At("innermost", "ST").requests(), 14 * 1'000'002);
}

TEST_P(ControlTest, APointerMayLeadToAnArgumentOrToSharedMemory) {
  Run("SharedOrGlobal", warp_, out_, device_.Allocate(), 1);
  EXPECT_EQ(At("by_either", "ST").sectors(), 32);
  Run("SharedOrGlobal", warp_, out_, device_.Allocate(), 0);
  EXPECT_EQ(At("by_either", "ST").sectors(), 4);
}

TEST_P(ControlTest, WhatWarpsHandOverAtANamedBarrierIsUnknown) {
  Run("NamedHandOver", Linear(1, 64), out_, device_.Upload(std::vector{1}));
  EXPECT_EQ(WhyUnknown("handed_over"), Cause::kOtherThreads);
}

TEST_P(ControlTest, AnArgumentMayBeInfinite) {
  Run("Norm", warp_, out_, INFINITY);
  EXPECT_EQ(At("infinite", "ST").requests(), 1);
  Run("Norm", warp_, out_, 2.0F);
  EXPECT_EQ(At("infinite", "ST").requests(), 0);
}

TEST_P(ControlTest, TheRootOfZeroTakesItsSlowPathWhereItIsNeeded) {
  Run("RootOfZero", warp_, out_, 2.5);
  EXPECT_EQ(At("small_root", "ST").threads(), 7);
}

TEST_P(ControlTest, LanesVoteAmongThoseOfTheirOwnMask) {
  Run("TileVote", warp_, out_);
  EXPECT_EQ(At("one_tile", "ST").threads(), 8);
  Run("BallotOfQuarters", warp_, out_);
  EXPECT_EQ(At("unanimous", "ST").threads(), 16);
}

TEST_P(ControlTest, AVoteFromTwoPlacesIsNotTakenForTwoVotes) {
  Run("BallotInTwoPlaces", warp_, out_);
  EXPECT_EQ(WhyUnknown("all_votes"), Cause::kHardwareState);
}

TEST_P(ControlTest, ABlocksRankIsUnknownEvenIfItsClusterNeverWaits) {
  if (cubin_->sm_version() < 90) GTEST_SKIP() << "Clusters came with sm_90";
  Run("RankInCluster", Linear(4, 32), out_);
  EXPECT_EQ(WhyUnknown("first_rank"), Cause::kHardwareState);
}

class UnlinkedTest : public ControlTest {};
INSTANTIATE_TEST_SUITE_P(Builds, UnlinkedTest, testing::Values("control_rdc"));

TEST_P(UnlinkedTest, AnOffsetThatTheLinkerFillsInIsUnknown) {
  Run("SharedPair", warp_, out_);
  EXPECT_EQ(WhyUnknown("by_second"), Cause::kInstruction);
}

}  // namespace
}  // namespace warpline::emulate
