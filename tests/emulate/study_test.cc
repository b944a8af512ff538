#include <bit>

#include "recording/studied.h"
#include "tests/emulate/harness.h"

namespace warpline::emulate {
namespace {

namespace studied = recording::studied;

class StudyTest : public EmulationTest {
 protected:
  // How many floats fill the sectors that `metric` counts.
  static double Floats(const Sums& sums, const std::string& metric) {
    return sums.of.contains(metric) ? 8 * sums.of.at(metric) : 0;
  }

  const uint64_t a_ = device_.Allocate();
  const uint64_t b_ = device_.Allocate();
  const uint64_t c_ = device_.Allocate();
};

INSTANTIATE_TEST_SUITE_P(, StudyTest, testing::ValuesIn(kCountingBuilds));

TEST_P(StudyTest, AStencilReadsItsInputOnceAndSharesOnlyNearbyRows) {
  constexpr double kWidth = 4096;
  Run("Smooth", {{128, 512, 1}, {32, 8, 1}}, a_, b_, 4096);
  const Sums loads = At("smooth", "LDG");
  EXPECT_NEAR(Floats(loads, studied::kDistinctSectors), kWidth * 4098, 100);
  EXPECT_NEAR(Floats(loads, studied::kFreshSectors), kWidth * 4096 * 10 / 8, 100);
  EXPECT_NEAR(Floats(loads, studied::kSharedSpanSectors), 9 * kWidth, kWidth);
  EXPECT_EQ(Floats(At("smooth", "STG"), studied::kDistinctSectors), kWidth * 4096);
  EXPECT_EQ(Floats(At("smooth", "STG"), studied::kSharedSpanSectors), 0);
}

TEST_P(StudyTest, AllBlocksOfAProductShareOneWholeMatrix) {
  constexpr double kMatrix = 2048 * 2048;
  Run("Product", {{128, 128, 1}, {16, 16, 1}}, a_, b_, c_, 2048);
  for (const char* const mark : {"left", "right"}) {
    EXPECT_NEAR(Floats(At(mark, "LDG"), studied::kDistinctSectors) / kMatrix, 1, 0.03) << mark;
    EXPECT_NEAR(Floats(At(mark, "LDG"), studied::kFreshSectors) / kMatrix, 128, 4) << mark;
  }
  EXPECT_NEAR(Floats(At("left", "LDG"), studied::kSharedSpanSectors), 16 * 2048, 100);
  EXPECT_NEAR(Floats(At("right", "LDG"), studied::kSharedSpanSectors) / kMatrix, 1, 0.03);
}

TEST_P(StudyTest, ASecondPassOverARowComesBackAfterTheWarpsShareOfIt) {
  constexpr int kColumns = 48 * 1024;
  Run("TwoPasses", Linear(100, 128), a_, b_, kColumns);
  EXPECT_NEAR(Floats(At("first_pass", "LDG"), studied::kFreshSectors), 100 * kColumns, 200);
  const Sums second = At("second_pass", "LDG");
  EXPECT_EQ(Floats(second, studied::kFreshSectors), 0);
  // Each of the four warps has read 48 KiB meanwhile.
  EXPECT_NEAR(Floats(second, "repeated_sectors_within_65536"), 100 * kColumns, 200);
}

TEST_P(StudyTest, AddressesThatAreNotKnownAreNotStudied) {
  Run("SeldomEnabled", Linear(1, 1024), a_);
  EXPECT_EQ(Floats(At("store", "STG"), studied::kFreshSectors), 0);
  EXPECT_EQ(Floats(At("", "STG"), studied::kFreshSectors), 1024);
}

TEST_P(StudyTest, EachWaitIsTiedToWhatSignalsItsBarriers) {
  if (cubin_->sm_version() < 90) GTEST_SKIP() << "Bulk copies came with sm_90";
  Run("Stages", Linear(10, 96), a_, 1000);
  const auto set = [&](const char* mark, const char* opcode, const char* metric) {
    return static_cast<uint64_t>(At(mark, opcode).of.at(metric));
  };
  const uint64_t full = set("await_full", "SYNCS", studied::kAwaitedBarriers);
  const uint64_t empty = set("await_empty", "SYNCS", studied::kAwaitedBarriers);
  EXPECT_EQ(std::popcount(full), 3);
  EXPECT_EQ(std::popcount(empty), 3);
  EXPECT_EQ(full & empty, 0);
  EXPECT_EQ(set("", "UBLKCP", studied::kSignalledBarriers), full);
  EXPECT_EQ(set("release", "SYNCS", studied::kSignalledBarriers), empty);
  EXPECT_EQ(Floats(At("", "UBLKCP"), studied::kDistinctSectors), 10 * 1000 * 256);

  std::set<uint64_t> warp_sets;
  for (const auto& [pc, warps] : counts_.functions.begin()->second.at(studied::kWarps)) {
    warp_sets.insert(warps);
  }
  EXPECT_EQ(warp_sets, (std::set<uint64_t>{0b011, 0b100, 0b111}));
}

TEST_P(StudyTest, TensorCopiesReachNoMoreThanTheirTensor) {
  if (cubin_->sm_version() < 90) GTEST_SKIP() << "Tensor maps came with sm_90";
  // Boxes of 64 x 8 x 2 halves, in a tensor of 128 x 16 x 4.
  std::array<uint32_t, 32> map{0, 0x70, 2 << 4 | 6 << 7};
  map[8] = 127;
  map[9] = 15;
  map[10] = 3;
  map[13] = 63 << 24;
  map[14] = 7 | 1 << 8;
  Run("TensorCopy", Linear(100, 32), map, 0);
  EXPECT_EQ(At("box", "UTMASTG").of.at(studied::kDistinctSectors), 128 * 16 * 4 * 2 / 32);
  Run("TensorCopy", Linear(3, 32), map, 0);
  EXPECT_EQ(At("box", "UTMASTG").of.at(studied::kDistinctSectors), 3 * 2048 / 32);
}

}  // namespace
}  // namespace warpline::emulate
