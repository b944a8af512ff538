// Each kernel here has one fault, and is sketched so that the next bottleneck sets its speed-up.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;

void ExpectTop(const Sketch& sketch, const std::string& kind, std::optional<uint32_t> line,
               double speedup) {
  const Kernel kernel = sketch.Advised();
  ASSERT_FALSE(kernel.findings.empty());
  EXPECT_EQ(kernel.findings[0].kind, kind);
  EXPECT_EQ(kernel.findings[0].line, line);
  EXPECT_NEAR(kernel.findings[0].estimated_speedup, speedup, 0.02 * speedup);
}

void ExpectNone(const Sketch& sketch) {
  for (const Finding& finding : sketch.Advised().findings) ADD_FAILURE() << finding.message;
}

// The speed-up if the fix leaves only `sectors` to move and `loads` to wait for, both in millions.
// Device memory gives less of its peak the more of the kernel's traffic is `written`.
double MemoryBound(double sectors, double loads, double written = 0.5) {
  return 1 / std::hypot(sectors / ((0.93 - 0.12 * written) * 50), loads * 600 / (100 * 64));
}

// Moves 45 million sectors, of which 10 million are needed.
Sketch StridedLoad() {
  return {{0, kGlobalLoad, 1.25, {}, 32, 4},
          {1, kFloat32, 5, {{"long_scoreboard", 99}}},
          {2, kGlobalStore, 1.25, {}, 4, 4}};
}
// It has shown that memory gives it more than most kernels get.
double StridedLoadGain() { return MemoryBound(10, 1.25) / MemoryBound(45, 1.25); }

TEST(Coalescing, AStridedLoadGainsAsItsTrafficFalls) {
  ExpectTop(StridedLoad(), "uncoalesced_load", 0, StridedLoadGain());
  EXPECT_EQ(StridedLoad().Advised().findings.at(0).message,
            "Loads touch 32 sectors per request where 4 would do.");
  EXPECT_EQ(StridedLoad().Advised().verdict.kind, "memory_requests");
}

TEST(Coalescing, TheGainOverallFollowsTheKernelsShare) {
  Sketch sketch = StridedLoad();
  sketch.other_kernels_ns = 1'000'000;
  EXPECT_NEAR(sketch.Advised().findings.at(0).estimated_total_speedup,
              2 / (1 + 1 / StridedLoadGain()), 0.01);
}

TEST(Coalescing, ManyShortLaunchesAreJudgedByTheirAverage) {
  Sketch sketch = StridedLoad();
  sketch.launches = 10;  // The counted launch was ten times the average.
  ExpectTop(sketch, "uncoalesced_load", 0, StridedLoadGain());
}

TEST(Coalescing, AStridedStoreStopsAtTheBandwidth) {
  ExpectTop({{0, kGlobalLoad, 2, {}, 4, 4}, {1, kGlobalStore, 2, {{"lg_throttle", 99}}, 32, 4}},
            "uncoalesced_store", 1, MemoryBound(16, 2));
}

TEST(Coalescing, ShortensTheWaitsOfWhatQueuesBehindTheStores) {
  ExpectTop({{0, kInteger, 1, {{"mio_throttle", 50}}},
             {0, kGlobalLoad, 1, {}, 4, 4},
             {1, kGlobalStore, 1, {{"drain", 50}}, 32, 4}},
            "uncoalesced_store", 1, MemoryBound(8, 1, 4.0 / 36));
}

TEST(Coalescing, IsWorthNothingBehindArithmetic) {
  ExpectNone({{0, kGlobalLoad, 1, {}, 32, 4},
              {1, kFloat32, 380, {{"long_scoreboard", 60}, {"not_selected", 34}}}});
}

TEST(Coalescing, AMisalignedRunIsNoFinding) {
  ExpectNone({{0, kGlobalLoad, 9, {{"long_scoreboard", 99}}, 5, 4}});
}

TEST(BankConflicts, StopAtTheIssueRate) {
  const Sketch sketch{{0, kSharedLoad, 3, {{"mio_throttle", 97}}, 0, 0, 32, 1}, {1, kFloat32, 92}};
  ExpectTop(sketch, "bank_conflict", 0, 4);
  EXPECT_EQ(sketch.Advised().verdict.kind, "shared_memory");
}

TEST(BankConflicts, WideLoadsAtTheirIdealAreNone) {
  ExpectNone({{0, kSharedLoad, 24, {{"mio_throttle", 99}}, 0, 0, 4, 4}});
}

TEST(BankConflicts, OfAtomicsAreContention) {
  ExpectTop({{0, kSharedAtomic, 24, {{"mio_throttle", 99}}, 0, 0, 4, 1}}, "contended_atomic", 0, 4);
}

TEST(LocalMemory, AnArrayIsFoundOnItsLineAndSpillsOnTheKernel) {
  const auto sketch = [](bool spill) {
    return Sketch{
        {0, kFloat32, 190, {{"long_scoreboard", 96}}},
        {.line = 1, .operation = kLocalLoad, .executed = 90, .sectors = 4, .spill = spill}};
  };
  ExpectTop(sketch(false), "local_array", 1, 2);
  ExpectTop(sketch(true), "register_spill", std::nullopt, 2);
}

// Reads 17 million sectors, which takes 0.4 ms, and waits far longer.
Sketch WithAtomics(double millions) {
  return {{0, kGlobalLoad, 1, {}, 17, 17},
          {0, kFloat32, 9, {{"long_scoreboard", 99}}},
          {1, kGlobalAtomic, millions, {}, 1, 1}};
}

TEST(Atomics, ExplainAQueueIfThereAreEnough) {
  ExpectTop(WithAtomics(0.01), "contended_atomic", 1, MemoryBound(17, 1, 0));
}

TEST(Atomics, TooFewToFillTheTimeAreNotBlamed) { ExpectNone(WithAtomics(0.0001)); }

TEST(Divergence, IsChargedToTheBranchThatSplitsTheWarp) {
  ExpectTop({{.line = 0, .operation = kBranch, .executed = 1, .diverges = true},
             {.line = 1, .executed = 190, .stalls = {{"not_selected", 47}}, .lanes = 16},
             {.line = 2, .executed = 190, .stalls = {{"not_selected", 47}}, .lanes = 16}},
            "divergence", 0, 2);
}

TEST(Divergence, OfALoopIsChargedToItsBranchBack) {
  ExpectTop({{.line = 1, .executed = 370, .stalls = {{"not_selected", 94}}, .lanes = 8},
             {.line = 0, .operation = kBranch, .executed = 10, .lanes = 8, .diverges = true}},
            "divergence", 0, 4);
}

TEST(Divergence, OfThreadsThatLeaveEarlyIsChargedToTheirExit) {
  ExpectTop({{.line = 0, .operation = kExit, .executed = 1},
             {.line = 1, .executed = 379, .stalls = {{"not_selected", 94}}, .lanes = 4}},
            "divergence", 0, 7.9);
}

TEST(Barriers, ImbalanceIsFoundOnTheLineThatOthersWaitFor) {
  const Sketch sketch{{0, kInteger, 10, {{"wait", 1}}},
                      {1, kFloat32, 10, {{"wait", 9}}},
                      {2, kBarrier, 1},
                      {3, kExit, 1, {{"barrier", 90}}}};
  ExpectTop(sketch, "barrier_imbalance", 1, 4.87);  // As many warps wait as work.
  EXPECT_EQ(sketch.Advised().verdict.kind, "barriers");
}

TEST(Barriers, WaitingAsLongAsWorkingIsNoImbalance) {
  ExpectNone(
      {{0, kFloat32, 10, {{"wait", 50}}}, {1, kBarrier, 1}, {2, kExit, 1, {{"barrier", 50}}}});
}

TEST(DoublePrecision, IsFoundWhereFloatsAreConverted) {
  ExpectTop({{0, kInteger, 38},
             {1, kFloat64, 20},
             {.line = 1,
              .operation = kConversion,
              .executed = 48,
              .stalls = {{"short_scoreboard", 98}},
              .opcode = "F2F"}},
            "double_precision", 1, 5);
}

TEST(DoublePrecision, ThroughoutIsMeant) {
  ExpectNone({{0, kFloat64, 190, {{"math_pipe_throttle", 97}}}});
}

TEST(Division, OfFloatsIsKnownByItsRangeCheck) {
  ExpectTop({{0, kFloat32, 180, {{"not_selected", 94}}},
             {.line = 1, .operation = kSpecialFunction, .executed = 20, .opcode = "FCHK"},
             {1, kFloat32, 180}},
            "slow_division", 1, 380.0 / 260);
}

TEST(Division, InAHelperGoesWithTheHelper) {
  Sketch sketch{{0, kFloat32, 164, {{"not_selected", 94}}},
                {.line = 1, .executed = 2, .helper = "__cuda_sm20_rem_u64"}};
  for (int i = 1; i < 108; ++i) sketch.ops.push_back(sketch.ops.back());
  ExpectTop(sketch, "slow_division", 1, 380.0 / (164 + 2 * 12));
}

// Reads 8.5 million sectors, which takes 0.2 ms.
Sketch Waiting() {
  return {{0, kGlobalLoad, 0.5, {}, 17, 17}, {0, kFloat32, 2, {{"long_scoreboard", 99}}}};
}

TEST(Stragglers, GainWhatTheIdleSmsCouldDo) {
  Sketch sketch = Waiting();
  sketch.unbalanced = true;
  sketch.busy_sms = 40;
  ExpectTop(sketch, "straggler", std::nullopt, 2.5);
}

TEST(SmallLaunch, MoreBlocksStopAtTheBandwidth) {
  Sketch sketch = Waiting();
  sketch.shape.grid = {40, 1, 1};
  sketch.busy_sms = 40;
  sketch.warps = 8;
  ExpectTop(sketch, "small_grid", std::nullopt, MemoryBound(8.5, 0.5, 0));
  EXPECT_EQ(sketch.Advised().verdict.kind, "parallelism");
}

TEST(SmallLaunch, EachShapeIsJudgedAndIsWorthItsShareOfTheTime) {
  Sketch sketch = Waiting();
  const LaunchShape small{.grid = {8, 1, 1}, .block = {256, 1, 1}};
  sketch.launches = 2;
  sketch.shapes = {{sketch.shape, 1, 700'000}, {small, 1, 300'000}};
  const Kernel kernel = sketch.Advised();
  const auto finding = std::ranges::find(kernel.findings, "small_grid", &Finding::kind);
  ASSERT_NE(finding, kernel.findings.end());
  EXPECT_NE(finding->message.find("8 blocks"), std::string::npos);
  EXPECT_NE(finding->message.find("30% of"), std::string::npos);
  EXPECT_GT(finding->estimated_speedup, 1.2);
  EXPECT_LT(finding->estimated_speedup, 1 / 0.7);
}

TEST(SmallLaunch, AGridThatFillsItsGreenContextIsNotSmall) {
  Sketch sketch = Waiting();
  sketch.shape.grid = {80, 1, 1};
  const auto small_grids = [&] {
    return std::ranges::count(sketch.Advised().findings, "small_grid", &Finding::kind);
  };
  EXPECT_EQ(small_grids(), 1);
  sketch.available_sms = 10;
  EXPECT_EQ(small_grids(), 0);
}

TEST(SmallLaunch, CountsOfTheUsualShapeOutweighTheSamples) {
  Sketch sketch = Waiting();
  sketch.shape.grid = {40, 1, 1};
  sketch.busy_sms = 40;
  sketch.warps = 8;
  const auto speedup = [&sketch] { return sketch.Advised().findings.at(0).estimated_speedup; };
  const double exact = speedup();
  sketch.issue_bias = 1.6;
  EXPECT_NEAR(speedup(), exact, 0.01);
  sketch.counted_shape = {.grid = {25, 1, 1}, .block = {256, 1, 1}};
  EXPECT_NEAR(speedup(), exact / 1.6, 0.15);
}

TEST(SmallLaunch, AFewBusyWarpsOnNearlyEverySmAreNoFault) {
  Sketch sketch{{0, kFloat32, 270, {{"wait", 64}}}};
  sketch.shape.grid = {96, 1, 1};
  sketch.busy_sms = 96;
  sketch.warps = 8;
  ExpectNone(sketch);
}

TEST(SmallLaunch, EmptyLanesAreTheBlocksFaultAndNoDivergence) {
  Sketch sketch{{.operation = kBranch, .executed = 1, .lanes = 8, .diverges = true},
                {.executed = 379, .stalls = {{"not_selected", 88}}, .lanes = 8}};
  sketch.shape = {.grid = {80000, 1, 1}, .block = {8, 1, 1}};
  sketch.warps = 32;
  ExpectTop(sketch, "small_block", std::nullopt, 4);
  EXPECT_EQ(sketch.Advised().findings.size(), 1);
}

TEST(SmallLaunch, SpeaksOfOneThreadInTheSingular) {
  Sketch sketch{{.executed = 380, .stalls = {{"not_selected", 88}}, .lanes = 1}};
  sketch.shape = {.grid = {80000, 1, 1}, .block = {1, 1, 1}};
  sketch.warps = 32;
  EXPECT_THAT(sketch.Advised().findings.at(0).message, HasSubstr("Blocks of 1 thread use"));
}

TEST(LowOccupancy, NamesItsLimit) {
  Sketch sketch = Waiting();
  sketch.warps = 16;
  sketch.shape.dynamic_shared_bytes = 100 << 10;
  ExpectTop(sketch, "low_occupancy", std::nullopt, 4);
  EXPECT_NE(sketch.Advised().findings.at(0).message.find("102400 bytes"), std::string::npos);
  sketch.shape.dynamic_shared_bytes = 0;
  sketch.resources.registers = 128;
  ExpectTop(sketch, "low_occupancy", std::nullopt, 2);
  EXPECT_NE(sketch.Advised().findings.at(0).message.find("128 registers"), std::string::npos);
}

TEST(LowOccupancy, GainsLessWhereLatencyAndBandwidthMeet) {
  // With four times the warps, the loads' latency takes 0.25 ms, and the bus nearly as long.
  Sketch sketch{{0, kGlobalLoad, 2.656, {}, 4, 4}, {0, kFloat32, 2, {{"long_scoreboard", 99}}}};
  sketch.warps = 16;
  sketch.shape.dynamic_shared_bytes = 100 << 10;
  ExpectTop(sketch, "low_occupancy", std::nullopt, std::hypot(1, 0.228) / std::hypot(0.25, 0.228));
}

TEST(LowOccupancy, IsNoFaultWhileTheSchedulersAreBusy) {
  Sketch sketch{{0, kFloat32, 300, {{"wait", 81}}}};
  sketch.warps = 16;
  sketch.resources.registers = 128;
  ExpectNone(sketch);
}

}  // namespace
}  // namespace warpline::advice
