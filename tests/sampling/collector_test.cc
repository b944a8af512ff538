// What is collected, and how collection begins and ends.

#include <unistd.h>

#include <latch>
#include <thread>

#include "tests/sampling/allocations.h"
#include "tests/sampling/fixture.h"

// cuda.h declares it only for programs that are compiled for per-thread streams.
extern "C" decltype(cuLaunchKernel) cuLaunchKernel_ptsz;

namespace warpline::sampling {
namespace {

using CollectorTest = SamplingTest;

class EachModeTest : public SamplingTest, public testing::WithParamInterface<Collect> {
 protected:
  void StartInMode() { Start({.collect = GetParam()}); }
};

INSTANTIATE_TEST_SUITE_P(Modes, EachModeTest,
                         testing::Values(Collect::kLines, Collect::kTimeline, Collect::kSamples),
                         ModeName);

// Each launch has either given its samples or is known not to have.
void ExpectAccountedFor(const Collected& collected, const std::string& kernel, uint64_t count) {
  const recording::Launches launches = collected.LaunchesOf(kernel);
  EXPECT_EQ(Runs(kernel), count) << kernel;
  EXPECT_EQ(launches.count, count) << kernel;
  EXPECT_EQ(collected.SamplesOf(kernel), (count - launches.unsampled) * kSamplesPerLaunch)
      << kernel;
}

TEST_P(EachModeTest, RecordsSamplesByInstructionAndReasonWithTheirCubin) {
  StartInMode();
  const App app;
  app.Launch("scale", {.times = 2, .blocks = 264});
  const Collected collected = Stop();

  const recording::FunctionKey key = KeyOf("scale");
  const recording::FunctionSamples expected{{"long_scoreboard", {{0x40, {14, 10}}}},
                                            {"selected", {{0x50, {6, 0}}}}};
  EXPECT_EQ(collected.samples.at({key, collected.processes.begin()->first, 0, 16}), expected);
  EXPECT_TRUE(collected.cubins.at(key.cubin) == fake_cuda::CubinWithLines());
  const recording::Gpu& gpu = collected.process().gpus.at(0);
  EXPECT_EQ(gpu.period, 16);
  EXPECT_EQ(gpu.busy.at(key), (recording::BusyTime{20, 20 << 16}));
  EXPECT_EQ(gpu.launches.at(key).at({{264, 1, 1}, {128, 1, 1}}).count, 2);
  EXPECT_EQ(collected.process().info.pid, getpid());
  EXPECT_TRUE(collected.process().info.complete);
  EXPECT_THAT(collected.losses, IsEmpty());
  EXPECT_THAT(collected.ProblemCodes(), IsEmpty());
}

TEST_P(EachModeTest, StartsAfterModulesWereLoadedAndKernelsRan) {
  const App app;
  app.Launch("scale", {.times = 4});
  StartInMode();
  app.Launch("scale", {.times = 2});
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").count, 2);
  EXPECT_EQ(collected.SamplesOf("scale"), 2 * kSamplesPerLaunch);
  EXPECT_TRUE(collected.cubins.contains(KeyOf("scale").cubin));
}

TEST_P(EachModeTest, KeepsGpusApart) {
  const App first(0);
  StartInMode();
  const App second(1);
  first.Launch("scale");
  second.Launch("scale", {.times = 2});
  const Collected collected = Stop();
  for (const uint32_t ordinal : {0, 1}) {
    const recording::Gpu& gpu = collected.process().gpus.at(ordinal);
    EXPECT_EQ(gpu.device.name, "Fake GPU " + std::to_string(ordinal));
    EXPECT_EQ(gpu.busy.at(KeyOf("scale")).samples, (ordinal + 1) * kSamplesPerLaunch);
    EXPECT_EQ(gpu.launches.at(KeyOf("scale")).begin()->second.count, ordinal + 1);
  }
  EXPECT_EQ(collected.cubins.size(), 1);
}

TEST_P(EachModeTest, AddsUpEveryWayToLaunchAKernel) {
  StartInMode();
  const App app;
  CUfunction scale = app.Function("scale");
  const CUlaunchConfig config{1, 1, 1, 128, 1, 1};
  app.Launch(scale);
  Must(cuLaunchKernelEx(&config, scale, nullptr, nullptr));
  Must(cuLaunchCooperativeKernel(scale, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr));
  Must(cuLaunchKernel_ptsz(scale, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr, nullptr));
  // The runtime launches by a library's handle.
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  Must(cuLibraryLoadData(&library, fake_cuda::CubinWithLines().data(), nullptr, nullptr, 0, nullptr,
                         nullptr, 0));
  Must(cuLibraryGetKernel(&kernel, library, "scale"));
  app.Launch(reinterpret_cast<CUfunction>(kernel));
  app.Launch(app.Instantiate(app.Capture({"scale"})));
  const Collected collected = Stop();
  ExpectAccountedFor(collected, "scale", 6);
  EXPECT_EQ(collected.LaunchesOf("scale").in_graphs, 1);
}

TEST_P(EachModeTest, IgnoresALaunchThatFails) {
  StartInMode();
  const App app;
  for (int i = 0; i < 4; ++i) {
    EXPECT_THROW(app.Launch("scale", {.blocks = 0}), std::runtime_error);
    app.Launch("scale");
  }
  const Collected collected = Stop();
  ExpectAccountedFor(collected, "scale", 4);
  EXPECT_THAT(collected.ProblemCodes(), IsEmpty());
}

TEST_P(EachModeTest, TellsApartKernelsOfOneNameAfterTheirModulesAreUnloaded) {
  StartInMode();
  App app;
  app.Launch("scale");
  Must(cuModuleUnload(app.module()));
  app.Load(fake_cuda::CubinWithoutLines());
  app.Launch("scale", {.times = 2});
  Must(cuModuleUnload(app.module()));
  const Collected collected = Stop();
  const recording::FunctionKey later = KeyOf("scale", fake_cuda::CubinWithoutLines());
  const recording::Gpu& gpu = collected.process().gpus.at(0);
  EXPECT_EQ(gpu.launches.at(KeyOf("scale")).begin()->second.count, 1);
  EXPECT_EQ(gpu.launches.at(later).begin()->second.count, 2);
  EXPECT_EQ(gpu.busy.at(later).samples, 2 * kSamplesPerLaunch);
  EXPECT_EQ(collected.cubins.size(), 2);
}

TEST_P(EachModeTest, LosesNothingToADeviceReset) {
  StartInMode();
  App().Launch("scale", {.times = 4});
  Must(cuDevicePrimaryCtxReset(0));
  App().Launch("scale", {.times = 4});
  const Collected collected = Stop();
  ExpectAccountedFor(collected, "scale", 8);
  EXPECT_EQ(collected.LaunchesOf("scale").unsampled, 0);
  EXPECT_THAT(collected.losses, IsEmpty());
}

TEST_P(EachModeTest, KeepsWhatCameBeforeAKernelFault) {
  BeginAnew({.sample_lag = milliseconds(0)});
  fake_cuda::Define("waiter", {.faults = true});
  StartInMode();
  const App app;
  app.Launch("scale", {.times = 2});
  app.Launch("waiter");
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  const Collected collected = Stop();
  ExpectAccountedFor(collected, "scale", 2);
  EXPECT_EQ(collected.Lost(recording::loss::kTail), 1);
}

TEST_P(EachModeTest, LetsEightThreadsLaunchNewKernelsAtOnce) {
  constexpr int kThreads = 8;
  constexpr int kKernels = 4;
  const auto name = [](int thread, int i) { return "k" + std::to_string(thread * kKernels + i); };
  Start({.collect = GetParam(), .count = Count::kAll});
  const App app;
  // Keeps threads inside their launches, where a change of CUPTI's state would meet them.
  fake_cuda::Intercept("cuLaunchKernel",
                       [] { std::this_thread::sleep_for(std::chrono::microseconds(100)); });
  std::latch ready(kThreads);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      CUstream stream = app.NewStream();
      ready.arrive_and_wait();
      for (int i = 0; i < kKernels; ++i) {
        app.Launch(name(thread, i), {.times = 4, .stream = stream});
        app.Launch("scale", {.stream = stream});
        Must(cuMemsetD8Async(0, 0, 64, stream));
      }
    });
  }
  threads.clear();
  const Collected collected = Stop();
  for (int i = 0; i < kThreads * kKernels; ++i) ExpectAccountedFor(collected, name(0, i), 4);
  ExpectAccountedFor(collected, "scale", kThreads * kKernels);
  EXPECT_EQ(collected.Counted("scale"), GetParam() != Collect::kSamples);
}

TEST_P(EachModeTest, AllocatesNothingOnTheSteadyLaunchPath) {
  StartInMode();
  const App app;
  CUfunction scale = app.Function("scale");
  CUgraphExec graph = app.Instantiate(app.Capture({"shift"}));
  const auto allocations = [&](int times) {
    const int64_t before = AllocationsInCallbacks();
    app.Launch(scale, {.times = times});
    app.Launch(graph, {.times = times});
    return AllocationsInCallbacks() - before;
  };
  std::vector<int64_t> made;  // Both rounds are called from one line, and so have the same callers.
  for (const int times : {20, 500}) made.push_back(allocations(times));
  EXPECT_THAT(made, ElementsAre(testing::Gt(0), 0));
}

TEST_P(EachModeTest, KeepsApartMoreKernelsAndShapesThanItRemembers) {
  constexpr unsigned kKernels = 100;
  StartInMode();
  const App app;
  for (const unsigned blocks : {1, 1, 2, 1, 2, 2}) {
    for (unsigned i = 1; i <= kKernels; ++i) {
      app.Launch("kernel" + std::to_string(i), {.times = 2, .blocks = i * blocks});
    }
  }
  const Collected collected = Stop();
  for (unsigned i = 1; i <= kKernels; ++i) {
    const recording::Launches launches = collected.LaunchesOf("kernel" + std::to_string(i));
    EXPECT_EQ(launches.count, 12);
    EXPECT_EQ(launches.blocks, 18 * i);
  }
}

TEST_F(CollectorTest, LinesModeTimesLaunchesWithEvents) {
  constexpr uint64_t kDurationNs = 20'000'000;
  fake_cuda::Define("scale", {.duration = std::chrono::nanoseconds(kDurationNs)});
  Start({.count = Count::kNone});
  const App app;
  // Behind a held kernel, no delay of the host's gets into a reading.
  app.Launch("shift");
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  app.Launch("scale", {.times = 3});
  fake_cuda::Release("waiter");
  const recording::Launches launches = Stop().LaunchesOf("scale");
  EXPECT_EQ(launches.timed.count, 3);
  EXPECT_NEAR(launches.timed.total_ns, 3 * kDurationNs, 100);
  EXPECT_EQ(launches.traced.count, 0);
}

TEST_F(CollectorTest, NotesWhetherKernelsWentToSeveralStreams) {
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"shift"}));
  CUstream other = app.NewStream();
  const auto several = [&](const std::function<void()>& launch) {
    Start({.collect = Collect::kSamples});
    launch();
    return Stop().process().gpus.at(0).several_streams;
  };
  EXPECT_FALSE(several([&] { app.Launch("scale", {.times = 2, .stream = other}); }));
  EXPECT_TRUE(several([&] {
    app.Launch("scale", {.stream = other});
    app.Launch(graph);
  }));
  EXPECT_TRUE(several([&] {
    app.Launch("scale", {.stream = CU_STREAM_PER_THREAD});
    std::thread([] { App().Launch("scale", {.stream = CU_STREAM_PER_THREAD}); }).join();
  }));
}

TEST_F(CollectorTest, TimesOnlyAFewOfManyShortLaunches) {
  fake_cuda::Define("scale", {.duration = std::chrono::microseconds(1)});
  Start({.count = Count::kNone});
  const App app;
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  app.Launch("scale", {.times = 1000});
  fake_cuda::Release("waiter");
  const recording::Launches launches = Stop().LaunchesOf("scale");
  EXPECT_EQ(launches.count, 1000);
  EXPECT_GE(launches.timed.count, 9);
  EXPECT_LT(launches.timed.count, 100);
}

TEST_F(CollectorTest, SamplesModeLeavesTheProgramsStreamsAlone) {
  const App app;
  Start({.collect = Collect::kSamples});
  const uint64_t waits = Calls("cuCtxRecordEvent");
  app.Launch("scale", {.times = 20});
  EXPECT_EQ(Calls("cuCtxRecordEvent"), waits);
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("scale"), 20 * kSamplesPerLaunch);
  EXPECT_EQ(Calls("cuEventRecord") + Calls("cuptiSassMetricsEnable") + Calls("cuptiActivityEnable"),
            0);
}

TEST_F(CollectorTest, DoesNotSampleAGpuThatTheProgramOnlyHasAContextOn) {
  const App unused(1);
  const App app(0);
  Start();
  app.Launch("scale");
  EXPECT_EQ(fake_cuda::CurrentFootprint().sampling_contexts, 1);
}

TEST_F(CollectorTest, LosesNothingWhenAContextIsDestroyed) {
  const App app;
  Start();
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  Must(cuCtxCreate_v4(&context, nullptr, 0, 1));
  Must(cuModuleLoadData(&module, fake_cuda::CubinWithLines().data()));
  Must(cuModuleGetFunction(&function, module, "shift"));
  Must(cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr, nullptr));
  Must(cuCtxDestroy(context));
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("shift"), kSamplesPerLaunch);
  EXPECT_THAT(collected.losses, IsEmpty());
}

TEST_F(CollectorTest, SamplingMovesBetweenTwoContextsOfOneGpuButNotAtEveryTurn) {
  const App app;
  Start();
  app.Launch("scale");
  app.Synchronize();
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  Must(cuCtxCreate_v4(&context, nullptr, 0, 0));
  Must(cuModuleLoadData(&module, fake_cuda::CubinWithLines().data()));
  Must(cuModuleGetFunction(&function, module, "shift"));
  constexpr int kTurns = 20;
  for (int turn = 0; turn < kTurns; ++turn) {
    Must(cuCtxSetCurrent(context));
    Must(cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, nullptr, nullptr, nullptr));
    Must(cuCtxSynchronize());
    app.Launch("scale");
    app.Synchronize();
  }
  const Collected collected = Stop();
  EXPECT_LT(fake_cuda::Calls("cuptiPCSamplingEnable"), kTurns);
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("sampling_delayed"));
  for (const char* kernel : {"scale", "shift"}) {
    const recording::Launches launches = collected.LaunchesOf(kernel);
    EXPECT_GT(collected.SamplesOf(kernel), 0) << kernel;
    EXPECT_EQ(collected.SamplesOf(kernel),
              (launches.count - launches.unsampled) * kSamplesPerLaunch);
  }
}

TEST_F(CollectorTest, ReadsMoreInstructionsThanOneReadHolds) {
  constexpr uint32_t kInstructions = 5000;
  fake_cuda::Behaviour wide{.samples = {}};
  for (uint32_t i = 0; i < kInstructions; ++i) wide.samples.push_back({16 * i, "wait", 2, 1});
  fake_cuda::Define("scale", wide);
  Start();
  App().Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), 2 * kInstructions);
}

TEST_F(CollectorTest, SamplesAGpuOnWhichTheBufferSizeCannotBeSet) {
  BeginAnew({.sm_version = 120, .sm_count = 20});
  Start();
  App().Launch("scale");
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("scale"), kSamplesPerLaunch);
  EXPECT_EQ(collected.process().gpus.at(0).period, 13);
}

TEST_F(CollectorTest, HandsOnFactsAndReadsTheClockWhileTheProgramRuns) {
  fake_cuda::Define("scale", {.samples = {{0x40, "wait", 100'000}}});
  Start();
  App().Launch("scale");
  WaitUntil([&] {
    const Collected collected = SoFar();
    return collected.SamplesOf("scale") == 100'000 &&
           collected.process().gpus.at(0).clock_readings == 1;
  });
  EXPECT_FALSE(SoFar().process().info.complete);
  EXPECT_EQ(Stop().process().gpus.at(0).clock_total_khz, 1'500'000);
}

TEST_F(CollectorTest, FlushGivesAllSoFarAndCollectionGoesOn) {
  Start();
  const App app;
  app.Launch("scale");
  collector().Flush();
  EXPECT_EQ(SoFar().SamplesOf("scale"), kSamplesPerLaunch);
  app.Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), 2 * kSamplesPerLaunch);
}

TEST_F(CollectorTest, AnEmptyRecordingDoesNotSpoilTheNext) {
  Start();
  const Collected empty = Stop();
  EXPECT_TRUE(empty.process().info.complete);
  EXPECT_TRUE(empty.process().gpus.empty());
  Start();
  App().Launch("scale", {.times = 3});
  const Collected collected = Stop();
  ExpectAccountedFor(collected, "scale", 3);
  EXPECT_TRUE(collected.Counted("scale"));
}

TEST_F(CollectorTest, AHundredRecordingsAreEachRightAndLeaveNoMemoryBehind) {
  const auto record = [&](int recordings) {
    const App app;
    for (int i = 0; i < recordings; ++i) {
      const auto mode = static_cast<Collect>(i % 3);
      Start({.collect = mode});
      app.Launch("scale", {.times = 3});
      const Collected collected = Stop();
      EXPECT_EQ(collected.LaunchesOf("scale").count, 3);
      EXPECT_EQ(collected.SamplesOf("scale"), 3 * kSamplesPerLaunch);
      EXPECT_EQ(collected.Counted("scale"), mode != Collect::kSamples);
      EXPECT_THAT(collected.ProblemCodes(), IsEmpty());
    }
    BeginAnew();
    return LiveAllocations();
  };
  const int64_t at_first = record(3);
  // A few are made once, when a recording first lasts long enough for its thread to work.
  EXPECT_LT(record(100), at_first + 20);
}

TEST_F(CollectorTest, TracesAfterARecordingInWhichOtherThreadsLaunched) {
  const App app;
  Start();
  std::thread([&] { app.Launch("scale"); }).join();
  Stop();
  Start({.collect = Collect::kTimeline});
  app.Launch("scale");
  EXPECT_EQ(Stop().LaunchesOf("scale").traced.count, 1);
}

TEST_F(CollectorTest, StartsAndStopsWhileOtherThreadsLaunch) {
  const App app;
  Start({.manual_start = true});
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&](const std::stop_token& stop) {
      CUstream stream = app.NewStream();
      while (!stop.stop_requested()) {
        app.Launch("scale", {.stream = stream});
        Must(cuStreamSynchronize(stream));
      }
    });
  }
  for (int i = 0; i < 10; ++i) {
    collector().Resume();
    const uint64_t runs = Runs("scale");
    WaitUntil([&] { return Runs("scale") > runs + 20; });
    collector().Pause();
    EXPECT_EQ(fake_cuda::CurrentFootprint().sampling_contexts, 0);
  }
  collector().Resume();
  const Collected collected = Stop();
  const recording::Launches launches = collected.LaunchesOf("scale");
  EXPECT_GT(launches.count, 100);
  EXPECT_GE(collected.SamplesOf("scale"),
            (launches.count - launches.unsampled) * kSamplesPerLaunch);
}

TEST_F(CollectorTest, StopsBesideAnEndlessKernelAndStartsAgainWhenItHasEnded) {
  Start({.collect = Collect::kTimeline});
  const App app;
  app.Launch("scale", {.times = 2});
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  const Collected collected = Stop();
  EXPECT_EQ(Runs("waiter"), 0);
  EXPECT_EQ(collected.SamplesOf("scale"), 2 * kSamplesPerLaunch);
  EXPECT_EQ(collected.Lost(recording::loss::kTail), 1);
  EXPECT_EQ(collected.Lost(recording::loss::kUnfinishedActivities), 1);
  EXPECT_EQ(Refusal().code, "gpu_busy");

  fake_cuda::Release("waiter");
  Start();
  app.Launch("shift");
  const Collected next = Stop();
  EXPECT_EQ(next.SamplesOf("shift"), kSamplesPerLaunch);
  EXPECT_EQ(next.SamplesOf("waiter"), 0);
}

TEST_F(CollectorTest, DoesNotStartBesideAnEndlessKernelOnAnyGpu) {
  fake_cuda::Hold("waiter");
  App(1).Launch("waiter");
  const App current(0);
  EXPECT_EQ(Refusal().code, "gpu_busy");
}

TEST_F(CollectorTest, DoesNotStartDuringAStreamCapture) {
  const App app;
  CUstream stream = app.NewStream(CU_STREAM_DEFAULT);
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_EQ(Refusal().code, "stream_capture");
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
}

TEST_F(CollectorTest, RunsOneAtATime) {
  Start();
  EXPECT_EQ(Refusal().code, "already_profiling");
  App().Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
}

}  // namespace
}  // namespace warpline::sampling
