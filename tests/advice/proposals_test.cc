// How faults become findings, and what their gains may be.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;
using testing::ElementsAre;
using testing::IsEmpty;

Sketch ThreeStridedLoads() {
  return {{0, kGlobalLoad, 0.45, {}, 32, 4},
          {1, kGlobalLoad, 0.4, {}, 32, 4},
          {2, kGlobalLoad, 0.4, {}, 32, 4},
          {3, kFloat32, 5, {{"long_scoreboard", 99}}},
          {4, kGlobalStore, 1.25, {}, 4, 4}};
}

TEST(OneFaultOnSeveralLines, IsOneFindingWithTheWholeGain) {
  const Kernel kernel = ThreeStridedLoads().Advised();
  ASSERT_EQ(kernel.findings.size(), 1);
  EXPECT_EQ(kernel.findings[0].line, 0);
  EXPECT_THAT(kernel.findings[0].other_lines, ElementsAre(1, 2));

  Sketch on_one_line = ThreeStridedLoads();
  on_one_line.ops[1].line = on_one_line.ops[2].line = 0;
  EXPECT_NEAR(kernel.findings[0].estimated_speedup,
              on_one_line.Advised().findings.at(0).estimated_speedup, 1e-6);
}

TEST(ScatteredLoadsAndStores, AreOneFindingThatDescribesBoth) {
  const Kernel kernel = Sketch{{0, kGlobalLoad, 0.9, {}, 32, 4},
                               {1, kFloat32, 5, {{"long_scoreboard", 99}}},
                               {2, kGlobalStore, 0.9, {}, 16, 4}}
                            .Advised();
  ASSERT_EQ(kernel.findings.size(), 1);
  EXPECT_THAT(kernel.findings[0].message,
              testing::ContainsRegex("Loads touch 32.*Stores touch 16"));
  EXPECT_THAT(kernel.findings[0].other_lines, ElementsAre(2));
}

TEST(TwoFaultsThatPayOnlyTogether, AreOneFindingWithBothFixes) {
  // Shared memory and the FP64 pipe are both busy for 90% of the time.
  Sketch sketch{{0, kSharedLoad, 2.8, {{"mio_throttle", 45}}, 0, 0, 32, 1},
                {1, kFloat64, 180, {{"math_pipe_throttle", 45}}},
                {1, kConversion, 1}};
  sketch.ops[2].opcode = "F2F";
  const Kernel kernel = sketch.Advised();
  ASSERT_EQ(kernel.findings.size(), 1);
  EXPECT_THAT(kernel.findings[0].message, testing::HasSubstr("fixing a second fault"));
  EXPECT_THAT(kernel.findings[0].fix, testing::HasSubstr("Pad each row"));
  EXPECT_THAT(kernel.findings[0].fix, testing::HasSubstr("single precision"));
  EXPECT_GT(kernel.findings[0].estimated_speedup, 1.7);
}

TEST(AKernelOfALibrary, GetsNoAdviceThatNeedsAnEdit) {
  Sketch sketch = ThreeStridedLoads();
  sketch.name = "cublasLt::splitKreduce_kernel";
  EXPECT_THAT(sketch.Advised().findings, IsEmpty());
  EXPECT_EQ(sketch.Advised().verdict.kind, "memory_requests");
}

TEST(AGain, LiesInItsRangeAndStopsAtThePeakOfDeviceMemory) {
  std::mt19937 random(17);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  int findings = 0;
  for (int i = 0; i < 200; ++i) {
    const double loads = between(0.1, 5);
    const double memory = between(10, 90);
    Sketch sketch{{0, kGlobalLoad, loads, {}, between(4, 8), 4},
                  {1, kSharedLoad, 2, {{"mio_throttle", 95 - memory}}, 0, 0, between(1, 32), 1},
                  {2, kFloat32, between(1, 100), {{"long_scoreboard", memory}}}};
    const double needed = 4 / sketch.ops[0].sectors;
    sketch.Study(0, {.fresh = needed, .repeated = {1 - needed}, .distinct = needed});
    for (const Finding& finding : sketch.Advised().findings) {
      ++findings;
      const auto [low, high] = finding.estimated_speedup_range;
      EXPECT_TRUE(1 <= low && low <= finding.estimated_speedup &&
                  finding.estimated_speedup <= high);
      EXPECT_LE(high * 4 * loads, 50.001) << finding.message;
    }
  }
  EXPECT_GT(findings, 100);
}

}  // namespace
}  // namespace warpline::advice
