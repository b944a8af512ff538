#include <cupti_activity.h>
#include <cupti_runtime_cbid.h>
#include <unistd.h>

#include <stdexcept>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using recording::Activity;
using Kind = Activity::Kind;

class TracerTest : public SamplingTest {
 protected:
  void StartTracing() { Start({.collect = Collect::kTimeline}); }
  void StopTracing() { traced_ = Stop(); }

  std::vector<Activity> All(Kind kind, const std::string& name = "") const {
    const recording::Process& process = traced_.process();
    std::vector<Activity> found;
    for (const Activity& activity : process.activities) {
      if (activity.kind == kind && (name.empty() || process.names.at(activity.name) == name)) {
        found.push_back(activity);
      }
    }
    return found;
  }

  Activity Only(Kind kind, const std::string& name = "") const {
    const std::vector<Activity> found = All(kind, name);
    if (found.size() == 1) return found.front();
    throw std::runtime_error(std::to_string(found.size()) + " activities are named " + name);
  }

  Collected traced_;
};

TEST_F(TracerTest, GivesEachKernelItsExactTimeAndLeavesItsStreamAlone) {
  fake_cuda::Define("scale", {.duration = std::chrono::nanoseconds(123'456)});
  App app;
  StartTracing();
  app.Load(fake_cuda::CubinWithLines());  // So that its code is known before its first launch.
  const uint64_t waits = Calls("cuCtxRecordEvent");
  app.Launch("scale", {.times = 5});
  EXPECT_EQ(Calls("cuCtxRecordEvent"), waits);
  StopTracing();
  const recording::Launches launches = traced_.LaunchesOf("scale");
  EXPECT_EQ(launches.traced.count, 5);
  EXPECT_EQ(launches.traced.total_ns, 5 * 123'456);
  EXPECT_EQ(All(Kind::kKernel, "scale").size(), 5);
  EXPECT_EQ(traced_.SamplesOf("scale"), 5 * kSamplesPerLaunch);
  EXPECT_EQ(Calls("cuEventRecord"), 0);
}

TEST_F(TracerTest, PutsTheTimesOfCupti12OnTheHostsClock) {
  BeginAnew({.cupti_version = 26});
  fake_cuda::Define("scale", {.duration = std::chrono::nanoseconds(123'456)});
  const App app;
  StartTracing();
  app.Launch("scale");
  StopTracing();
  const Activity kernel = Only(Kind::kKernel, "scale");
  EXPECT_EQ(kernel.end_ns - kernel.start_ns, 123'456);
  EXPECT_LE(traced_.process().info.start_ns, kernel.start_ns);
  EXPECT_LE(kernel.start_ns, traced_.process().info.end_ns);
}

TEST_F(TracerTest, TotalsRoutineLaunchesOnceAndUnderTheirCubin) {
  const App app;
  StartTracing();
  app.Launch("scale", {.times = 500});
  StopTracing();
  EXPECT_EQ(traced_.LaunchesOf("scale").count, 500);
  EXPECT_EQ(traced_.LaunchesOf("scale").traced.count, 500);
  EXPECT_THAT(traced_.process().gpus.at(0).launches, ElementsAre(testing::Key(KeyOf("scale"))));
}

TEST_F(TracerTest, KnowsTheCubinOfAFirstLaunchWhoseRecordComesBeforeItReturns) {
  fake_cuda::Define("scale", {.duration = std::chrono::nanoseconds(1)});
  const App app;
  StartTracing();
  // The launch's last callback stops watching for its module.
  fake_cuda::Intercept("cuptiEnableCallback", [] { cuptiActivityFlushAll(0); });
  app.Launch("scale");
  fake_cuda::Intercept("cuptiEnableCallback", nullptr);
  StopTracing();
  EXPECT_THAT(traced_.process().gpus.at(0).launches, ElementsAre(testing::Key(KeyOf("scale"))));
}

TEST_F(TracerTest, JoinsAKernelToItsCallAndRangeOnTheHostsClock) {
  StartTracing();
  const App app(1);
  CUfunction scale = app.Function("scale");
  fake_cuda::InRange("step", [&] {
    fake_cuda::AsRuntimeCall(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                             [&] { app.Launch(scale); });
  });
  StopTracing();
  const Activity range = Only(Kind::kRange, "step");
  const Activity call = Only(Kind::kCall, "cudaLaunchKernel");
  const Activity kernel = Only(Kind::kKernel, "scale");
  EXPECT_EQ(kernel.correlation, call.correlation);
  EXPECT_EQ(kernel.gpu, 1);
  EXPECT_EQ(call.thread, gettid());
  EXPECT_EQ(range.thread, gettid());
  EXPECT_LE(traced_.process().info.start_ns, range.start_ns);
  EXPECT_LE(range.start_ns, call.start_ns);
  EXPECT_LE(call.end_ns, range.end_ns);
  EXPECT_LE(call.start_ns, kernel.start_ns);
  EXPECT_LE(kernel.end_ns, traced_.process().info.end_ns);
}

TEST_F(TracerTest, RecordsCopiesAndMemsets) {
  const App app;
  StartTracing();
  Must(cuMemcpyHtoDAsync(0, nullptr, 4096, nullptr));
  Must(cuMemsetD8Async(0, 0, 512, nullptr));
  StopTracing();
  EXPECT_EQ(Only(Kind::kCopy, "host to device").bytes, 4096);
  EXPECT_EQ(Only(Kind::kMemset).bytes, 512);
  EXPECT_EQ(traced_.Lost(recording::loss::kForeignSamples), 1);
}

TEST_F(TracerTest, RecordsWhatStreamsAndTheHostWaitFor) {
  StartTracing();
  const App app(1);
  CUstream first = app.NewStream();
  CUstream second = app.NewStream();
  CUevent event = nullptr;
  Must(cuEventCreate(&event, 0));
  app.Launch("scale", {.stream = first});
  Must(cuEventRecord(event, first));
  Must(cuStreamWaitEvent(second, event, 0));
  app.Launch("shift", {.stream = second});
  Must(cuEventSynchronize(event));
  Must(cuStreamSynchronize(second));
  app.Synchronize();
  Must(cuEventDestroy(event));
  StopTracing();
  const Activity record = Only(Kind::kEventRecord);
  EXPECT_EQ(record.stream, Only(Kind::kKernel, "scale").stream);
  EXPECT_EQ(Only(Kind::kStreamWaitEvent).event, record.event);
  EXPECT_EQ(Only(Kind::kStreamWaitEvent).stream, Only(Kind::kKernel, "shift").stream);
  EXPECT_EQ(Only(Kind::kSyncEvent).event, record.event);
  EXPECT_EQ(Only(Kind::kSyncStream).stream, Only(Kind::kKernel, "shift").stream);
  EXPECT_EQ(Only(Kind::kSyncDevice).gpu, 1);
}

TEST_F(TracerTest, KnowsTheNodesOfAGraphThatWasBuiltBeforeTheStart) {
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"scale", "shift"}));
  StartTracing();
  app.Launch(graph);
  StopTracing();
  EXPECT_EQ(Only(Kind::kKernel, "shift").flags, Activity::kGraphNode);
  EXPECT_EQ(traced_.LaunchesOf("shift").in_graphs, 1);
  EXPECT_THAT(traced_.losses, testing::ElementsAre(testing::Pair("graphs_from_before", 1)));
}

TEST_F(TracerTest, MarksALaunchThatMayOverlapTheOneBefore) {
  StartTracing();
  const App app;
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 128, 1, 1, 0, nullptr, &overlap, 1};
  app.Launch("scale");
  Must(cuLaunchKernelEx(&config, app.Function("shift"), nullptr, nullptr));
  StopTracing();
  EXPECT_EQ(Only(Kind::kKernel, "scale").flags, 0);
  EXPECT_EQ(Only(Kind::kKernel, "shift").flags, Activity::kMayOverlapPrevious);
}

TEST_F(TracerTest, ShowsTheTimeThatWarplineItselfTook) {
  StartTracing();
  App().Launch("scale");
  StopTracing();
  EXPECT_LE(Only(Kind::kProfiler, "starting sampling").end_ns, Only(Kind::kKernel).start_ns);
}

TEST_F(TracerTest, ShowsWhatWarplineDoesInAKernelsFirstLaunchAndNotInLaterOnes) {
  const App app;  // Its code is unknown until it is launched, so the launch may need its input.
  StartTracing();
  app.Launch("scale");
  const uint64_t launched_ns = NowNs();
  app.Launch("scale", {.times = 3});
  StopTracing();
  for (const char* work : {"reading a kernel's code", "waiting to copy a kernel's input"}) {
    const std::vector<Activity> found = All(Kind::kProfiler, work);
    ASSERT_FALSE(found.empty()) << work;
    EXPECT_LE(found.back().end_ns, launched_ns) << work;
  }
}

TEST_F(TracerTest, ReportsDroppedRecords) {
  StartTracing();
  App().Launch("scale");
  fake_cuda::DropActivityRecords(12);
  EXPECT_EQ(Stop().Lost(recording::loss::kDroppedActivities), 12);
}

TEST_F(TracerTest, SaysSoWhenItIsUnknownWhetherRecordsWereDropped) {
  fake_cuda::Fail("cuptiActivityGetNumDroppedRecords", 999);
  StartTracing();
  App().Launch("scale");
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("activities_dropped_unknown"));
}

TEST_F(TracerTest, StillTotalsAndSamplesLaunchesIfTheTraceIsRefused) {
  fake_cuda::Fail("cuptiActivityEnable", 999, 3);
  StartTracing();
  App().Launch("scale", {.times = 2});
  StopTracing();
  EXPECT_EQ(traced_.LaunchesOf("scale").count, 2);
  EXPECT_EQ(traced_.SamplesOf("scale"), 2 * kSamplesPerLaunch);
  EXPECT_THAT(traced_.ProblemCodes(), ElementsAre("cupti_failed"));
}

TEST_F(TracerTest, LeavesOutEventsThatAreRecordedInAPause) {
  const App app;
  Start({.collect = Collect::kTimeline, .manual_start = true});
  CUevent event = nullptr;
  Must(cuEventCreate(&event, 0));
  for (int stretch = 0; stretch < 2; ++stretch) {
    collector().Resume();
    Must(cuEventRecord(event, nullptr));
    collector().Pause();
    for (int i = 0; i < 5; ++i) Must(cuEventRecord(event, nullptr));
  }
  Must(cuEventDestroy(event));
  StopTracing();
  EXPECT_EQ(All(Kind::kEventRecord).size(), 2);
}

}  // namespace
}  // namespace warpline::sampling
