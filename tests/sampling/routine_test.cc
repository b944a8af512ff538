// A kernel that has often been launched takes a short cut, which must change no result.

#include <cudaProfiler.h>

#include <stdexcept>
#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class RoutineTest : public SamplingTest {
 protected:
  static constexpr int kOften = 40;

  void SetUp() override {
    SamplingTest::SetUp();
    // Too short to be timed often.
    fake_cuda::Define("scale", {.duration = std::chrono::microseconds(1)});
  }
};

TEST_F(RoutineTest, ALaunchThatFailsIsNotTotalled) {
  Start({.collect = Collect::kSamples});
  const App app;
  app.Launch("scale", {.times = kOften});
  fake_cuda::Fail("cuLaunchKernel", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 1);
  EXPECT_THROW(app.Launch("scale"), std::runtime_error);
  app.Launch("scale");
  EXPECT_EQ(Stop().LaunchesOf("scale").count, kOften + 1);
}

TEST_F(RoutineTest, AnotherShapeIsTotalledApart) {
  Start();
  const App app;
  for (const unsigned blocks : {1, 100, 1}) app.Launch("scale", {kOften, blocks});
  EXPECT_EQ(Stop().LaunchesOf("scale").blocks, 102 * kOften);
}

TEST_F(RoutineTest, ShapesThatTakeTurnsAreTotalledApart) {
  Start();
  const App app;
  // There are more of them than a kernel remembers, and then fewer.
  for (const unsigned shapes : {12, 3}) {
    for (unsigned i = 0; i < shapes * kOften; ++i) app.Launch("scale", {.blocks = 1 + i % shapes});
  }
  EXPECT_EQ(Stop().LaunchesOf("scale").blocks, (78 + 6) * kOften);
}

TEST_F(RoutineTest, ACapturedLaunchIsNotTotalled) {
  Start();
  const App app;
  app.Launch("scale", {.times = kOften});
  app.Capture({"scale", "scale"});
  EXPECT_EQ(Stop().LaunchesOf("scale").count, kOften);
}

TEST_F(RoutineTest, AnotherStreamIsNoticed) {
  Start();
  const App app;
  app.Launch("scale", {.times = kOften});
  app.Launch("scale", {.stream = app.NewStream()});
  EXPECT_TRUE(Stop().process().gpus.at(0).several_streams);
}

TEST_F(RoutineTest, ALateLaunchIsStillCounted) {
  Start({.count_launch = kOften});
  const App app;
  app.Launch("scale", {.times = kOften - 1});
  app.Launch("scale", {.blocks = 1});
  EXPECT_TRUE(Stop().Counted("scale"));
}

TEST_F(RoutineTest, TheLimitOnLaunchesHolds) {
  Start({.launches = kOften});
  App().Launch("scale", {.times = 2 * kOften});
  EXPECT_EQ(Stop().LaunchesOf("scale").count, kOften);
}

TEST_F(RoutineTest, LaunchesInAPauseAreLeftOut) {
  Start({.collect = Collect::kSamples, .manual_start = true});
  const App app;
  for (int stretch = 0; stretch < 2; ++stretch) {
    Must(cuProfilerStart());
    app.Launch("scale", {.times = kOften});
    Must(cuProfilerStop());
    app.Launch("scale", {.times = 5});
    app.Synchronize();
  }
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").count, 2 * kOften);
  EXPECT_EQ(collected.SamplesOf("scale"), kSamplesPerLaunch * 2 * kOften);
}

TEST_F(RoutineTest, SamplingBeginsAgainAfterAFlush) {
  Start({.collect = Collect::kSamples});
  const App app;
  app.Launch("scale", {.times = kOften});
  collector().Flush();
  app.Launch("scale", {.times = 5});
  EXPECT_EQ(Stop().SamplesOf("scale"), (kOften + 5) * kSamplesPerLaunch);
}

TEST_F(RoutineTest, ATracedLaunchIsTotalledOnce) {
  Start({.collect = Collect::kTimeline});
  const App app;
  app.Launch("scale", {.times = kOften});
  collector().Flush();
  app.Launch("scale", {.times = kOften});
  EXPECT_EQ(Stop().LaunchesOf("scale").count, 2 * kOften);
}

TEST_F(RoutineTest, ALongKernelIsTimedAtEachLaunch) {
  fake_cuda::Define("shift", {.duration = milliseconds(3)});
  Start({.count = Count::kNone});
  const App app;
  const auto timed = [](const Collected& collected) {
    const recording::Launches launches = collected.LaunchesOf("shift");
    return launches.timed.count + launches.timed_roughly.count;
  };
  // Behind a held kernel, no reading is spoiled by a slow host.
  const auto launch = [&](int times) {
    fake_cuda::Hold("waiter");
    app.Launch("waiter");
    app.Launch("shift", {.times = times});
    fake_cuda::Release("waiter");
  };
  launch(5);
  WaitUntil([&] { return !SoFar().processes.empty() && timed(SoFar()) == 5; });
  launch(kOften);
  const Collected collected = Stop();
  EXPECT_EQ(timed(collected), 5 + kOften);
  EXPECT_EQ(collected.LaunchesOf("shift").count, 5 + kOften);
}

TEST_F(RoutineTest, ALaunchThatMayOverlapTheOneBeforeGetsNoEvents) {
  Start({.count = Count::kNone});
  const App app;
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 128, 1, 1, 0, nullptr, &overlap, 1};
  CUfunction scale = app.Function("scale");
  for (int i = 0; i < 1000; ++i) Must(cuLaunchKernelEx(&config, scale, nullptr, nullptr));
  EXPECT_EQ(Calls("cuEventRecord"), 0);
  EXPECT_EQ(Stop().LaunchesOf("scale").count, 1000);
}

TEST_F(RoutineTest, ThreadsLoseNoneOfEachOthersLaunches) {
  Start();
  const App app;
  const auto launch = [&] { app.Launch("scale", {.times = 2000}); };
  std::thread other(launch);
  launch();
  other.join();
  EXPECT_EQ(Stop().LaunchesOf("scale").count, 4000);
}

}  // namespace
}  // namespace warpline::sampling
