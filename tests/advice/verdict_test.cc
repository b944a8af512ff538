#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

using enum Operation;

// Reads 45 of the 50 million sectors that memory could deliver, and computes on line 1.
Sketch Streaming() {
  return {{0, kGlobalLoad, 3, {}, 15, 15},
          {1, kFloat32, 100, {{"long_scoreboard", 90}, {"wait", 8}}}};
}

TEST(Verdict, TrafficNearThePeakIsBandwidth) {
  const Kernel kernel = Streaming().Advised();
  EXPECT_EQ(kernel.verdict.kind, "memory_bandwidth");
  EXPECT_EQ(kernel.verdict.evidence.at(0),
            "It moves 1440 GB/s, which is 90% of the peak of device memory.");
  EXPECT_TRUE(kernel.findings.empty());
}

TEST(Verdict, LoadsThatQueueBeforeABusyBusAreBandwidth) {
  const auto kind = [](double sectors) {
    return Sketch{{0, kGlobalLoad, 2, {}, sectors, sectors},
                  {1, kFloat32, 5, {{"long_scoreboard", 99}}}}
        .Advised()
        .verdict.kind;
  };
  EXPECT_EQ(kind(16), "memory_bandwidth");
  EXPECT_EQ(kind(4), "memory_requests");
}

TEST(Verdict, ArithmeticBehindMemoryIsFree) {
  const Kernel kernel = Streaming().Advised();
  EXPECT_FALSE(kernel.lines[0].hidden);
  EXPECT_TRUE(kernel.lines[1].hidden);
}

TEST(Verdict, MemoryWaitsBehindArithmeticAreNotTheBound) {
  const Kernel kernel = Sketch{{0, kGlobalLoad, 3, {}, 4, 4},
                               {1, kFloat32, 380, {{"long_scoreboard", 60}, {"not_selected", 34}}}}
                            .Advised();
  EXPECT_EQ(kernel.verdict.summary, "bound by arithmetic (FP32)");
  EXPECT_FALSE(kernel.lines[1].hidden);
}

TEST(Verdict, NamesThePipeThatIsFull) {
  const auto summary = [](Operation operation, double executed) {
    return Sketch{{0, operation, executed, {{"math_pipe_throttle", 97}}}}.Advised().verdict.summary;
  };
  EXPECT_EQ(summary(kFloat64, 190), "bound by arithmetic (FP64)");
  EXPECT_EQ(summary(kInteger, 190), "bound by arithmetic (integer)");
  EXPECT_EQ(summary(kSpecialFunction, 48),
            "bound by arithmetic (special functions and conversions)");
  EXPECT_EQ(summary(kTensor, 50), "bound by arithmetic (tensor cores)");
}

TEST(Verdict, LittleTrafficWithUnqueuedWaitsIsLatency) {
  const Sketch sketch{{0, kGlobalLoad, 9, {}, 1, 1}, {1, kInteger, 20, {{"long_scoreboard", 99}}}};
  EXPECT_EQ(sketch.Advised().verdict.kind, "memory_latency");
}

TEST(Verdict, LoadsThatReturnAtOnceDidNotReachDeviceMemory) {
  const Sketch sketch{{0, kGlobalLoad, 45, {}, 1, 1},
                      {1, kFloat32, 200, {{"long_scoreboard", 20}, {"wait", 76}}}};
  EXPECT_EQ(sketch.Advised().verdict.kind, "arithmetic");
}

TEST(Verdict, WithoutCountsItSaysMemoryAndNoMore) {
  Sketch sketch = Streaming();
  sketch.counted = false;
  sketch.resources.registers = 128;
  sketch.warps = 16;
  const Kernel kernel = sketch.Advised();
  EXPECT_EQ(kernel.verdict.kind, "memory");
  EXPECT_TRUE(kernel.findings.empty());
  EXPECT_FALSE(kernel.lines[1].hidden);
}

TEST(Verdict, WithoutCountsSamplesStillNameThePipe) {
  Sketch sketch{{0, kFloat64, 190, {{"math_pipe_throttle", 97}}}};
  sketch.counted = false;
  EXPECT_EQ(sketch.Advised().verdict.summary, "bound by arithmetic (FP64)");
}

TEST(Verdict, AsynchronousTensorWorkIsNotJudgedOnAGpuWhoseRateIsUnknown) {
  Sketch sketch{{.operation = kTensor, .executed = 1, .opcode = "UTCHMMA"},
                {0, kBarrier, 1},
                {0, kInteger, 5, {{"barrier", 99}}}};
  sketch.device.sm_version = 100;
  const Kernel kernel = sketch.Advised();
  EXPECT_EQ(kernel.verdict.kind, "unknown");
  EXPECT_TRUE(kernel.findings.empty());
}

TEST(Verdict, AVeryShortKernelIsBoundByItsLaunch) {
  Sketch sketch = Streaming();
  sketch.launches = 400;
  EXPECT_EQ(sketch.Advised().verdict.kind, "launch_cost");
}

TEST(Verdict, FewSamplesGiveNoneAndSayWhy) {
  Sketch sketch = Streaming();
  sketch.samples = 100;
  const Kernel kernel = sketch.Advised();
  EXPECT_EQ(kernel.verdict.kind, "unknown");
  EXPECT_NE(kernel.verdict.evidence.at(0).find("--period 12"), std::string::npos);
}

}  // namespace
}  // namespace warpline::advice
