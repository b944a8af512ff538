// The shared library, as a program uses it, on the fake driver.

#include <cupti_result.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>
#include <stdexcept>
#include <thread>

#include "tests/recording/scratch_folder.h"
#include "tests/sampling/fake/app.h"
#include "tests/sampling/fake/fake_cuda.h"
#include "warpline/warpline.h"

namespace warpline {
namespace {

using fake_cuda::App;
using fake_cuda::kSamplesPerLaunch;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

class ProfilerTest : public testing::Test {
 protected:
  void SetUp() override {
    fake_cuda::UseAsCupti();
    fake_cuda::Reset();
    options_.count_budget = std::chrono::hours(1);  // No stall of the host can use that up.
  }

  void TearDown() override {
    // warpline watches over a counted context until that is gone and a later profile has ended.
    if (fake_cuda::DestroyCountedContexts()) (void)Profiler::Start({})->Stop();
    for (const auto& violation : fake_cuda::TakeViolations()) ADD_FAILURE() << violation.text;
    EXPECT_TRUE(fake_cuda::CurrentFootprint() == fake_cuda::Footprint{});
  }

  Options options_;
};

const Kernel& KernelNamed(const Result<Profile>& profile, const std::string& name) {
  for (const Kernel& kernel : profile->kernels()) {
    if (kernel.name == name) return kernel;
  }
  throw std::runtime_error("no kernel " + name + ". " + profile.status().message);
}

std::string Hotspots(const Result<Profile>& profile) {
  std::ostringstream text;
  profile->WriteHotspots(text);
  return text.str();
}

TEST_F(ProfilerTest, GivesSamplesAndCountsByLineAndSavesThem) {
  auto profiler = Profiler::Start(options_);
  App().Launch("scale", {.times = 5, .blocks = 2});
  const auto profile = profiler->Stop();

  const Kernel& scale = KernelNamed(profile, "scale");
  EXPECT_EQ(scale.launches, 5);
  EXPECT_EQ(scale.cost.samples, 5 * kSamplesPerLaunch);
  EXPECT_EQ(scale.counts_source, CountsSource::kEmulated);
  EXPECT_EQ(scale.cost.counts.value_or(Counts{}).global_sectors, 2 * 2 * 16);
  const SourceFile& file =
      profile->results().files.at(scale.lines.at(0).location.value_or(Location{~0U}).file);
  EXPECT_THAT(file.path, testing::EndsWith("fake/kernels.cu"));
  EXPECT_THAT(file.text, HasSubstr("x[i] *= factor;"));

  const recording::ScratchFolder folder;
  ASSERT_TRUE(profile->Save(folder / "a.wlp"));
  EXPECT_EQ(Hotspots(Profile::Load(folder / "a.wlp")), Hotspots(profile));
}

TEST_F(ProfilerTest, KeepsKernelsWithoutLinesInTheTotalsAndNamesTheFlag) {
  auto profiler = Profiler::Start(options_);
  App().Launch("scale");
  App(0, fake_cuda::CubinWithoutLines()).Launch("shift");
  const auto profile = profiler->Stop();
  EXPECT_EQ(profile->results().samples, 2 * kSamplesPerLaunch);
  EXPECT_THAT(KernelNamed(profile, "shift").why_no_lines, HasSubstr("-lineinfo"));
  EXPECT_EQ(KernelNamed(profile, "scale").why_no_lines, "");
}

TEST_F(ProfilerTest, ListsAKernelTooShortForASampleWithTheReason) {
  fake_cuda::Define("scale", {.duration = std::chrono::microseconds(2), .samples = {}});
  auto profiler = Profiler::Start(options_);
  App().Launch("scale");
  const auto profile = profiler->Stop();
  EXPECT_EQ(KernelNamed(profile, "scale").launches, 1);
  EXPECT_THAT(KernelNamed(profile, "scale").why_no_lines, HasSubstr("sample"));
}

TEST_F(ProfilerTest, ShowsLostSamplesAsUnknownAfterAFailedRead) {
  const App app;
  const auto lost = [&] {
    auto profiler = Profiler::Start(options_);
    app.Launch("scale");
    return profiler->Stop()->results().lost_samples;
  };
  EXPECT_EQ(lost(), 0);
  fake_cuda::Fail("cuptiPCSamplingGetData", CUPTI_ERROR_UNKNOWN);
  EXPECT_EQ(lost(), std::nullopt);
}

TEST_F(ProfilerTest, WithoutPermissionItGivesTimesCountsAndTheRemedy) {
  fake_cuda::Fail("cuptiPCSamplingEnable", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  const App app;
  auto profiler = Profiler::Start(options_);
  app.Launch("scale");
  app.Synchronize();
  const auto profile = profiler->Stop();
  EXPECT_EQ(fake_cuda::Runs("scale"), 1);
  EXPECT_TRUE(profiler);
  EXPECT_EQ(KernelNamed(profile, "scale").time_source, TimeSource::kTrace);
  EXPECT_TRUE(KernelNamed(profile, "scale").cost.counts);
  EXPECT_THAT(profile->warnings(), Contains(Field(&Warning::code, "no_permission")));
  EXPECT_THAT(Hotspots(profile), HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
}

TEST_F(ProfilerTest, AProgramThatChecksNothingRunsOnAndPrintsTheRemedy) {
  fake_cuda::Fail("cuptiPCSamplingEnable", CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED);
  const App app;
  auto profiler = Profiler::Start(options_);
  app.Launch("scale");
  app.Synchronize();
  const auto profile = profiler->Stop();
  EXPECT_EQ(fake_cuda::Runs("scale"), 1);
  EXPECT_EQ(profiler.status().code, "gpu_not_supported");
  EXPECT_EQ(profile.status().code, "gpu_not_supported");
  EXPECT_THAT(Hotspots(profile), HasSubstr("Use a whole GPU"));
}

TEST_F(ProfilerTest, AFailureAfterTheStartIsAWarningWithItsRemedy) {
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_HARDWARE_BUSY);
  auto profiler = Profiler::Start(options_);
  EXPECT_TRUE(profiler);
  App().Launch("scale");
  const auto profile = profiler->Stop();
  EXPECT_THAT(profile->warnings(), Contains(Field(&Warning::code, "counters_busy")));
  EXPECT_THAT(Hotspots(profile), HasSubstr("dcgmi"));
}

TEST_F(ProfilerTest, RunsOneAtATimeAndStopsOnce) {
  auto first = Profiler::Start(options_);
  EXPECT_EQ(Profiler::Start(options_).status().code, "already_profiling");
  App().Launch("scale");
  EXPECT_EQ(first->Stop()->results().samples, kSamplesPerLaunch);
  EXPECT_EQ(first->Stop().status().code, "already_stopped");
}

TEST_F(ProfilerTest, LeavesOutWhatIsLaunchedInAPause) {
  const App app;
  for (const Collect collect : {Collect::kLines, Collect::kTimeline, Collect::kSamples}) {
    options_.collect = collect;
    auto profiler = Profiler::Start(options_);
    EXPECT_TRUE(profiler->Resume());
    app.Launch("scale", {.times = 2});
    EXPECT_TRUE(profiler->Pause());
    EXPECT_TRUE(profiler->Pause());
    app.Launch("shift");
    app.Synchronize();
    EXPECT_TRUE(profiler->Resume());
    app.Launch("scale");
    const auto profile = profiler->Stop();

    ASSERT_EQ(profile->kernels().size(), 1);
    EXPECT_EQ(KernelNamed(profile, "scale").launches, 3);
    EXPECT_EQ(profile->results().samples, 3 * kSamplesPerLaunch);
    EXPECT_EQ(profiler->Pause().code, "already_stopped");
    if (collect != Collect::kTimeline) continue;
    const Result<Timeline> timeline = profile->AnalyzeTimeline();
    EXPECT_EQ(timeline->processes.at(0).gpus.at(0).work.size(), 3);
    EXPECT_GT(timeline->processes.at(0).gpus.at(0).paused_ns, 0);
  }
}

TEST_F(ProfilerTest, PausingAProfilerThatCouldNotStartGivesTheReason) {
  options_.period = 1;
  auto profiler = Profiler::Start(options_);
  EXPECT_EQ(profiler->Pause().code, "bad_option");
  EXPECT_EQ(profiler->Resume().code, "bad_option");
}

TEST_F(ProfilerTest, ThePageHasTheSourceOrTheReasonForAFailure) {
  auto profiler = Profiler::Start(options_);
  App().Launch("scale");
  for (const char* expected : {"x[i] *= factor;", "stopped already"}) {
    std::ostringstream page;
    profiler->Stop()->WritePage(page);
    EXPECT_THAT(page.str(), testing::StartsWith("<!doctype html>"));
    EXPECT_THAT(page.str(), HasSubstr(expected));
  }
}

TEST_F(ProfilerTest, DetachesCuptiAfterABackwardPassButNotBesideOtherThreads) {
  const App app;
  const auto stays_attached = [&](const char* thread_name) {
    auto profiler = Profiler::Start(options_);
    std::thread([&] {
      pthread_setname_np(pthread_self(), thread_name);
      app.Launch("scale");
    }).join();
    return testing::Value(profiler->Stop()->warnings(),
                          Contains(Field(&Warning::code, "still_attached")));
  };
  EXPECT_TRUE(stays_attached("worker"));
  EXPECT_FALSE(stays_attached("pt_autograd_0"));
}

TEST_F(ProfilerTest, OneThatIsDroppedLeavesNothingForTheNext) {
  const App app;
  {
    const auto dropped = Profiler::Start(options_);
    app.Launch("scale");
  }
  const auto profile = Profiler::Start(options_)->Stop();
  EXPECT_TRUE(profile);
  EXPECT_TRUE(profile->kernels().empty());
  EXPECT_THAT(profile->warnings(), Contains(Field(&Warning::code, "no_kernels")));
}

TEST_F(ProfilerTest, AForkedChildCannotStopItsParentsProfiler) {
  auto profiler = Profiler::Start(options_);
  App().Launch("scale");
  const pid_t child = fork();
  if (child == 0) {
    _exit(profiler->Stop().status().code == "forked" && fake_cuda::TakeViolations().empty() ? 0
                                                                                            : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(profiler->Stop()->results().samples, kSamplesPerLaunch);
}

TEST_F(ProfilerTest, RunTwiceTracesAndCountsAKernelThatIsLaunchedOnce) {
  fake_cuda::Define("scale", {.duration = std::chrono::microseconds(700)});
  const App app;
  for (int pair = 1; pair <= 2; ++pair) {
    const auto profile = Profiler::RunTwice([&] { app.Launch("scale"); }, options_);
    const Kernel& scale = KernelNamed(profile, "scale");
    EXPECT_EQ(fake_cuda::Runs("scale"), 2 * pair);
    EXPECT_EQ(scale.launches, 1);
    EXPECT_EQ(scale.time_source, TimeSource::kTrace);
    EXPECT_EQ(scale.cost.time_ns, 700'000);
    EXPECT_EQ(scale.cost.counts.value_or(Counts{}).instructions, 8);
    EXPECT_TRUE(profile->AnalyzeTimeline());
  }
}

TEST_F(ProfilerTest, RunTwiceHasTheHardwareCountTheShapeThatTookTheMostTime) {
  fake_cuda::Define("scale", {.duration_per_block = std::chrono::microseconds(10)});
  const App app;
  const auto profile = Profiler::RunTwice(
      [&] {
        for (const unsigned blocks : {1, 50, 2}) app.Launch("scale", {.blocks = blocks});
      },
      options_);
  EXPECT_EQ(KernelNamed(profile, "scale").counts_source, CountsSource::kHardware);
  EXPECT_EQ(KernelNamed(profile, "scale").cost.counts.value_or(Counts{}).instructions, 50 * 8);
}

TEST_F(ProfilerTest, RunTwiceCallsTheWorkTwiceEvenIfProfilingFails) {
  int calls = 0;
  options_.kernel = "(";
  EXPECT_EQ(Profiler::RunTwice([&] { ++calls; }, options_).status().code, "bad_option");
  EXPECT_EQ(calls, 2);
}

TEST_F(ProfilerTest, RunTwiceKeepsTheTraceIfCountingCannotBegin) {
  const App app;
  const auto profile = Profiler::RunTwice(
      [&] {
        app.Launch("scale");
        fake_cuda::Fail("cuptiSubscribe", CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
      },
      options_);
  EXPECT_EQ(KernelNamed(profile, "scale").time_source, TimeSource::kTrace);
  EXPECT_THAT(profile->warnings(), Contains(Field(&Warning::code, "another_subscriber")));
}

TEST_F(ProfilerTest, RunTwiceLetsAnExceptionOfTheWorkThroughAndCleansUp) {
  const App app;
  for (const int throwing : {1, 2}) {
    int calls = 0;
    const auto work = [&] {
      app.Launch("scale");
      if (++calls == throwing) throw std::range_error("the program's own");
    };
    EXPECT_THROW(Profiler::RunTwice(work, options_), std::range_error);
  }
}

}  // namespace
}  // namespace warpline
