#include "advice/occupancy.h"

#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

Occupancy Launch(uint32_t blocks, uint32_t threads, Resources resources = {}) {
  return OccupancyOf({.grid = {blocks, 1, 1}, .block = {threads, 1, 1}}, resources, RoundDevice())
      .value_or(Occupancy{});
}

TEST(Occupancy, RegistersAreHandedOutInUnits) {
  EXPECT_EQ(Launch(9000, 256, {.registers = 32}).warps, 64);
  const Occupancy occupancy = Launch(9000, 256, {.registers = 33});  // Costs as much as 40.
  EXPECT_EQ(occupancy.warps, 48);
  EXPECT_EQ(occupancy.limit, Occupancy::Limit::kRegisters);
}

TEST(Occupancy, SharedMemoryIncludesTheReservedKilobyte) {
  EXPECT_EQ(Launch(9000, 128, {.static_shared_bytes = 56 << 10}).blocks_per_sm, 4);
  EXPECT_EQ(Launch(9000, 128, {.static_shared_bytes = 57 << 10}).blocks_per_sm, 3);
}

TEST(Occupancy, SmallBlocksRunOutOfSlots) {
  EXPECT_EQ(Launch(9000, 8).warps, 32);
  EXPECT_EQ(Launch(9000, 8).limit, Occupancy::Limit::kBlocks);
}

TEST(Occupancy, ASmallGridFillsFewSms) {
  EXPECT_EQ(Launch(10, 256).busy_sms, 10);
  EXPECT_EQ(Launch(10, 256).warps, 8);
}

TEST(Occupancy, IsUnknownForALaunchThatCannotRun) {
  EXPECT_FALSE(OccupancyOf({}, {}, RoundDevice()));
  EXPECT_FALSE(OccupancyOf({.grid = {1, 1, 1}, .block = {4096, 1, 1}}, {}, RoundDevice()));
  EXPECT_FALSE(OccupancyOf({.grid = {1, 1, 1}, .block = {32, 1, 1}}, {}, Device{}));
}

}  // namespace
}  // namespace warpline::advice
