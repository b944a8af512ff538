// The collector's phases, as its log shows them, and threads that meet at a change of phase.

#include "sampling/phase.h"

#include <cudaProfiler.h>
#include <cupti_result.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/log.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class PhaseTest : public SamplingTest {
 protected:
  PhaseTest() { setenv(kLogVariable, log_.c_str(), 1); }
  ~PhaseTest() override {
    unsetenv(kLogVariable);
    ConfigureLog();
    std::filesystem::remove(log_);
  }

  // Of each line of the log that holds `subject`, what follows the colon.
  std::vector<std::string> Logged(const std::string& subject) const {
    std::vector<std::string> found;
    std::ifstream file(log_);
    for (std::string line; std::getline(file, line);) {
      const size_t colon = line.find(": ");
      if (line.find(subject) < colon) found.push_back(line.substr(colon + 2));
    }
    return found;
  }

 private:
  const std::string log_ = testing::TempDir() + "warpline log " + std::to_string(getpid());
};

TEST_F(PhaseTest, APausedSessionGoesOnAndADetachedProcessBeginsAnother) {
  const App app;
  Start({.manual_start = true});
  for (int stretch = 0; stretch < 2; ++stretch) {
    Must(cuProfilerStart());
    app.Launch("scale");
    Must(cuProfilerStop());
  }
  Stop();
  Start({.kernel = "never"});
  Stop();
  EXPECT_THAT(Logged("collector"),
              ElementsAre("detached -> listening", "listening -> prepared",
                          "prepared -> collecting", "collecting -> prepared",
                          "prepared -> collecting", "collecting -> prepared", "prepared -> ending",
                          "ending -> ended", "ended -> detached", "detached -> listening",
                          "listening -> ending", "ending -> ended", "ended -> detached"));
}

TEST_F(PhaseTest, TheLogFollowsSamplingInEachContext) {
  Start();
  App(1).Launch("scale");
  Stop();
  EXPECT_THAT(Logged("on GPU 1"), ElementsAre("disabled -> stopped", "stopped -> running",
                                              "running -> stopped", "stopped -> gone"));
}

TEST_F(PhaseTest, TheLogNamesACallThatFailed) {
  Start();
  fake_cuda::Fail("cuptiPCSamplingStart", CUPTI_ERROR_UNKNOWN);
  App().Launch("scale");
  Stop();
  EXPECT_THAT(Logged("cuptiPCSamplingStart"), ElementsAre("failed with CUptiResult 999"));
}

TEST_F(PhaseTest, ATransitionThatIsNotInTheTableIsRefused) {
  PhaseMachine phase("machine");
  EXPECT_EQ(phase.MoveTo(Phase::kCollecting), std::nullopt);
  EXPECT_FALSE((phase.Move<Phase::kPrepared, Phase::kCollecting>()));
  EXPECT_EQ(phase.MoveTo(Phase::kListening), Phase::kDetached);
}

TEST_F(PhaseTest, ALaunchThatWasAdmittedBeforeAPauseDoesNotStartSamplingAfterIt) {
  Start({.manual_start = true});
  collector().Resume();
  std::thread pausing;
  fake_cuda::Intercept("cuptiPCSamplingEnable", [&] {
    std::atomic<bool> begun = false;
    pausing = std::thread([&] {
      begun = true;
      collector().Pause();
    });
    WaitUntil([&] { return begun.load(); });
    std::this_thread::sleep_for(milliseconds(300));
  });
  App(1).Launch("scale");
  pausing.join();
  fake_cuda::Intercept("cuptiPCSamplingEnable", nullptr);
  EXPECT_EQ(Calls("cuptiPCSamplingStart"), 0);
  EXPECT_EQ(Stop().SamplesOf("scale"), 0);
}

TEST_F(PhaseTest, ASecondCallerOfFinishReturnsOnlyWhenTheFirstHasAllSamples) {
  Start();
  const App app;
  fake_cuda::Hold("waiter");
  app.Launch("waiter");
  const uint64_t waits = Calls("cuCtxRecordEvent");
  std::thread first([&] { collector().Finish(); });
  WaitUntil([&] { return Calls("cuCtxRecordEvent") > waits; });
  std::thread releasing([] {
    std::this_thread::sleep_for(milliseconds(200));
    fake_cuda::Release("waiter");
  });
  collector().Finish();
  const Collected collected = SoFar();
  first.join();
  releasing.join();
  EXPECT_TRUE(collected.process().info.complete);
  EXPECT_EQ(collected.SamplesOf("waiter"), kSamplesPerLaunch);
}

TEST_F(PhaseTest, SamplesAreDrainedWhileTheSinkIsStuck) {
  std::atomic<bool> stuck = false;
  std::atomic<bool> released = false;
  const auto collector = Collector::Start({.sink = [&](const recording::Recording& /*facts*/) {
    stuck = true;
    WaitUntil([&] { return released.load(); });
  }});
  ASSERT_TRUE(collector.ok());
  App().Launch("scale");
  WaitUntil([&] { return stuck.load(); });
  const uint64_t reads = Calls("cuptiPCSamplingGetData");
  EXPECT_NO_THROW(WaitUntil([&] { return Calls("cuptiPCSamplingGetData") >= reads + 3; }));
  released = true;
}

}  // namespace
}  // namespace warpline::sampling
