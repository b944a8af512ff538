// The second run of a pair, in which the hardware counts.

#include <atomic>
#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using recording::Uncounted;

class CountingTest : public SamplingTest {
 protected:
  // Leaves a counting window open over a launch of waiter, until that is released.
  CUstream Overrun(
      const App& app, const std::function<void()>& before = [] {}) {
    StartCounting({.count_budget = milliseconds(1500)});
    before();
    graph_ = app.Instantiate(app.Capture({"shift"}));
    CUstream stream = app.NewStream();
    fake_cuda::Hold("waiter");
    app.Launch("waiter", {.stream = stream});
    EXPECT_EQ(fake_cuda::CurrentFootprint().counting_contexts, 1);
    return stream;
  }

  CUgraphExec graph_ = nullptr;  // Built before that window opened.
};

TEST_F(CountingTest, CountsTheFirstLaunchWithTheShapeThatIsAskedFor) {
  const recording::Shape third{{3, 1, 1}, {128, 1, 1}};
  StartCounting({}, {{"scale", {third}}});
  const App app;
  for (const unsigned blocks : {1, 2, 3, 4, 3}) app.Launch("scale", {.blocks = blocks});
  const Collected collected = Stop();

  const recording::CountedLaunch counted = collected.CountsOf("scale");
  const recording::FunctionCounts expected{
      {"inst_executed", {{0x40, 12}, {0x50, 12}}},
      {"thread_inst_executed", {{0x40, 384}, {0x50, 384}}},
      {"thread_inst_executed_pred_on", {{0x40, 384}, {0x50, 192}}}};
  EXPECT_EQ(counted.functions.at(KeyOf("scale")), expected);
  EXPECT_EQ(counted.shape, third);
  EXPECT_EQ(counted.source, recording::CountSource::kHardware);
  EXPECT_EQ(collected.process().counting_windows, 1);
}

TEST_F(CountingTest, CountsTheLaunchThatIsAskedFor) {
  for (const uint32_t number : {1, 5}) {
    StartCounting({.count_launch = number});
    const App app;
    for (const unsigned blocks : {1, 2, 3, 4, 5, 6}) app.Launch("scale", {.blocks = blocks});
    EXPECT_EQ(Stop().CountsOf("scale").shape.grid[0], number);
  }
}

TEST_F(CountingTest, KeepsTheCountsOfKernelsApartOnEachGpu) {
  StartCounting();
  App(0).Launch("scale", {.times = 3});
  App(0).Launch("shift", {.times = 3, .blocks = 2});
  App(1).Launch("waiter", {.times = 3, .blocks = 3});
  const Collected collected = Stop();
  uint64_t instructions = 0;
  for (const char* kernel : {"scale", "shift", "waiter"}) {
    const auto functions = collected.CountsOf(kernel).functions;
    EXPECT_EQ(functions.size(), 1);
    EXPECT_EQ(functions.at(KeyOf(kernel)).at("inst_executed").at(0x40), instructions += 4);
  }
}

TEST_F(CountingTest, DoesNotClaimAMetricThatTheChipLacks) {
  BeginAnew({.missing_metrics = {recording::metric::kLocalSectors}});
  StartCounting();
  App().Launch("scale", {.times = 3});
  const std::set<std::string> metrics = Stop().CountsOf("scale").metrics;
  EXPECT_FALSE(metrics.contains(recording::metric::kLocalSectors));
  EXPECT_TRUE(metrics.contains(recording::metric::kGlobalSectors));
}

TEST_F(CountingTest, CountsFirstLaunchesOfOtherKernelsAndRecordsNothingElse) {
  const App app;
  std::vector<bool> windows;
  ASSERT_FALSE(TryToStart({.counts_only = true,
                           .loaded_cubins = {fake_cuda::CubinWithLines()},
                           .on_window = [&](bool open) { windows.push_back(open); }}));
  app.Launch("scale", {.blocks = 7});
  app.Launch("scale", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.CountsOf("scale").shape.grid[0], 7);
  EXPECT_THAT(windows, ElementsAre(true, false));
  EXPECT_TRUE(collected.samples.empty());
  EXPECT_TRUE(collected.process().gpus.empty());
}

TEST_F(CountingTest, SaysThatAKernelWasLaunchedTooSeldomOrOnlyInGraphs) {
  StartCounting({.count_launch = 3});
  const App app;
  app.Launch("scale");
  app.Launch("shift", {.times = 2});
  app.Launch(app.Instantiate(app.Capture({"waiter"})), {.times = 5});
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kTooFewLaunches);
  EXPECT_EQ(collected.WhyUncounted("shift"), Uncounted::kTooFewLaunches);
  EXPECT_EQ(collected.WhyUncounted("waiter"), Uncounted::kOnlyInGraphs);
}

TEST_F(CountingTest, CountsAKernelWithoutALineTableOnlyOnRequest) {
  ASSERT_FALSE(TryToStart({.counts_only = true}));
  const App app(0, fake_cuda::CubinWithoutLines());
  app.Launch("scale", {.times = 5});
  app.Launch("shift");
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kNoLineTable);
  EXPECT_EQ(collected.WhyUncounted("shift"), Uncounted::kNoLineTable);

  StartCounting({.count = Count::kAll});
  app.Launch("scale", {.times = 3});
  EXPECT_TRUE(Stop().Counted("scale"));
}

TEST_F(CountingTest, CountsBesidePeerAccessOnlyOnRequest) {
  const App peer(1);
  const App app(0);
  for (const Count count : {Count::kAuto, Count::kWithLines, Count::kAll}) {
    StartCounting({.count = count});
    Must(cuCtxEnablePeerAccess(peer.context(), 0));
    app.Launch("scale", {.times = 3});
    const Collected collected = Stop();
    EXPECT_EQ(collected.Counted("scale"), count == Count::kAll);
    if (count != Count::kAll) {
      EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kPeerAccess);
    }
  }
}

TEST_F(CountingTest, CountsNothingOnceNcclHasLaunched) {
  StartCounting();
  const App app;
  app.Launch("ncclDevKernel_AllReduce");
  app.Launch("scale", {.times = 3});
  EXPECT_EQ(Stop().WhyUncounted("scale"), Uncounted::kPeerAccess);
}

TEST_F(CountingTest, EndsWhenAGraphIsMadeForLaunchFromTheGpu) {
  StartCounting();
  const App app;
  app.Instantiate(app.Capture({"shift"}), CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
  app.Launch("scale", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kFailed);
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("device_graph"));
}

TEST_F(CountingTest, CountsNothingWithoutABudget) {
  StartCounting({.count_budget = milliseconds(0)});
  App().Launch("scale", {.times = 3});
  EXPECT_EQ(Stop().WhyUncounted("scale"), Uncounted::kBudgetSpent);
}

TEST_F(CountingTest, CountsNothingBesideAPersistentKernel) {
  StartCounting();
  const App app;
  app.Launch("waiter");
  fake_cuda::Hold("waiter");
  app.Launch("waiter", {.stream = app.NewStream()});
  app.Launch("scale", {.times = 20});
  Must(cuStreamSynchronize(nullptr));
  fake_cuda::Release("waiter");
  EXPECT_EQ(Stop().WhyUncounted("scale"), Uncounted::kDeviceBusy);
  EXPECT_EQ(Runs("scale"), 20);
}

TEST_F(CountingTest, GivesUpOnAThreadThatStaysInsideACall) {
  StartCounting({.count_launch = 2});
  const App app;
  app.Launch("scale");
  std::atomic<bool> inside = false;
  fake_cuda::Intercept("cuMemcpyHtoDAsync", [&] {
    inside = true;
    WaitUntil([] { return Runs("scale") == 3; });
  });
  std::thread copier([&] { Must(cuMemcpyHtoDAsync(0, nullptr, 8, app.NewStream())); });
  WaitUntil([&] { return inside.load(); });
  app.Launch("scale", {.times = 2});
  copier.join();
  EXPECT_EQ(Stop().WhyUncounted("scale"), Uncounted::kDeviceBusy);
}

TEST_F(CountingTest, WaitsOutAnotherThreadsStreamCapture) {
  StartCounting();
  const App app;
  app.Launch("waiter");
  CUstream stream = app.NewStream();
  std::atomic<bool> capturing = false;
  std::thread capturer([&] {
    app.Function("shift");
    Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    app.Launch("shift", {.times = 4, .stream = stream});
    capturing = true;
    // Until the collector's own thread has worked beside the capture.
    WaitUntil([&] { return SoFar().WhyUncounted("scale") == Uncounted::kStreamCapture; });
    CUgraph graph = nullptr;
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
  });
  WaitUntil([&] { return capturing.load(); });
  app.Launch("scale", {.times = 4});
  capturer.join();

  app.Launch("scale", {.times = 2});
  const Collected collected = Stop();
  EXPECT_TRUE(collected.Counted("scale"));
  EXPECT_FALSE(collected.Counted("shift"));
}

TEST_F(CountingTest, KeepsAnotherThreadsGraphsOutOfItsWindows) {
  StartCounting({.count = Count::kAll});
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"shift"}));
  // Long enough for the other thread to try.
  fake_cuda::Intercept("cuptiSassMetricsFlushData",
                       [] { std::this_thread::sleep_for(milliseconds(2)); });
  uint64_t replays = 0;
  std::jthread replayer([&](const std::stop_token& stop) {
    CUstream stream = app.NewStream();
    for (; !stop.stop_requested(); ++replays) {
      app.Launch(graph, {.stream = stream});
      Must(cuStreamSynchronize(stream));
    }
  });
  WaitUntil([] { return Runs("shift") > 0; });
  for (int i = 0; i < 10; ++i) app.Launch("k" + std::to_string(i), {.times = 3});
  replayer = {};
  const Collected collected = Stop();
  EXPECT_FALSE(collected.counts.empty());
  EXPECT_EQ(Runs("shift"), replays);
}

TEST_F(CountingTest, ClosesAnOverrunWindowBeforeAGraphIsLaunchedAndCountsNoMore) {
  const App app;
  Overrun(app);
  const uint64_t queries = Calls("cuEventQuery");
  std::thread launcher([&] { app.Launch(graph_); });
  WaitUntil([&] { return Calls("cuEventQuery") > queries + 10; });
  EXPECT_EQ(Calls("cuGraphLaunch"), 0);
  fake_cuda::Release("waiter");
  launcher.join();
  app.Launch("scale", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(Runs("shift"), 1);
  EXPECT_TRUE(collected.Counted("waiter"));
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kBudgetSpent);
}

TEST_F(CountingTest, HoldsLaunchesBackBehindACountedOneThatIsOnlySlow) {
  const App app;
  CUstream stream = Overrun(app);
  const uint64_t queries = Calls("cuEventQuery");
  std::thread releaser([&] {
    WaitUntil([&] { return Calls("cuEventQuery") > queries + 50; });
    fake_cuda::Release("waiter");
  });
  app.Launch("scale", {.times = 20, .stream = stream});
  releaser.join();
  const Collected collected = Stop();
  EXPECT_TRUE(collected.Counted("waiter"));
  EXPECT_EQ(Runs("scale"), 20);
}

TEST_F(CountingTest, LetsLaunchesInAtLastSinceTheCountedOneMayWaitForTheirThread) {
  ASSERT_FALSE(TryToStart({.options = {.count_budget = milliseconds(200)},
                           .counts_only = true,
                           .loaded_cubins = {fake_cuda::CubinWithLines()}}));
  const App app;
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  app.Launch("scale", {.times = 3});
  EXPECT_EQ(fake_cuda::CurrentFootprint().counting_contexts, 1);
  fake_cuda::Release("waiter");
  EXPECT_EQ(Stop().WhyUncounted("waiter"), Uncounted::kTooLong);
  EXPECT_EQ(Runs("scale"), 3);
}

TEST_F(CountingTest, DropsTheCountsOfAWindowThatOtherLaunchesFellInto) {
  const App app;
  Overrun(app);
  app.Launch("scale");
  Must(cuStreamSynchronize(nullptr));
  fake_cuda::Release("waiter");
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("waiter"), Uncounted::kTooLong);
}

TEST_F(CountingTest, ARoutineLaunchOnAnotherGpuClosesAnOverrunWindow) {
  const App other(1);
  const App app(0);
  Overrun(app, [&] { other.Launch("scale", {.times = 40}); });
  other.Launch("scale");  // A new kernel has made this thread forget the others.
  fake_cuda::Release("waiter");
  app.Synchronize();
  // A launch that meets our own thread at work leaves it to the next.
  for (int i = 0; i < 20; ++i) {
    other.Launch("scale");
    std::this_thread::sleep_for(milliseconds(10));
  }
  EXPECT_EQ(fake_cuda::CurrentFootprint().counting_contexts, 0);
}

TEST_F(CountingTest, SurvivesAFaultInTheCountedLaunch) {
  StartCounting();
  const App app;
  app.Launch("shift");
  fake_cuda::Define("scale", {.faults = true});
  app.Launch("scale");
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  const Collected collected = Stop();
  EXPECT_FALSE(collected.Counted("scale"));
  EXPECT_TRUE(collected.Counted("shift"));
}

TEST_F(CountingTest, SaysWhyNothingIsCountedAfterADeviceReset) {
  StartCounting();
  App().Launch("scale", {.times = 3});
  Must(cuDevicePrimaryCtxReset(0));
  App().Launch("shift", {.times = 3});
  const Collected collected = Stop();
  EXPECT_TRUE(collected.Counted("scale"));
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("counting_after_reset"));
}

TEST_F(CountingTest, GivesUpItsConfigurationOnlyWhenTheCountedContextGoes) {
  for (const CollectOptions& options : {CollectOptions{}, CollectOptions{.launches = 3}}) {
    BeginAnew();
    StartCounting(options);
    App().Launch("scale", {.times = 3});
    if (options.launches == 0) Stop();
    const App other(1);
    Must(cuDevicePrimaryCtxReset(1));
    EXPECT_EQ(Calls("cuptiSassMetricsUnsetConfig"), 0);
    Must(cuDevicePrimaryCtxReset(0));
    EXPECT_EQ(Calls("cuptiSassMetricsUnsetConfig"), 1);
  }
}

TEST_F(CountingTest, DoesNotPassOffZerosAsCounts) {
  fake_cuda::Define("scale", {.counts = {{"inst_executed", {{0x40, 0}}}}});
  StartCounting();
  App().Launch("scale", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kFailed);
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("counts_empty"));
}

TEST_F(CountingTest, DoesNotCountAKernelAgainAfterAnotherModuleIsUnloaded) {
  StartCounting();
  const App app;
  app.Launch("scale");
  CUmodule other = nullptr;
  Must(cuModuleLoadData(&other, fake_cuda::CubinWithoutLines().data()));
  Must(cuModuleUnload(other));
  app.Launch("scale");
  EXPECT_EQ(Stop().process().counting_windows, 1);
}

}  // namespace
}  // namespace warpline::sampling
