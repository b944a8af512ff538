#include <cudaProfiler.h>
#include <cupti.h>

#include <stdexcept>
#include <thread>

#include "cuda/api.h"
#include "cuda/gpu_claim.h"
#include "cuda/pm_sampler.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using testing::Key;

class CountersTest : public SamplingTest {
 protected:
  static constexpr char kReads[] = "dram__bytes_read.sum";

  void StartReading(const CollectOptions& options = {}) {
    const std::chrono::microseconds duration(500);
    fake_cuda::Define(
        "scale",
        {.duration = duration,
         .rates = {
             {kReads, 100},
             {"dram__bytes_op_read.sum", 100},
             {"dram__bytes_write.sum", 50},
             {"lts__t_sectors_srcunit_tex.sum", 20},
             {"l1tex__t_sectors.sum", 30},
             {"sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed", 25}}});
    fake_cuda::Define("shift", {.duration = duration, .rates = {{kReads, 7}}});
    if (const auto problem = TryToStart({.options = options, .reads_counters = true})) {
      throw std::runtime_error(problem->message);
    }
  }

  // Repeats `launch` until some windows have passed, however busy the host is.
  static void Repeat(const App& app, const std::function<void()>& launch) {
    const uint64_t before = Calls("cuptiPmSamplingStop");
    WaitUntil([&] {
      for (int i = 0; i < 10; ++i) launch();
      app.Synchronize();
      return Calls("cuptiPmSamplingStop") >= before + 8;
    });
  }
  static void Repeat(const App& app, const std::string& kernel) {
    Repeat(app, [&] { app.Launch(kernel); });
  }

  static double ReadRate(const recording::KernelCounters& counters) {
    return static_cast<double>(counters.dram_read_bytes.value_or(0)) /
           static_cast<double>(counters.ns);
  }

  static std::string Messages(const Collected& collected) {
    std::string all;
    for (const recording::Problem& problem : collected.problems) {
      EXPECT_EQ(problem.code, recording::kCountersIncomplete);
      all += problem.message;
    }
    return all;
  }
};

TEST_F(CountersTest, MeasuresAKernelUnderItsCubinAndRecordsNothingElse) {
  const App app;
  StartReading();
  Repeat(app, "scale");
  Collected collected = Stop();
  ASSERT_THAT(collected.counters, ElementsAre(Key(KeyOf("scale"))));
  const recording::KernelCounters counters = collected.counters.begin()->second;
  EXPECT_EQ(counters.dram_read_bytes, 100 * counters.ns);
  EXPECT_EQ(counters.dram_written_bytes, 50 * counters.ns);
  EXPECT_EQ(counters.l2_sectors, 20 * counters.ns);
  EXPECT_EQ(counters.l1_sectors, 30 * counters.ns);
  EXPECT_NEAR(counters.tensor_busy_ns.value_or(0), 0.25 * counters.ns, 1e-4 * counters.ns);

  EXPECT_EQ(collected.process().info.collect, recording::Collect::kCounters);
  EXPECT_THAT(collected.process().gpus, IsEmpty());
  EXPECT_THAT(collected.process().activities, IsEmpty());
  collected.counters.clear();
  collected.processes.clear();
  EXPECT_TRUE(collected == recording::Recording{});
  EXPECT_EQ(Calls("cuptiPCSamplingEnable"), 0);
}

TEST_F(CountersTest, TellsTheNodesOfAGraphApart) {
  const App app;
  StartReading();
  CUgraphExec graph = app.Instantiate(app.Capture({"scale", "shift"}));
  Repeat(app, [&] { app.Launch(graph); });
  const Collected collected = Stop();
  EXPECT_EQ(ReadRate(collected.counters.at({recording::kUnknownCubin, "scale"})), 100);
  EXPECT_EQ(ReadRate(collected.counters.at({recording::kUnknownCubin, "shift"})), 7);
}

TEST_F(CountersTest, KeepsEachGpusSamplesToItsOwnKernels) {
  const App first(0);
  const App second(1);
  StartReading();
  Repeat(first, [&] {
    first.Launch("scale");
    second.Launch("shift");
  });
  const Collected collected = Stop();
  EXPECT_EQ(ReadRate(collected.counters.at(KeyOf("scale"))), 100);
  EXPECT_EQ(ReadRate(collected.counters.at(KeyOf("shift"))), 7);
}

TEST_F(CountersTest, AFirstLaunchWaitsForAWindowAndNeverForTheGpu) {
  const App app;
  StartReading();
  fake_cuda::Hold("waiter");
  app.Launch("waiter", {.stream = app.NewStream()});
  const uint64_t waits = Calls("cuCtxRecordEvent");
  const uint64_t windows = Calls("cuptiPmSamplingDecodeData");
  app.Launch("scale", {.times = 2, .stream = app.NewStream()});
  EXPECT_GT(Calls("cuptiPmSamplingDecodeData"), windows);
  EXPECT_EQ(Calls("cuCtxRecordEvent"), waits);
}

TEST_F(CountersTest, LeavesOutLaunchesBesideAKernelThatEndsMuchLater) {
  const App app;
  StartReading();
  fake_cuda::Hold("waiter");
  app.Launch("waiter", {.stream = app.NewStream()});
  CUstream stream = app.NewStream();
  const uint64_t flushes = Calls("cuptiActivityFlushAll");
  WaitUntil([&] {
    app.Launch("scale", {.stream = stream});
    return Calls("cuptiActivityFlushAll") >= flushes + 2;
  });
  Must(cuStreamSynchronize(stream));
  fake_cuda::Release("waiter");
  const Collected collected = Stop();
  EXPECT_THAT(collected.counters, IsEmpty());
  EXPECT_THAT(Messages(collected), HasSubstr("No kernel could be measured"));
}

TEST_F(CountersTest, OtherKernelsAndMemsetsNeitherGetFiguresNorLendTheirs) {
  const App app;
  const CUdeviceptr memory = app.Upload({0});
  StartReading({.kernel = "scale"});
  app.Launch("shift");
  EXPECT_EQ(Calls("cuptiPmSamplingEnable"), 0);
  Repeat(app, [&] {
    app.Launch("scale");
    app.Launch("shift");
    app.Launch("scale");
    Must(cuMemsetD8Async(memory, 0, 4, nullptr));
  });
  const Collected collected = Stop();
  ASSERT_THAT(collected.counters, ElementsAre(Key(KeyOf("scale"))));
  EXPECT_EQ(ReadRate(collected.counters.begin()->second), 100);
}

TEST_F(CountersTest, MeasuresOnlyBetweenProfilerStartAndStop) {
  const App app;
  StartReading({.manual_start = true});
  app.Launch("shift", {.times = 10});
  Must(cuProfilerStart());
  Repeat(app, "scale");
  Must(cuProfilerStop());
  app.Launch("shift", {.times = 40});
  app.Synchronize();
  EXPECT_THAT(Stop().counters, ElementsAre(Key(KeyOf("scale"))));
}

TEST_F(CountersTest, GoesOnSamplingUntilTheLastWantedLaunchHasEnded) {
  const App app;
  StartReading({.launches = 2});
  fake_cuda::Define("scale", {.duration = milliseconds(300), .rates = {{kReads, 100}}});
  fake_cuda::Define("shift", {.duration = milliseconds(300), .rates = {{kReads, 7}}});
  app.Launch("scale");
  app.Launch("shift");
  EXPECT_EQ(fake_cuda::CurrentFootprint().pm_objects, 0);
  EXPECT_EQ(ReadRate(Stop().counters.at(KeyOf("shift"))), 7);
}

TEST_F(CountersTest, BeginsAnewAfterAnOverflow) {
  const App app;
  StartReading();
  Repeat(app, "scale");
  fake_cuda::OverflowPmBuffers();
  WaitUntil([&] {
    app.Launch("scale");
    return Calls("cuptiPmSamplingEnable") == 2;
  });
  Repeat(app, "shift");
  const Collected collected = Stop();
  EXPECT_EQ(ReadRate(collected.counters.at(KeyOf("scale"))), 100);
  EXPECT_EQ(ReadRate(collected.counters.at(KeyOf("shift"))), 7);
  EXPECT_THAT(collected.problems, IsEmpty());
}

TEST_F(CountersTest, GivesUpAfterSeveralOverflowsAndSaysSo) {
  const App app;
  fake_cuda::Intercept("cuptiPmSamplingStop", fake_cuda::OverflowPmBuffers);
  StartReading();
  WaitUntil([&] {
    app.Launch("scale");
    return !SoFar().problems.empty();
  });
  EXPECT_THAT(Messages(Stop()), HasSubstr("overflowed"));
  EXPECT_EQ(Calls("cuptiPmSamplingEnable"), 3);
}

TEST_F(CountersTest, BeginsAnewAfterAReset) {
  StartReading();
  Repeat(App(), "scale");
  Must(cuDevicePrimaryCtxReset(0));
  Repeat(App(), "shift");
  EXPECT_THAT(Stop().counters, ElementsAre(Key(KeyOf("scale")), Key(KeyOf("shift"))));
  EXPECT_EQ(Calls("cuptiPmSamplingEnable"), 2);
}

TEST_F(CountersTest, ReadsWhatAnotherGpuOffersAndNamesTheRest) {
  BeginAnew({.sm_version = 80,
             .missing_counters = {kReads, "lts__t_sectors_srcunit_tex.sum"},
             .counters_in_a_pass = 4});
  const App app;
  StartReading();
  Repeat(app, "scale");
  const Collected collected = Stop();
  const recording::KernelCounters& counters = collected.counters.at(KeyOf("scale"));
  EXPECT_EQ(ReadRate(counters), 100);
  EXPECT_EQ(counters.l2_sectors, std::nullopt);
  EXPECT_EQ(counters.l1_sectors, std::nullopt);
  EXPECT_THAT(Messages(collected), HasSubstr("unknown: L2 sectors, L1 sectors."));
}

TEST_F(CountersTest, StopsWhenAnotherProcessComesToTheGpu) {
  const App app;
  StartReading();
  Repeat(app, "scale");
  EXPECT_EQ(cuda::GpuClaim::Take(*cuda::LoadDriver(), 0, After(milliseconds(20))), nullptr);
  WaitUntil([&] { return !SoFar().problems.empty(); });
  app.Launch("shift", {.times = 40});
  const Collected collected = Stop();
  EXPECT_THAT(collected.counters, ElementsAre(Key(KeyOf("scale"))));
  EXPECT_THAT(Messages(collected), HasSubstr("cannot tell processes apart"));
}

TEST_F(CountersTest, SaysWhyItCannotBeginAndLetsTheProgramRun) {
  for (const auto& [result, words] :
       {std::pair(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, "restricted to administrators"),
        std::pair(CUPTI_ERROR_HARDWARE_BUSY, "are in use")}) {
    const App app;
    fake_cuda::Fail("cuptiPmSamplingGetCounterAvailability", result);
    StartReading();
    app.Launch("scale", {.times = 3});
    app.Synchronize();
    EXPECT_EQ(Runs("scale"), 3);
    EXPECT_EQ(Calls("cuptiPmSamplingGetCounterAvailability"), 1);
    EXPECT_THAT(Messages(Stop()), HasSubstr(words));
    BeginAnew();
  }
}

TEST_F(CountersTest, NamesTheFunctionThatACuptiLacks) {
  cuda::Api api;
  api.missing_for_pm_sampling = "cuptiPmSamplingStart";
  EXPECT_THAT(cuda::PmSampler::Enable(api, 0).status().ToString(),
              HasSubstr("lacks cuptiPmSamplingStart"));
}

TEST_F(CountersTest, AnyCallThatKeepsFailingLeavesAProblemAndNoFigures) {
#define WARPLINE_NAME(name) #name,
  for (const std::string function :
       {WARPLINE_PM_SAMPLING_FUNCTIONS(WARPLINE_NAME) "cuptiActivityEnable",
        "cuptiActivityFlushAll"}) {
#undef WARPLINE_NAME
    // These come only at the end.
    if (function.ends_with("Disable") || function.ends_with("Deinitialize")) continue;
    const App app;
    fake_cuda::Fail(function, CUPTI_ERROR_UNKNOWN);
    StartReading();
    app.Launch("scale", {.times = 10});
    app.Synchronize();
    EXPECT_EQ(Runs("scale"), 10) << function;
    const Collected collected = Stop();
    EXPECT_THAT(collected.counters, IsEmpty()) << function;
    EXPECT_NE(Messages(collected), "") << function;
    BeginAnew();
  }
}

}  // namespace
}  // namespace warpline::sampling
