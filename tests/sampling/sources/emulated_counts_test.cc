// Counts from the arguments of launches.
//
// A block of `strided` has four warps. Each touches 4 sectors at a stride of 1, and 32 at 8 or
// more.

#include <cudaProfiler.h>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using recording::Uncounted;
using recording::metric::kGlobalSectors;

constexpr uint64_t kSomewhere = 0x7e00'0000'0000;

class EmulatedCountsTest : public SamplingTest, public testing::WithParamInterface<Collect> {
 protected:
  void StartInMode(CollectOptions options = {}) {
    options.collect = GetParam();
    Start(options);
  }

  static void Strided(const App& app, uint64_t stride, fake_cuda::Launches launches = {}) {
    launches.arguments = {kSomewhere, stride};
    app.Launch("strided", launches);
  }

  static CUgraph CaptureStrided(const App& app, const std::vector<uint64_t>& strides) {
    CUstream stream = app.NewStream();
    Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (const uint64_t stride : strides) Strided(app, stride, {.stream = stream});
    CUgraph graph = nullptr;
    Must(cuStreamEndCapture(stream, &graph));
    return graph;
  }
};

INSTANTIATE_TEST_SUITE_P(Modes, EmulatedCountsTest,
                         testing::Values(Collect::kLines, Collect::kTimeline), ModeName);

TEST_P(EmulatedCountsTest, CountsAKernelThatIsLaunchedOnceAndStillSamplesIt) {
  StartInMode();
  Strided(App(), 8, {.blocks = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.Total("strided", kGlobalSectors), 3 * 128);
  EXPECT_EQ(collected.CountsOf("strided").source, recording::CountSource::kEmulated);
  EXPECT_EQ(collected.SamplesOf("strided"), kSamplesPerLaunch);
  EXPECT_EQ(collected.process().counting_windows, 0);
}

TEST_P(EmulatedCountsTest, ARegularKernelGetsNoCopyAndNoPinnedMemory) {
  StartInMode();
  const App app;
  app.Launch("scale", {.times = 50, .arguments = {app.Upload(std::vector<int32_t>(128))}});
  EXPECT_TRUE(Stop().Counted("scale"));
  EXPECT_EQ(fake_cuda::BytesRead() + Calls("cuMemHostRegister") + Calls("cuStreamCreate"), 0);
}

TEST_P(EmulatedCountsTest, NoLaunchWaitsForAKernelThatWaitsForALaterOne) {
  StartInMode();
  const App app;
  CUstream stream = app.NewStream();
  const CUdeviceptr flag = app.Upload({0});
  for (uint64_t step = 0; step < 5; ++step) {
    fake_cuda::Hold("waiter");
    app.Launch("waiter", {.stream = stream, .arguments = {flag, flag}});
    app.Launch("scatter", {.stream = stream, .arguments = {flag, flag}});
    app.Launch("shift");
    EXPECT_EQ(Runs("waiter"), step);
    fake_cuda::Release("waiter");
    app.Synchronize();
  }
  EXPECT_TRUE(Stop().Counted("shift"));
}

TEST_P(EmulatedCountsTest, CountsTheMeanLaunch) {
  StartInMode();
  const App app;
  Strided(app, 1, {.times = 768});
  Strided(app, 8, {.times = 256});
  const Collected collected = Stop();
  EXPECT_EQ(collected.Total("strided", kGlobalSectors), (3 * 16 + 128) / 4);
  EXPECT_EQ(collected.CountsOf("strided").launches, 1024);
}

TEST_P(EmulatedCountsTest, CountsTheShapeThatTookTheMostTime) {
  StartInMode();
  const App app;
  // Behind a held kernel, no delay of the host's gets into a reading.
  app.Launch("shift");
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  for (unsigned blocks = 1; blocks <= 8; ++blocks) {
    fake_cuda::Define("strided", {.duration = milliseconds(blocks == 3 ? 40 : 1)});
    Strided(app, 1, {.blocks = blocks});
  }
  fake_cuda::Release("waiter");
  EXPECT_TRUE(Stop().counts.contains(
      {KeyOf("strided"), recording::CountSource::kEmulated, {{3, 1, 1}, {128, 1, 1}}}));
}

TEST_P(EmulatedCountsTest, CountsOnlyTheLaunchThatIsAskedFor) {
  StartInMode({.count_launch = 40});
  const App app;
  Strided(app, 1, {.times = 39});
  Strided(app, 8);
  Strided(app, 1, {.times = 9});
  app.Launch("scale", {.times = 39});
  const Collected collected = Stop();
  EXPECT_EQ(collected.Total("strided", kGlobalSectors), 128);
  EXPECT_EQ(collected.CountsOf("strided").launches, 1);
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kTooFewLaunches);
}

TEST_P(EmulatedCountsTest, TakesArgumentsFromABufferAndRefusesOneThatIsTooShort) {
  StartInMode();
  const App app;
  std::array<uint64_t, 2> buffer{kSomewhere, 8};
  for (auto [kernel, size] : {std::pair<const char*, size_t>("strided", 12), {"scale", 11}}) {
    std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, buffer.data(),
                               CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    Must(cuLaunchKernel(app.Function(kernel), 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr,
                        extra.data()));
  }
  const Collected collected = Stop();
  EXPECT_EQ(collected.Total("strided", kGlobalSectors), 128);
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kArgumentsUnseen);
}

TEST_P(EmulatedCountsTest, WeighsAGraphsNodesByItsLaunchesAndFollowsItsUpdates) {
  fake_cuda::Define("strided", {.samples = {}});
  StartInMode();
  const App app;
  CUgraphExec graph = app.Instantiate(CaptureStrided(app, {1, 8}));
  app.Launch(graph, {.times = 2});
  CUgraphExecUpdateResultInfo result{};
  Must(cuGraphExecUpdate(graph, CaptureStrided(app, {1, 1}), &result));
  app.Launch(graph, {.times = 6});
  const Collected collected = Stop();
  EXPECT_EQ(collected.Total("strided", kGlobalSectors), (14 * 16 + 2 * 128) / 16);
  EXPECT_TRUE(collected.cubins.contains(KeyOf("strided").cubin)) << "No sample names it.";
}

TEST_P(EmulatedCountsTest, KeepsApartGraphKernelsOfOneName) {
  StartInMode();
  App app;
  CUgraph first = CaptureStrided(app, {1});
  app.Load(fake_cuda::CubinWithoutLines());
  app.Launch(app.Instantiate(CaptureStrided(app, {8})));
  app.Launch(app.Instantiate(first));
  const Collected collected = Stop();
  ASSERT_EQ(collected.counts.size(), 2);
  for (const auto& [key, counts] : collected.counts) {
    EXPECT_EQ(counts.functions.at(key.kernel).at(kGlobalSectors).begin()->second,
              key.kernel == KeyOf("strided") ? 16 : 128);
  }
}

TEST_P(EmulatedCountsTest, FindsTheCodeOfAGraphKernelThatWasLoadedEarlierThroughItsSamples) {
  const App app;
  StartInMode();
  app.Launch(app.Instantiate(CaptureStrided(app, {8, 8})));
  EXPECT_EQ(Stop().Total("strided", kGlobalSectors), 128);
}

TEST_P(EmulatedCountsTest, SaysWhyAKernelHasNoCounts) {
  fake_cuda::Define("shift", {.samples = {}});
  const App app;
  CUgraphExec earlier = app.Instantiate(app.Capture({"scale", "scale"}));
  StartInMode();
  app.Launch(earlier);
  app.Launch(app.Instantiate(app.Capture({"shift", "shift"})));
  app.Launch("not_in_the_cubin");
  const Collected collected = Stop();
  EXPECT_EQ(collected.WhyUncounted("scale"), Uncounted::kArgumentsUnseen);
  EXPECT_EQ(collected.WhyUncounted("shift"), Uncounted::kNoCubin);
  EXPECT_EQ(collected.WhyUncounted("not_in_the_cubin"), Uncounted::kNotEmulated);
}

TEST_P(EmulatedCountsTest, FollowsTheOptionsForLibraryKernelsAndTheBudget) {
  const App app(0, fake_cuda::CubinWithoutLines());
  const auto why = [&](const CollectOptions& options) {
    StartInMode(options);
    app.Launch("ncclDevKernel_AllReduce");
    app.Launch("scale");
    const Collected collected = Stop();
    EXPECT_NE(collected.Counted("scale"), collected.WhyUncounted("scale").has_value());
    return collected.WhyUncounted("scale");
  };
  EXPECT_EQ(why({}), std::nullopt);
  EXPECT_EQ(why({.count = Count::kWithLines}), Uncounted::kNoLineTable);
  EXPECT_EQ(why({.count = Count::kNone}), Uncounted::kSwitchedOff);
  EXPECT_EQ(why({.count_budget = milliseconds(0)}), Uncounted::kBudgetSpent);
}

TEST_P(EmulatedCountsTest, HandsOnCountsWhileTheProgramRunsAndBettersThemAtTheEnd) {
  StartInMode();
  const App app;
  Strided(app, 1);
  WaitUntil([&] { return SoFar().Counted("strided"); });
  Strided(app, 8);
  EXPECT_EQ(Stop().Total("strided", kGlobalSectors), (16 + 128) / 2);
}

TEST_P(EmulatedCountsTest, CountsAfterAFlushAreOfLaterLaunches) {
  StartInMode();
  const App app;
  Strided(app, 1, {.times = 20});
  collector().Flush();
  EXPECT_EQ(SoFar().Total("strided", kGlobalSectors), 16);
  Strided(app, 8, {.times = 21});
  EXPECT_EQ(Stop().Total("strided", kGlobalSectors), 128);
}

TEST_P(EmulatedCountsTest, LeavesOutLaunchesThatAreNotProfiled) {
  StartInMode({.skip = 3, .launches = 2});
  const App app;
  for (const uint64_t stride : {1, 1, 1, 8, 8, 1}) Strided(app, stride);
  EXPECT_EQ(Stop().Total("strided", kGlobalSectors), 128);
}

}  // namespace
}  // namespace warpline::sampling
