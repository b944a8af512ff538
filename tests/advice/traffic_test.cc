// The sketched GPU has 64 MB of L2 cache here, which is 2 million sectors.

#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;

// Reads 20 million sectors and writes as many, and does a multiply-add for each float.
Sketch Scaling() {
  Sketch sketch{{0, kGlobalLoad, 5, {}, 4, 4},
                {1, kFloat32, 5, {{"long_scoreboard", 99}}},
                {2, kGlobalStore, 5, {}, 4, 4}};
  sketch.ops[1].opcode = "FFMA";
  sketch.Study(0, {.fresh = 1, .distinct = 1});
  sketch.Study(2, {.fresh = 1, .distinct = 1});
  return sketch;
}

TEST(Traffic, OfAStreamAllReachesDeviceMemory) {
  const Traffic traffic = Scaling().Advised().traffic;
  EXPECT_EQ(traffic.source, TrafficSource::kModel);
  EXPECT_NEAR(traffic.dram_bytes_per_second.value(), 1.28e12, 1e6);
  EXPECT_NEAR(traffic.dram_utilization.value(), 0.8, 1e-6);
  EXPECT_NEAR(traffic.l1_reuse.value(), 0, 1e-6);
  EXPECT_NEAR(traffic.l2_reuse.value(), 0, 1e-6);
  EXPECT_EQ(traffic.footprint_bytes, 1'280'000'000);
}

TEST(Traffic, PlacesAKernelOnTheRoofline) {
  const Traffic traffic = Scaling().Advised().traffic;
  EXPECT_NEAR(traffic.flops_per_second.value(), 5e6 * 32 * 2 / 1e-3, 1e6);
  EXPECT_NEAR(traffic.flops_per_byte.value(), 0.25, 1e-6);
  EXPECT_NEAR(traffic.ridge_flops_per_byte.value(), 100 * 128 * 2 / 1600.0, 1e-6);
  EXPECT_EQ(traffic.pipes.at(0).name, "issue");
  EXPECT_NEAR(traffic.pipes.at(0).utilization, 15 / 400.0, 1e-6);
}

TEST(Traffic, ThatComesBackSoonStaysInL1) {
  Sketch sketch = Scaling();
  sketch.Study(0, {.fresh = 0.25, .repeated = {0.75}, .distinct = 0.25});
  const Traffic traffic = sketch.Advised().traffic;
  EXPECT_NEAR(traffic.l1_reuse.value(), 15 / 40.0, 1e-6);
  EXPECT_NEAR(traffic.dram_bytes_per_second.value(), 25e6 * 32 / 1e-3, 1e6);
}

TEST(Traffic, ThatNeighbouringBlocksShareStaysInL2) {
  Sketch sketch = Scaling();
  sketch.Study(0, {.fresh = 1, .distinct = 0.5, .shared_span = 0.001});
  const Traffic traffic = sketch.Advised().traffic;
  EXPECT_NEAR(traffic.l1_reuse.value(), 0, 1e-6);
  EXPECT_NEAR(traffic.l2_reuse.value(), 0.25, 1e-6);
}

TEST(Traffic, ToL2IsUnknownWhereRequestsMayMergeOrL1MayOverflow) {
  Sketch shared = Scaling();
  shared.Study(0, {.fresh = 1, .distinct = 0.01, .shared_span = 0.001});
  EXPECT_EQ(shared.Advised().traffic.l2_bytes_per_second, std::nullopt);
  shared.device.sm_version = 80;
  EXPECT_NEAR(shared.Advised().traffic.l2_bytes_per_second.value(), 1.28e12, 1e6);

  Sketch strided = Scaling();
  strided.ops[0].sectors = 32;
  strided.Study(0, {.fresh = 0.125, .repeated = {0.875}, .distinct = 0.125});
  EXPECT_EQ(strided.Advised().traffic.l2_bytes_per_second, std::nullopt);
}

TEST(Traffic, ToDeviceMemoryIsUnknownWhereTheCacheDecides) {
  Sketch fits = Scaling();
  fits.device.l2_bytes = 2'000'000'000;
  Sketch shared_by_all = Scaling();
  shared_by_all.Study(0, {.fresh = 1, .distinct = 0.1, .shared_span = 0.1});
  Sketch not_studied = Scaling();
  not_studied.reuse.clear();
  for (const Sketch& sketch : {fits, shared_by_all, not_studied}) {
    const Traffic traffic = sketch.Advised().traffic;
    EXPECT_EQ(traffic.dram_bytes_per_second, std::nullopt);
    EXPECT_EQ(traffic.flops_per_byte, std::nullopt);
    EXPECT_NEAR(traffic.l1_bytes_per_second.value(), 1.28e12, 1e6);
  }
}

TEST(Traffic, ThatWasMeasuredReplacesTheModel) {
  Sketch sketch = Scaling();
  // A thousandth of a launch, which took a tenth longer in the run that measured it.
  sketch.counters = {.ns = 1100,
                     .launch_millionths = 1000,
                     .dram_read_bytes = 300'000,
                     .dram_written_bytes = 100'000,
                     .l2_sectors = 25'000,
                     .tensor_busy_ns = 250};
  const Kernel kernel = sketch.Advised();
  EXPECT_EQ(kernel.traffic.source, TrafficSource::kHardware);
  EXPECT_NEAR(kernel.traffic.dram_utilization.value(), 0.25, 1e-6);
  EXPECT_NEAR(kernel.traffic.l2_reuse.value(), 0.5, 1e-6);
  EXPECT_NEAR(kernel.traffic.tensor_utilization.value(), 0.25, 1e-6);
  EXPECT_EQ(kernel.traffic.l1_reuse, std::nullopt);
  EXPECT_EQ(Scaling().Advised().verdict.kind, "memory_bandwidth");
  EXPECT_NE(kernel.verdict.kind, "memory_bandwidth");
}

}  // namespace
}  // namespace warpline::advice
