// What the user learns when CUPTI fails. The program must run on as it would have.

#include <cstdlib>
#include <map>
#include <set>
#include <thread>

#include "cuda/api.h"
#include "cuda/diagnosis.h"
#include "cuda/gpu_claim.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using FailureTest = SamplingTest;

TEST_F(FailureTest, RecoversFromAnOverflowAndSamplesLessOften) {
  Start({.collect = Collect::kSamples});
  const App app;
  app.Launch("scale");
  app.Synchronize();
  fake_cuda::OverflowSampleBuffers();
  WaitUntil([&] { return SoFar().Lost(recording::loss::kOverflow) > 0; });
  app.Launch("shift", {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.Lost(recording::loss::kOverflow), 1);
  EXPECT_EQ(collected.process().gpus.at(0).busy.at(KeyOf("shift")),
            (recording::BusyTime{30, 30 << 18}));
  EXPECT_THAT(collected.ProblemCodes(), IsEmpty());
}

TEST_F(FailureTest, FallsBackOnTheDefaultPeriodWhenAShortOneOverflows) {
  Start({.period = 8});
  const App app;
  app.Launch("scale");
  collector().Flush();
  app.Launch("scale");
  const Collected collected = Stop();
  EXPECT_EQ(collected.Lost(recording::loss::kOverflow), 1);
  EXPECT_EQ(collected.process().gpus.at(0).period, 16);
  EXPECT_GT(collected.SamplesOf("scale"), 0);
}

TEST_F(FailureTest, ReportsAnOverflowThatOnlyTheLastReadFinds) {
  Start({.period = 8});
  App().Launch("scale");
  EXPECT_EQ(Stop().Lost(recording::loss::kOverflow), 1);
}

TEST_F(FailureTest, ReportsSamplesThatTheHardwareDropped) {
  fake_cuda::Define("scale", {.dropped_samples = 4});
  Start();
  App().Launch("scale", {.times = 2});
  EXPECT_EQ(Stop().Lost(recording::loss::kDroppedSamples), 8);
}

TEST_F(FailureTest, AFailedReadLeavesTheNumberOfLostSamplesUnknown) {
  fake_cuda::Fail("cuptiPCSamplingGetData", CUPTI_ERROR_UNKNOWN);
  Start();
  App().Launch("scale");
  EXPECT_GT(Stop().Lost(recording::loss::kFailedRead), 0);
}

TEST_F(FailureTest, BusyCountersAreExplainedAndCuptiIsLeftAloneOnceItHasDetached) {
  // The second start follows the first counting window.
  for (const int start : {1, 2}) {
    BeginAnew();
    fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_HARDWARE_BUSY, start);
    StartCounting();
    App().Launch("scale", {.times = 5});
    const Collected collected = Stop();
    ASSERT_THAT(collected.ProblemCodes(), ElementsAre("counters_busy", "cupti_detached"));
    EXPECT_THAT(collected.problems.begin()->message, HasSubstr("dcgmi profile --pause"));
    EXPECT_TRUE(collected.process().info.complete);
    EXPECT_EQ(collected.Counted("scale"), start == 2);

    Start();
    App().Launch("shift");
    EXPECT_EQ(Stop().SamplesOf("shift"), kSamplesPerLaunch);
  }
}

TEST_F(FailureTest, CuptiIsNotAttachedAgainBesideAnEndlessKernel) {
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_HARDWARE_BUSY, 2);
  StartCounting();
  const App app;
  app.Launch("scale", {.times = 3});
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  EXPECT_TRUE(Stop().Counted("scale"));
  EXPECT_FALSE(fake_cuda::CurrentFootprint().subscribed);

  fake_cuda::Release("waiter");
  Start();
  app.Launch("shift");
  EXPECT_EQ(Stop().SamplesOf("shift"), kSamplesPerLaunch);
}

TEST_F(FailureTest, AGpuThatAnotherWarplineSamplesIsLeftToItAndStillTimed) {
  const cuda::Api api = *cuda::LoadCudaApi();
  const App first(0);
  auto others = cuda::GpuClaim::Take(api, 0, Clock::now());
  Start({.collect = Collect::kTimeline, .kernel = "s"});
  first.Launch("scale", {.times = 2});
  EXPECT_EQ(Calls("cuptiPCSamplingEnable"), 0);
  App(1).Launch("shift");
  EXPECT_EQ(cuda::GpuClaim::Take(api, 1, Clock::now()), nullptr);
  const Collected collected = Stop();
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("counters_busy"));
  EXPECT_EQ(collected.LaunchesOf("scale").traced.count, 2);
  EXPECT_EQ(collected.SamplesOf("shift"), kSamplesPerLaunch);
  EXPECT_NE(cuda::GpuClaim::Take(api, 1, Clock::now()), nullptr);
}

TEST_F(FailureTest, StartSucceedsAndEmulatesOnAGpuThatAnotherWarplineSamples) {
  const App app;
  const auto others = cuda::GpuClaim::Take(*cuda::LoadCudaApi(), 0, Clock::now());
  Start();
  app.Launch("scale", {.times = 2});
  app.Synchronize();
  const Collected collected = Stop();
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("counters_busy"));
  EXPECT_EQ(collected.LaunchesOf("scale").unsampled, 2);
  EXPECT_TRUE(collected.Counted("scale"));
}

TEST_F(FailureTest, TheTraceDoesNotBeginWhereTheCountersAreBusy) {
  fake_cuda::Fail("cuptiProfilerGetCounterAvailability", CUPTI_ERROR_HARDWARE_BUSY);
  Start({.collect = Collect::kTimeline});
  App().Launch("scale");
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("counters_busy", "cupti_detached"));
  EXPECT_EQ(Refusal({.collect = Collect::kTimeline}).code, "counters_busy");
  EXPECT_EQ(Calls("cuptiActivityEnable"), 0);
}

TEST_F(FailureTest, NoticesThatCuptiDetachedInACallOfTheProgram) {
  Start({.kernel = "never"});
  const App app;
  app.Launch(app.Instantiate(app.Capture({"scale"})));
  fake_cuda::Fail("cuptiGetVersion", CUPTI_ERROR_HARDWARE_BUSY, 1);
  uint32_t version = 0;
  cuptiGetVersion(&version);
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("cupti_detached"));
}

TEST_F(FailureTest, AContextThatLaunchesNothingLeavesItsGpuToOthers) {
  Start();
  const App app;
  EXPECT_EQ(fake_cuda::CurrentFootprint().enabled_contexts, 0);
  EXPECT_NE(cuda::GpuClaim::Take(*cuda::LoadCudaApi(), 0, Clock::now()), nullptr);
}

TEST_F(FailureTest, OtherGpusAreStillSampledWhenOneFails) {
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED, 1);
  Start();
  App(0).Launch("scale", {.times = 5});
  App(1).Launch("shift");
  App(0).Synchronize();
  const Collected collected = Stop();
  ASSERT_THAT(collected.ProblemCodes(), ElementsAre("gpu_not_supported"));
  EXPECT_EQ(collected.LaunchesOf("scale").unsampled, 5);
  EXPECT_EQ(collected.SamplesOf("shift"), kSamplesPerLaunch);
}

TEST_F(FailureTest, AFailureInTheCurrentContextIsTheResultOfStart) {
  const App app;
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_HARDWARE_BUSY, 1);
  EXPECT_EQ(Refusal().code, "counters_busy");
  Start();
  app.Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
}

TEST_F(FailureTest, TheBufferOfASamplerThatCannotBeSwitchedOffIsNotFreed) {
  const App app;
  Start();
  std::thread([&] { app.Launch("scale"); }).join();
  fake_cuda::Fail("cuptiPCSamplingStop", CUPTI_ERROR_UNKNOWN, 1);
  fake_cuda::Fail("cuptiPCSamplingDisable", CUPTI_ERROR_UNKNOWN, 1);
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("cupti_failed"));
  // The fake writes to the buffer, which AddressSanitizer checks.
  app.Launch("scale");
  app.Synchronize();
  CUpti_PCSamplingDisableParams disable{.ctx = app.context()};
  EXPECT_EQ(cuptiPCSamplingDisable(&disable), CUPTI_SUCCESS);
}

TEST_F(FailureTest, CountingThatCannotBeSwitchedOffCastsDoubtOnTheProgramsResults) {
  fake_cuda::Fail("cuptiSassMetricsDisable", CUPTI_ERROR_UNKNOWN, 1);
  const App app;
  StartCounting();
  app.Launch("scale", {.times = 3});
  CUpti_SassMetricsDisable_Params disable{.ctx = app.context()};
  collector().Finish();
  EXPECT_EQ(cuptiSassMetricsDisable(&disable), CUPTI_SUCCESS);
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("counting_stuck", "cupti_failed"));
  fake_cuda::TakeViolations();
}

#if CUPTI_API_VERSION >= 130000
TEST_F(FailureTest, EachOfTwoSubscribersIsToldTheOthersNameAndTheFirstIsLeftAlone) {
  char holder[64] = "";
  CUpti_SubscriberHandle other = nullptr;
  const auto subscribe = [&] {
    CUpti_SubscriberParams names{CUpti_SubscriberParams_STRUCT_SIZE, "Kineto", holder,
                                 sizeof(holder)};
    return cuptiSubscribe_v2(&other, nullptr, nullptr, &names);
  };
  ASSERT_EQ(subscribe(), CUPTI_SUCCESS);
  const recording::Problem problem = Refusal({.collect = Collect::kTimeline});
  EXPECT_EQ(problem.code, "another_subscriber");
  EXPECT_THAT(problem.message, HasSubstr("\"Kineto\""));
  EXPECT_EQ(cuptiUnsubscribe(other), CUPTI_SUCCESS);

  Start();
  EXPECT_EQ(subscribe(), CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  EXPECT_STREQ(holder, "warpline");
  App().Launch("scale");
  EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
}
#endif

TEST_F(FailureTest, ACuptiThatIsTooOldIsNamedWithItsPath) {
  BeginAnew({.cupti_version = 24});
  const recording::Problem problem = Refusal();
  EXPECT_EQ(problem.code, "cupti_too_old");
  EXPECT_THAT(problem.message, HasSubstr(fake_cuda::LibraryPath()));
}

TEST_F(FailureTest, ACuptiThatIsTooNewForTheDriverIsNamedWithBothVersions) {
  BeginAnew({.driver_version = 12080});
  const recording::Problem problem = Refusal();
  EXPECT_EQ(problem.code, "cupti_mismatch");
  EXPECT_THAT(problem.message, testing::AllOf(HasSubstr("CUPTI 13.0"), HasSubstr("CUDA 12.8")));
}

TEST_F(FailureTest, ACuptiThatDoesNotKnowTheGpuGivesNoQuietEmptyProfile) {
  BeginAnew({.cupti_knows_gpu = false});
  Start();
  const App app;
  app.Launch("scale");
  app.Synchronize();
  EXPECT_THAT(Stop().ProblemCodes(), ElementsAre("gpu_not_supported"));
  EXPECT_EQ(Refusal().code, "gpu_not_supported");
}

TEST_F(FailureTest, AMachineWithoutAGpuOrWithoutCuptiIsExplained) {
  setenv(cuda::kCuptiVariable, "/nonexistent/libcupti.so", 1);
  EXPECT_EQ(Refusal().code, "no_cupti");
  unsetenv(cuda::kCuptiVariable);
  fake_cuda::UseAsCupti();
  BeginAnew({.gpus = 0});
  EXPECT_EQ(Refusal().code, "no_gpu");
}

TEST_F(FailureTest, DiagnosisTriesEachGpuAndNamesCuptisPath) {
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, 2);
  std::map<std::string, cuda::Check> checks;
  for (const auto& check : cuda::Diagnose()) checks[check.subject] = check;
  using Outcome = cuda::Check::Outcome;
  EXPECT_THAT(checks["CUPTI"].message, HasSubstr("13.0.1 at " + fake_cuda::LibraryPath()));
  EXPECT_EQ(checks["sampling GPU 0"].outcome, Outcome::kPassed);
  EXPECT_EQ(checks["sampling GPU 1"].outcome, Outcome::kFailed);
  EXPECT_THAT(checks["sampling GPU 1"].message, HasSubstr("NVreg_RestrictProfilingToAdminUsers"));
}

// Fails each of CUPTI's functions in turn under one program.
class FailEachCallTest : public SamplingTest,
                         public testing::WithParamInterface<recording::Collect> {
 protected:
  struct Outcome {
    std::set<recording::Problem> problems;
    bool lost = false;
    bool whole = false;  // It has all that it would have had.
  };

  Outcome RunProgram() {
    const bool traces = GetParam() == recording::Collect::kTimeline;
    const bool second_run = GetParam() == recording::Collect::kCounts;
    const auto refusal =
        TryToStart({.options = {.collect = traces ? Collect::kTimeline : Collect::kLines},
                    .counts_only = second_run});
    App app;
    app.Launch("scale", {.times = 4});
    app.Load(fake_cuda::CubinWithCallees());
    app.Launch(app.Instantiate(app.Capture({"shift", "shift"})));
    app.Synchronize();
    EXPECT_EQ(Runs("scale"), 4);
    EXPECT_EQ(Runs("shift"), 2);
    if (refusal) return {{*refusal}};

    const Collected collected = Stop();
    const recording::Launches launches = collected.LaunchesOf("scale");
    const bool profiled = collected.SamplesOf("scale") == 4 * kSamplesPerLaunch &&
                          collected.SamplesOf("shift") == 2 * kSamplesPerLaunch &&
                          launches.count == 4 && launches.traced.count == (traces ? 4 : 0);
    return {collected.problems, !collected.losses.empty(),
            (second_run || profiled) && collected.Counted("scale") &&
                collected.cubins.contains(KeyOf("scale").cubin)};
  }

  // Those that the program above leads to, and how often.
  std::map<std::string, uint64_t> CalledFunctions() {
    EXPECT_TRUE(RunProgram().whole);
    std::map<std::string, uint64_t> called;
#define WARPLINE_NOTE(name) called[#name] = Calls(#name);
    WARPLINE_CUPTI_FUNCTIONS(WARPLINE_NOTE)
#undef WARPLINE_NOTE
    std::erase_if(called, [](const auto& entry) { return entry.second == 0; });
    // No rule can be kept once these fail. They have tests of their own.
    called.erase("cuptiPCSamplingDisable");
    called.erase("cuptiSassMetricsDisable");
    BeginAnew();
    return called;
  }
};

INSTANTIATE_TEST_SUITE_P(Modes, FailEachCallTest,
                         testing::Values(recording::Collect::kLines, recording::Collect::kTimeline,
                                         recording::Collect::kCounts));

TEST_P(FailEachCallTest, TheRecordingIsWholeOrSaysThatItIsNot) {
  for (const auto& [function, calls] : CalledFunctions()) {
    // 0 is every call.
    for (const uint64_t occurrence : std::set<uint64_t>{0, 1, (calls + 1) / 2, calls}) {
      SCOPED_TRACE(function + ", call " + std::to_string(occurrence));
      fake_cuda::Fail(function, CUPTI_ERROR_UNKNOWN, occurrence);
      const Outcome outcome = RunProgram();
      EXPECT_TRUE(outcome.whole || outcome.lost || !outcome.problems.empty());
      BeginAnew();
    }
  }
}

TEST_P(FailEachCallTest, MissingPermissionIsToldOnceWithItsRemedy) {
  for (const auto& [function, calls] : CalledFunctions()) {
    SCOPED_TRACE(function);
    fake_cuda::Fail(function, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    const Outcome outcome = RunProgram();
    int told = 0;
    for (const recording::Problem& problem : outcome.problems) {
      told += problem.message.find("NVreg_RestrictProfilingToAdminUsers=0") != std::string::npos;
    }
    EXPECT_TRUE(told == 1 || (told == 0 && outcome.whole)) << told;
    BeginAnew();
  }
}

}  // namespace
}  // namespace warpline::sampling
