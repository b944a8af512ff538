#include <gtest/gtest.h>

#include <random>

#include "tests/attribution/timeline/script.h"

namespace warpline::attribution {
namespace {

class Clocks : public testing::Test, public Script {
 protected:
  const GpuTimeline& Gpu() {
    Analyze();
    return timeline.processes.at(0).gpus.at(0);
  }
  uint64_t Overlap() { return Gpu().kernel_overlap_ns + Gpu().copy_overlap_ns; }
  uint64_t Error(ClockError::Kind kind) {
    for (const ClockError& error : Gpu().clock_errors) {
      if (error.kind == kind) return error.largest_ns;
    }
    return 0;
  }

  // Each step waits for the one before, in a stream of its own.
  void SynchronousLoop() {
    for (uint64_t t = 1000; t < 10'000; t += 1000) {
      stream = 1;
      Launch("fill", t, t + 5, t + 300);
      Synchronize(t + 4, t + 303);
      stream = 2;
      Add(Kind::kCall, "cudaMemcpy", t + 305, t + 603);
      Add(Kind::kCopy, "device to host", t + 310, t + 600);
      stream = 3;
      Launch("product", t + 605, t + 610, t + 990);
      Order(Kind::kSyncStream, "cudaStreamSynchronize", t + 609, t + 993);
    }
  }

  void Skew(Kind kind, int64_t ns) {
    for (Activity& activity : process().activities) {
      if (activity.kind != kind) continue;
      activity.start_ns += ns;
      activity.end_ns += ns;
    }
  }
};

TEST_F(Clocks, ThatAgreeRaiseNothing) {
  SynchronousLoop();
  EXPECT_EQ(Overlap(), 0);
  EXPECT_TRUE(Gpu().clock_errors.empty());
  EXPECT_TRUE(timeline.warnings.empty());
}

TEST_F(Clocks, EarlyCopiesAreAnErrorAndNoOverlap) {
  SynchronousLoop();
  Skew(Kind::kCopy, -200'000);
  EXPECT_EQ(Overlap(), 0);
  EXPECT_EQ(Error(ClockError::Kind::kBeforeIssue), 195'000);
  EXPECT_EQ(timeline.warnings.at(0).code, "clock_error");
}

TEST_F(Clocks, LateCopiesAreAnErrorAndNoOverlap) {
  SynchronousLoop();
  Skew(Kind::kCopy, 200'000);
  EXPECT_EQ(Overlap(), 0);
  EXPECT_EQ(Error(ClockError::Kind::kAfterSync), 197'000);
}

TEST_F(Clocks, NoSkewMakesSynchronousWorkOverlap) {
  SynchronousLoop();
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    Skew(round % 2 == 0 ? Kind::kCopy : Kind::kKernel,
         static_cast<int64_t>(random() % 2'000'000) - 1'000'000);
    EXPECT_EQ(Overlap(), 0) << round;
  }
}

TEST_F(Clocks, OverlapInOneStreamIsAnErrorUnlessTheLaunchAllowsIt) {
  Launch("a", 0, 10, 100);
  Launch("b", 4, 70, 200);
  EXPECT_EQ(Error(ClockError::Kind::kStreamOrder), 30'000);
  EXPECT_EQ(Overlap(), 0);
  EXPECT_EQ(Gpu().work[1].moved_ns, 30'000);
  process().activities.back().flags = Activity::kMayOverlapPrevious;
  EXPECT_TRUE(Gpu().clock_errors.empty());
  EXPECT_EQ(Overlap(), 30'000);
}

TEST_F(Clocks, WorkMustFollowTheEventThatItWaitsFor) {
  Launch("a", 0, 10, 100);
  Order(Kind::kEventRecord, "cudaEventRecord", 4, 5, 9);
  Launch("after the event", 6, 101, 500);
  stream = 8;
  Order(Kind::kStreamWaitEvent, "cudaStreamWaitEvent", 10, 11, 9);
  Launch("b", 12, 60, 160);
  EXPECT_EQ(Error(ClockError::Kind::kStreamOrder), 40'000);
}

TEST_F(Clocks, BranchesOfAGraphMayOverlap) {
  Launch("a", 0, 10, 100).flags = Activity::kGraphNode;
  Add(Kind::kKernel, "b", 20, 90).flags = Activity::kGraphNode;
  EXPECT_TRUE(Gpu().clock_errors.empty());
  EXPECT_EQ(Overlap(), 70'000);
}

TEST_F(Clocks, EarlyGraphsMoveWhole) {
  for (const uint64_t t : {1000, 1010}) {
    const uint64_t start = t == 1000 ? 100 : 300;
    Launch("a", t, start, start + 90).flags = Activity::kGraphNode;
    Add(Kind::kKernel, "b", start + 100, start + 190).flags = Activity::kGraphNode;
  }
  EXPECT_EQ(Error(ClockError::Kind::kBeforeIssue), 900'000);
  EXPECT_EQ(Overlap(), 0);
}

TEST_F(Clocks, RacingThreadsAndQueriesProveNoOrder) {
  Add(Kind::kCall, "cudaLaunchKernel", 0, 50);
  Add(Kind::kKernel, "slow to issue", 200, 300);
  thread = 2;
  Launch("overtakes", 10, 20, 100);
  Synchronize(20, 105);
  Order(Kind::kSyncStream, "cudaStreamQuery", 110, 111);
  EXPECT_TRUE(Gpu().clock_errors.empty());
}

TEST_F(Clocks, WorkQueuedBeforeCollectionIsNoError) {
  Add(Kind::kKernel, "queued earlier", 50, 100);
  Launch("a", 0, 101, 200);
  EXPECT_TRUE(Gpu().clock_errors.empty());
  EXPECT_EQ(Gpu().work[0].moved_ns, 0);
  EXPECT_EQ(timeline.warnings.at(0).code, "calls_missing");
}

TEST(TimelineProperty, GapsFillTheTimeWithoutKernels) {
  using Kind = Script::Kind;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Script script;
    script.Launch("first", 0, 5, 10);
    for (int i = 0; i < 40; ++i) {
      script.stream = random() % 3;
      script.thread = random() % 2;
      const uint64_t start = random() % 3000;
      Script::Activity& activity =
          script.Add(i % 3 == 0 ? Kind::kCall : static_cast<Kind>(random() % 11),
                     random() % 2 == 0 ? "cudaMemcpy" : "x", start, start + random() % 200);
      activity.flags = random() % 4;
      activity.event = random() % 2;
    }
    script.Analyze();
    const ProcessTimeline& process = script.timeline.processes.at(0);
    const GpuTimeline& gpu = process.gpus.at(0);
    EXPECT_EQ(gpu.kernel_ns + gpu.copy_ns + gpu.idle_ns, process.wall_ns);
    uint64_t explained = gpu.kernel_ns + gpu.before_first_ns + gpu.after_last_ns;
    for (const Gap& gap : gpu.gaps) explained += gap.stream ? 0 : gap.duration_ns;
    EXPECT_EQ(explained, process.wall_ns);
    EXPECT_LE(std::max(gpu.graph_saving_ns, gpu.fusion_saving_ns), process.wall_ns);
  }
}

}  // namespace
}  // namespace warpline::attribution
