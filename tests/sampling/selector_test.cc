#include "sampling/selector.h"

#include <cudaProfiler.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using SelectorTest = SamplingTest;

// The number of blocks then tells which launches were taken: the nth has 2^n.
void LaunchDoubling(const App& app, const std::string& kernel, int times) {
  for (int i = 0; i < times; ++i) app.Launch(kernel, {.blocks = 1U << i});
}

TEST_F(SelectorTest, NothingIsSampledTimedOrCountedBeforeAMatch) {
  const App app;
  Start({.kernel = "hif"});
  const uint64_t events = Calls("cuEventCreate");
  app.Launch("scale", {.times = 50});
  EXPECT_EQ(Calls("cuptiPCSamplingEnable"), 0);
  EXPECT_EQ(Calls("cuEventCreate"), events);
  app.Launch("shift", {.times = 3});
  app.Launch("scale", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("shift"), 3 * kSamplesPerLaunch);
  EXPECT_TRUE(collected.Counted("shift"));
  EXPECT_EQ(collected.SamplesOf("scale"), 0);
  EXPECT_EQ(collected.LaunchesOf("scale").count, 0);
  EXPECT_FALSE(collected.Counted("scale"));
}

TEST_F(SelectorTest, MatchesTheDemangledNameAndLeavesCNamesAlone) {
  Start({.kernel = R"(^ns::step\(int\)$|^f$)"});
  const App app;
  for (const char* kernel : {"_ZN2ns4stepEi", "_ZN2ns4stepEf", "f"}) app.Launch(kernel);
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("_ZN2ns4stepEi").count, 1);
  EXPECT_EQ(collected.LaunchesOf("_ZN2ns4stepEf").count, 0);
  EXPECT_EQ(collected.LaunchesOf("f").count, 1);
}

TEST_F(SelectorTest, SkipsAndTakesOnlyLaunchesThatMatch) {
  for (const Collect mode : {Collect::kLines, Collect::kTimeline, Collect::kSamples}) {
    Start({.collect = mode, .kernel = "shift", .skip = 3, .launches = 2});
    const App app;
    app.Launch("scale", {.times = 10});
    LaunchDoubling(app, "shift", 8);
    app.Synchronize();
    const Collected collected = Stop();
    EXPECT_EQ(collected.LaunchesOf("shift").blocks, 0b11000);
    EXPECT_EQ(collected.SamplesOf("shift"), 2 * kSamplesPerLaunch);
    EXPECT_THAT(collected.ProblemCodes(), IsEmpty());
    BeginAnew();
  }
}

TEST_F(SelectorTest, LetsGoOfTheGpuAfterTheLastLaunch) {
  Start({.launches = 2});
  App().Launch("scale", {.times = 2});
  EXPECT_TRUE(fake_cuda::CurrentFootprint() == fake_cuda::Footprint{.subscribed = true});
  WaitUntil([&] {
    const Collected collected = SoFar();
    return !collected.processes.empty() && collected.process().info.complete;
  });
  EXPECT_EQ(SoFar().SamplesOf("scale"), 2 * kSamplesPerLaunch);
}

TEST_F(SelectorTest, ACallThatIsUnderWayWhenCallbacksEndKeepsNothingAttached) {
  Start({.collect = Collect::kTimeline, .launches = 1});
  const App app;
  std::atomic<bool> inside = false;
  std::atomic<bool> muted = false;
  std::thread other;
  fake_cuda::Intercept("cuptiEnableAllDomains", [&] {
    fake_cuda::Intercept("cuLaunchKernel", [&] {
      inside = true;
      WaitUntil([&] { return muted.load(); });
    });
    other = std::thread([&] { app.Launch("shift"); });
    WaitUntil([&] { return inside.load(); });
  });
  app.Launch("scale");
  muted = true;
  other.join();
  app.Synchronize();
  Stop();
  EXPECT_FALSE(fake_cuda::CurrentFootprint().subscribed);
}

TEST_F(SelectorTest, AGraphMatchesByItsKernelsAndIsTakenWhole) {
  Start({.kernel = "shift", .launches = 3});
  const App app;
  app.Launch(app.Instantiate(app.Capture({"scale", "waiter"})), {.times = 5});
  EXPECT_EQ(Calls("cuptiPCSamplingStart"), 0);
  app.Launch(app.Instantiate(app.Capture({"shift", "scale", "shift"})), {.times = 5});
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("shift").count, 4);
  EXPECT_EQ(collected.SamplesOf("shift"), 4 * kSamplesPerLaunch);
  EXPECT_EQ(collected.SamplesOf("scale"), 0);
}

TEST_F(SelectorTest, AManualStartCollectsOnlyBetweenStartAndStop) {
  for (const Collect mode : {Collect::kLines, Collect::kTimeline, Collect::kSamples}) {
    Start({.collect = mode, .manual_start = true});
    const App app;
    for (const unsigned blocks : {1, 4}) {
      app.Launch("scale", {.blocks = blocks});
      Must(cuProfilerStart());
      app.Launch("scale", {.blocks = 2 * blocks});
      Must(cuProfilerStop());
      EXPECT_EQ(fake_cuda::CurrentFootprint().sampling_contexts, 0);
    }
    app.Launch("scale", {.blocks = 16});
    app.Synchronize();
    const Collected collected = Stop();
    EXPECT_EQ(collected.LaunchesOf("scale").blocks, 0b1010);
    EXPECT_EQ(collected.SamplesOf("scale"), 2 * kSamplesPerLaunch);
    BeginAnew();
  }
}

TEST_F(SelectorTest, WorkThatIsStillRunningAtAManualStartIsInTheTimelineButNotTheTotals) {
  Start({.collect = Collect::kTimeline, .manual_start = true});
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"shift"}));
  Must(cuProfilerStart());
  Must(cuProfilerStop());
  fake_cuda::Hold("scale");
  app.Launch("scale");
  app.Launch(graph);
  Must(cuProfilerStart());
  fake_cuda::Release("scale");
  app.Launch("scale", {.blocks = 2});
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").blocks, 2);
  EXPECT_EQ(collected.LaunchesOf("shift").count, 0);
  EXPECT_EQ(std::ranges::count(collected.process().activities, recording::Activity::Kind::kKernel,
                               &recording::Activity::kind),
            3);
}

TEST_F(SelectorTest, AGraphThatRanBeforeAManualStartIsStillAttributed) {
  Start({.manual_start = true});
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"scale", "shift"}));
  app.Launch(graph, {.times = 3});
  Must(cuProfilerStart());
  app.Launch(graph, {.times = 2});
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("scale"), 2 * kSamplesPerLaunch);
  EXPECT_EQ(collected.LaunchesOf("scale").count, 2);
}

TEST_F(SelectorTest, TheProgramsOwnProfilerStopIsIgnoredUnlessTheStartIsManual) {
  Start();
  const App app;
  Must(cuProfilerStop());
  app.Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
}

TEST_F(SelectorTest, AMatchBesideAPersistentKernelRunsUnsampledAndSaysSo) {
  Start({.kernel = "scale"});
  const App app;
  fake_cuda::Hold("waiter");
  app.Launch("waiter", {.stream = app.NewStream()});
  app.Launch("scale", {.times = 5});
  fake_cuda::Release("waiter");
  app.Synchronize();
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").unsampled, 5);
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("sampling_delayed"));
}

TEST_F(SelectorTest, StopDoesNotWaitForAnEndlessKernelThatCameAfterThePartThatMatters) {
  for (const CollectOptions& options : {CollectOptions{.launches = 1}, {.manual_start = true}}) {
    Start(options);
    const App app;
    Must(cuProfilerStart());
    app.Launch("scale");
    Must(cuProfilerStop());
    fake_cuda::Hold("waiter");
    app.Launch("waiter");
    const Collected collected = Stop();
    EXPECT_EQ(collected.SamplesOf("scale"), kSamplesPerLaunch);
    EXPECT_THAT(collected.losses, IsEmpty());

    fake_cuda::Release("waiter");
    Start({.collect = Collect::kTimeline});
    app.Launch("scale");
    EXPECT_EQ(Stop().LaunchesOf("scale").traced.count, 1);
    BeginAnew();
  }
}

TEST_F(SelectorTest, StopAfterTheLastLaunchLeavesALaterStreamCaptureAlone) {
  Start({.launches = 1});
  const App app;
  app.Launch("scale");
  CUstream stream = app.NewStream();
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  Stop();
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
}

TEST_F(SelectorTest, BadOptionsAreRefusedBeforeCuptiIsTouched) {
  for (const CollectOptions& options :
       {CollectOptions{.kernel = "("}, {.period = 4}, {.period = 32}}) {
    EXPECT_EQ(Refusal(options).code, "bad_option");
  }
  EXPECT_EQ(Calls("cuptiSubscribe"), 0);
}

TEST_F(SelectorTest, MatchesTheDemangledFormOfAVeryLongName) {
  std::string mangled = "_ZN7cutlass6KernelIJ";
  for (int i = 100; i < 600; ++i) mangled += "7Tile" + std::to_string(i);
  mangled += "EEEvv";
  EXPECT_TRUE(Selector({.kernel = "cutlass::Kernel<Tile100, .*Tile599>"}).Matches(mangled));
  EXPECT_FALSE(Selector({.kernel = "cutlass::Kernel<Tile101"}).Matches(mangled));
}

TEST_F(SelectorTest, SamplingBeginsSoonAfterThePersistentKernelThatDelayedItHasEnded) {
  Start({.kernel = "scale"});
  const App app;
  fake_cuda::Hold("waiter");
  app.Launch("waiter", {.stream = app.NewStream()});
  app.Launch("scale");
  fake_cuda::Release("waiter");
  // A launch only glances at the device, and misses it if the drain has control just then.
  for (int tries = 0; tries < 20 && fake_cuda::Calls("cuptiPCSamplingStart") == 0; ++tries) {
    std::this_thread::sleep_for(milliseconds(50 * std::min(tries, 3)));
    app.Synchronize();
    app.Launch("scale");
  }
  EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
}

}  // namespace
}  // namespace warpline::sampling
