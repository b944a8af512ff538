// What the timer says of launches that share the GPU. Kernels are held, so that they overlap
// however slow the host is.

#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class LaunchTimerTest : public SamplingTest {
 protected:
  static constexpr uint64_t kDurationNs = 20'000'000;

  void SetUp() override {
    SamplingTest::SetUp();
    for (const char* kernel : {"scale", "shift", "waiter"}) {
      fake_cuda::Define(kernel, {.duration = std::chrono::nanoseconds(kDurationNs)});
    }
    Start({.count = Count::kNone});
  }

  // Behind a held kernel, no delay of the host's can spoil the reading.
  static void LaunchBehindWaiter(const App& app, const std::string& kernel, CUstream stream) {
    fake_cuda::Hold("waiter");
    app.Launch("waiter", {.stream = stream});
    app.Launch(kernel, {.stream = stream});
    fake_cuda::Release("waiter");
    app.Synchronize();
  }
};

TEST_F(LaunchTimerTest, LaunchesThatTakeTurnsInTwoStreamsAreAlone) {
  const App app;
  LaunchBehindWaiter(app, "scale", app.NewStream());
  LaunchBehindWaiter(app, "scale", app.NewStream());
  const recording::Launches launches = Stop().LaunchesOf("scale");
  EXPECT_EQ(launches.timed_alone.count, 2);
  EXPECT_NEAR(launches.timed_alone.total_ns, 2 * kDurationNs, 100);
  EXPECT_EQ(launches.timed_in_front.count, 0);
}

TEST_F(LaunchTimerTest, CountsAQueuedLaunchFromTheEndOfTheOneAhead) {
  const App app;
  CUstream first = app.NewStream();
  CUstream second = app.NewStream();
  fake_cuda::Hold("scale");
  fake_cuda::Hold("shift");
  app.Launch("scale", {.stream = first});
  app.Launch("shift", {.stream = second});
  std::this_thread::sleep_for(milliseconds(100));
  fake_cuda::Release("scale");
  // The two are read in different harvests.
  WaitUntil([&] { return SoFar().LaunchesOf("scale").timed_in_front.count == 1; });
  fake_cuda::Release("shift");

  const Collected collected = Stop();
  const recording::Launches queued = collected.LaunchesOf("shift");
  ASSERT_EQ(queued.timed_in_front.count, 1);
  const uint64_t whole_ns = queued.timed.total_ns + queued.timed_roughly.total_ns;
  EXPECT_GT(whole_ns, queued.timed_in_front.total_ns + 99'000'000);
  EXPECT_EQ(queued.timed_alone.count + collected.LaunchesOf("scale").timed_alone.count, 0);
}

TEST_F(LaunchTimerTest, NoLaunchIsAloneBesideOneThatStillRuns) {
  const App app;
  fake_cuda::Hold("shift");
  app.Launch("shift", {.stream = app.NewStream()});
  fake_cuda::Hold("scale");
  app.Launch("scale", {.stream = app.NewStream()});
  std::this_thread::sleep_for(milliseconds(50));
  fake_cuda::Release("scale");
  WaitUntil([&] { return SoFar().LaunchesOf("scale").timed_in_front.count == 1; });
  fake_cuda::Release("shift");
  EXPECT_EQ(Stop().LaunchesOf("scale").timed_alone.count, 0);
}

TEST_F(LaunchTimerTest, UntimedWorkInAnotherStreamLeavesOnlyEarlierLaunchesAlone) {
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"waiter", "waiter"}));
  CUstream own = app.NewStream();
  app.Launch(graph, {.stream = own});
  LaunchBehindWaiter(app, "scale", own);
  // The end of that launch is known only roughly on the host's clock, so the graph comes after the
  // timer has judged it.
  WaitUntil([&] { return SoFar().LaunchesOf("scale").timed.count == 1; });
  app.Launch(graph, {.stream = app.NewStream()});
  LaunchBehindWaiter(app, "shift", own);

  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").timed_alone.count, 1);
  EXPECT_EQ(collected.LaunchesOf("shift").timed.count, 1);
  EXPECT_EQ(collected.LaunchesOf("shift").timed_alone.count, 0);
}

TEST_F(LaunchTimerTest, NoLaunchIsKnownToBeAloneAfterUntimedOnesInAnotherStream) {
  fake_cuda::Define("shift", {.duration = std::chrono::microseconds(1)});
  const App app;
  app.Launch("shift", {.times = 1000, .stream = app.NewStream()});
  app.Synchronize();
  LaunchBehindWaiter(app, "scale", app.NewStream());
  const recording::Launches launches = Stop().LaunchesOf("scale");
  EXPECT_EQ(launches.timed.count, 1);
  EXPECT_EQ(launches.timed_alone.count, 0);
}

}  // namespace
}  // namespace warpline::sampling
