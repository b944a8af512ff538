// The real command and the real injected library, around a program on the fake driver.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "recording/loss.h"
#include "tests/cli/run_fixture.h"

namespace warpline::inject {
namespace {

using recording::CountSource;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::StartsWith;

// The step `work` launches scale five times and shift twice, at ten samples each.
constexpr char kOutputOfWork[] = "scale 5 shift 2\n";
constexpr uint64_t kSamplesOfWork = 70;
constexpr char kPlugin[] = R"( plugin="$BUILD/tests/bin/libprofiling_plugin.so" )";

class Injecting : public cli::InShell {
 protected:
  void TearDown() override { EXPECT_THAT(err_, Not(HasSubstr("fake CUDA: violation"))); }

  int Profile(const std::string& steps, const std::string& flags = "--collect samples") {
    return Sh("warpline run -o a.wlp " + flags + " -- fake_cuda_program " + steps);
  }

  recording::Recording Saved() const { return Open("a.wlp"); }

  uint64_t Samples() const {
    uint64_t total = 0;
    for (const auto& [id, process] : Saved().processes) {
      for (const auto& [ordinal, gpu] : process.gpus) {
        for (const auto& [function, busy] : gpu.busy) total += busy.samples;
      }
    }
    return total;
  }

  std::vector<std::string> CountedKernels(CountSource source) const {
    std::vector<std::string> names;
    for (const auto& [key, launch] : Saved().counts) {
      if (key.source == source) names.push_back(key.kernel.name);
    }
    return names;
  }

  recording::Launches LaunchesOf(const std::string& name) const {
    recording::Launches all;
    for (const auto& [id, process] : Saved().processes) {
      for (const auto& [kernel, by_shape] : process.gpus.at(0).launches) {
        for (const auto& [shape, launches] : by_shape) {
          all.count += kernel.name == name ? launches.count : 0;
          all.sms = std::max(all.sms, kernel.name == name ? launches.sms : 0);
        }
      }
    }
    return all;
  }

  bool Complete() const {
    const recording::Recording saved = Saved();
    return saved.processes.size() == 1 && saved.processes.begin()->second.info.complete;
  }
};

TEST_F(Injecting, ShowsTheLinesOfAnUnmodifiedProgram) {
  EXPECT_EQ(Profile("work", "--count-budget 3600"), 0);
  EXPECT_EQ(out_, kOutputOfWork);
  EXPECT_THAT(err_, HasSubstr("blockIdx.x * blockDim.x"));
  EXPECT_THAT(CountedKernels(CountSource::kEmulated), ElementsAre("scale", "shift"));
  EXPECT_EQ(Samples(), kSamplesOfWork);
  EXPECT_THAT(Saved().problems, IsEmpty());
  EXPECT_THAT(Saved().losses, IsEmpty());
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
}

TEST_F(Injecting, SavesAllWhateverWayTheProgramExits) {
  for (const char* steps : {"work exit-from-thread", "work reset", "work exit=0"}) {
    EXPECT_EQ(Profile(steps), 0) << steps;
    EXPECT_EQ(Samples(), kSamplesOfWork) << steps;
    EXPECT_TRUE(Complete()) << steps;
    EXPECT_THAT(err_, Not(HasSubstr("violation"))) << steps;
  }
}

TEST_F(Injecting, ExitsBesideAnEndlessKernelAndStatesTheLostTail) {
  EXPECT_EQ(Profile("work persistent"), 0);
  EXPECT_EQ(Samples(), kSamplesOfWork);
  EXPECT_THAT(Saved().losses, Contains(Key(recording::loss::kTail.code)));
}

TEST_F(Injecting, SavesWhatCameBeforeAKernelFault) {
  EXPECT_EQ(Profile("work sleep=350 fault exit=3"), 3);
  EXPECT_GE(Samples(), kSamplesOfWork);
  EXPECT_TRUE(Complete());
}

TEST_F(Injecting, ExitFromASignalHandlerInsideALaunchDoesNotHang) {
  EXPECT_EQ(Profile("work exit-in-launch"), 130);
  EXPECT_EQ(Saved().processes.size(), 1);
}

TEST_F(Injecting, AKilledProgramLeavesItsSamplesAndAFileThatSaysItIsPartial) {
  EXPECT_EQ(Sh(R"(program='echo $$ >pid; exec fake_cuda_program work sleep=100000'
                  warpline run -o a.wlp --collect samples -- sh -c "$program" &
                  written() { warpline report a.wlp | grep ' 70 samples'; }
                  await written; read -r pid <pid; kill -KILL "$pid"; wait $!)"),
            128 + SIGKILL);
  EXPECT_EQ(Samples(), kSamplesOfWork);
  EXPECT_FALSE(Complete());
  EXPECT_THAT(err_, HasSubstr("partial"));
}

TEST_F(Injecting, AForkedChildLeavesItsParentsRecordingAlone) {
  EXPECT_EQ(Profile("work fork work fork"), 0);
  EXPECT_EQ(Samples(), 2 * kSamplesOfWork);
  EXPECT_TRUE(Complete());
}

TEST_F(Injecting, FollowsWorkersThatAreForkedBeforeCudaIsUsed) {
  EXPECT_EQ(Profile("fork-work fork-work work=1"), 0);
  EXPECT_EQ(Saved().processes.size(), 3);
  EXPECT_EQ(Samples(), 3 * kSamplesOfWork);
}

TEST_F(Injecting, TellsOnceOfMissingPermissionAndTheProgramFinishes) {
  for (const std::string function : {"cuptiSubscribe", "cuptiPCSamplingEnable"}) {
    EXPECT_EQ(Profile("fail=" + function + ":35 work work=1"), 0);
    EXPECT_EQ(out_, "scale 10 shift 4\n");
    const std::string remedy = "NVreg_RestrictProfilingToAdminUsers=0";
    EXPECT_THAT(err_, HasSubstr(remedy));
    EXPECT_EQ(err_.find(remedy), err_.rfind(remedy)) << err_;
  }
}

TEST_F(Injecting, AProcessThatRunsNoExitHandlersKeepsAllItsLaunches) {
  for (const std::string mode : {"lines", "timeline"}) {
    for (const std::string ending : {"quick-exit", "exec=true", "signal=15"}) {
      Profile("work sleep=300 work graph " + ending, "--collect " + mode);
      EXPECT_EQ(LaunchesOf("scale").count, 13) << mode << " " << ending;
      EXPECT_EQ(LaunchesOf("shift").count, 7) << mode << " " << ending;
    }
  }
}

TEST_F(Injecting, AProcessThatEndsAtOnceKeepsItsLaunchesToo) {
  EXPECT_EQ(Profile("work quick-exit"), 0);
  EXPECT_EQ(LaunchesOf("scale").count, 5);
  EXPECT_THAT(err_, Not(HasSubstr("before any CUDA work")));
}

TEST_F(Injecting, SamplingIsSetUpBeforeTheFirstLaunchUnlessItWaitsForOne) {
  EXPECT_EQ(Profile("init enables work enables"), 0);
  EXPECT_THAT(out_, StartsWith("enables 1\nenables 1\n"));
  EXPECT_EQ(Profile("init enables work", "--kernel scale"), 0);
  EXPECT_THAT(out_, StartsWith("enables 0\n"));
}

TEST_F(Injecting, AProcessThatOnlyMadeAContextGivesWayToOneThatLaunches) {
  EXPECT_EQ(Sh(R"(FAKE_CUDA_MACHINE=$$ warpline run -o a.wlp --collect samples bash -c '
                    fake_cuda_program init touch=ready sleep=2000 work &
                    until [ -e ready ]; do sleep 0.01; done; fake_cuda_program work; wait')"),
            0);
  EXPECT_EQ(Samples(), 2 * kSamplesOfWork);
  EXPECT_THAT(Saved().problems, IsEmpty());
}

TEST_F(Injecting, SaysThatTheProgramTookTheTraceAndStillCountsItsLaunches) {
  EXPECT_EQ(Profile("init take-trace work", "--collect timeline"), 0);
  EXPECT_THAT(err_, HasSubstr("for itself"));
  EXPECT_EQ(LaunchesOf("scale").count, 5);
}

TEST_F(Injecting, CallsCuptiNoMoreOnceItHasAnnouncedAFatalError) {
  EXPECT_EQ(Profile("work fatal=999 work"), 0);
  EXPECT_THAT(err_, HasSubstr("fatal error 999"));
}

TEST_F(Injecting, NotesTheSmsOfAGreenContext) {
  EXPECT_EQ(Profile("launch=shift green=16 sync"), 0);
  EXPECT_EQ(LaunchesOf("scale").sms, 16);
  EXPECT_EQ(LaunchesOf("shift").sms, 0);
}

TEST_F(Injecting, ATimelineKnowsItsPausesAndEndsWithTheLast) {
  EXPECT_EQ(
      Profile(
          "init profiler-start work profiler-stop work profiler-start work profiler-stop sleep=500",
          "--collect timeline --start manual"),
      0);
  const recording::Process process = Saved().processes.begin()->second;
  EXPECT_EQ(std::ranges::count(process.activities, recording::Activity::Kind::kPause,
                               &recording::Activity::kind),
            1);
  const auto last = std::ranges::max(process.activities, {}, &recording::Activity::end_ns);
  EXPECT_LT(process.info.end_ns, last.end_ns + 500'000'000);
}

TEST_F(Injecting, AManualStartTakesWhatTheProgramMarks) {
  EXPECT_EQ(Profile("work profiler-start graph profiler-stop work", "--start manual"), 0);
  EXPECT_EQ(Samples(), 60);
}

TEST_F(Injecting, RerunCountsAKernelThatIsLaunchedOnce) {
  EXPECT_EQ(Profile("launch=shift sync", "--rerun"), 0);
  EXPECT_THAT(CountedKernels(CountSource::kHardware), ElementsAre("shift"));
  EXPECT_EQ(Samples(), 10);
  EXPECT_THAT(Saved().problems, IsEmpty());
}

TEST_F(Injecting, CountersAddEachKernelsTrafficAndNothingElse) {
  for (const char* flags : {"--counters", "--counters --rerun", "--counters --collect samples"}) {
    EXPECT_EQ(Profile("traffic", flags), 0);
    const recording::Recording saved = Saved();
    ASSERT_EQ(saved.counters.size(), 1) << flags;
    const auto& [kernel, counters] = *saved.counters.begin();
    EXPECT_EQ(kernel, saved.samples.begin()->first.function);
    EXPECT_EQ(counters.dram_read_bytes, 100 * counters.ns);
    EXPECT_THAT(saved.problems, IsEmpty());
    EXPECT_EQ(Samples(), 10);
    EXPECT_EQ(Sh("warpline report a.wlp --format json | grep -c '\"pid\"'"), 0);
    EXPECT_EQ(out_, "1\n");
    EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
  }
}

TEST_F(Injecting, CountersOfEachRankGoIntoItsOwnFile) {
  EXPECT_EQ(
      Sh(R"(ranks='RANK=0 fake_cuda_program traffic & RANK=1 fake_cuda_program traffic=1; wait'
                  warpline run -o a.%r.wlp --counters -- sh -c "$ranks")"),
      0);
  for (const char* file : {"a.0.wlp", "a.1.wlp"}) {
    const recording::Recording saved = Open(file);
    EXPECT_EQ(saved.processes.size(), 2) << file;
    EXPECT_EQ(saved.counters.size(), 1) << file;
  }
}

TEST_F(Injecting, CountersSayThatTheirRunEndedDifferently) {
  EXPECT_EQ(Sh(R"(program='fake_cuda_program traffic; test ! -e ran && touch ran'
                  warpline run -o a.wlp --counters -- sh -c "$program")"),
            0);
  EXPECT_THAT(err_, HasSubstr("The run for --counters exited with status 1"));
}

TEST_F(Injecting, ThereIsNoRunForCountersAfterASignal) {
  EXPECT_EQ(Profile("traffic signal=15", "--counters"), -SIGTERM);
  EXPECT_EQ(Saved().processes.size(), 1);
  EXPECT_THAT(err_, HasSubstr("There was no run for --counters"));
}

TEST_F(Injecting, TheRunForCountersEndsAsTheProgramDoes) {
  for (const auto& [steps, status] :
       {std::pair("traffic exit-in-launch", 130), std::pair("traffic reset", 0),
        std::pair("traffic fork persistent", 0), std::pair("traffic fault exit=3", 3)}) {
    EXPECT_EQ(Profile(steps, "--counters"), status) << steps;
    EXPECT_THAT(err_, Not(HasSubstr("The run for --counters"))) << steps;
    EXPECT_THAT(err_, Not(HasSubstr("violation"))) << steps;
  }
}

TEST_F(Injecting, RerunCountsTheSameLaunchBothWays) {
  for (const auto& [flags, blocks] : {std::pair("", 90U), std::pair(" --count-launch 1", 2U)}) {
    EXPECT_EQ(Profile("grid=2 grid=90 grid=3 sync", std::string("--rerun") + flags), 0);
    std::vector<std::pair<CountSource, uint32_t>> counted;
    for (const auto& [key, launch] : Saved().counts) {
      // A shape that led only for a while may have been emulated too.
      if (key.source == CountSource::kEmulated && key.shape.grid[0] != blocks) continue;
      counted.emplace_back(key.source, key.shape.grid[0]);
    }
    EXPECT_THAT(counted, ElementsAre(std::pair(CountSource::kHardware, blocks),
                                     std::pair(CountSource::kEmulated, blocks)));
  }
}

TEST_F(Injecting, AKilledProgramLeavesItsCounts) {
  EXPECT_EQ(Sh(R"(program='echo $$ >pid; exec fake_cuda_program launch=scale sleep=100000'
                  warpline run -o a.wlp -- sh -c "$program" &
                  counted() { warpline report a.wlp --format json | grep '"emulated"'; }
                  await counted; read -r pid <pid; kill -KILL "$pid"; wait $!)"),
            128 + SIGKILL);
  EXPECT_THAT(CountedKernels(CountSource::kEmulated), ElementsAre("scale"));
}

TEST_F(Injecting, ARecordingHoldsNoArgumentAndNoDeviceData) {
  EXPECT_EQ(Profile("scatter", "--count-budget 3600"), 0);
  ASSERT_EQ(Saved().counts.size(), 1);
  EXPECT_TRUE(Saved().counts.begin()->second.used_device_data);
  EXPECT_EQ(Sh("grep -c WLPX a.wlp"), 1);
}

TEST_F(Injecting, WithoutPermissionARunGivesTimesAndCounts) {
  EXPECT_EQ(Sh(R"(mkdir -p proc/driver/nvidia proc/self
                  echo 'RmProfilingAdminOnly: 1' >proc/driver/nvidia/params
                  echo 'CapEff: 00000000a80425fb' >proc/self/status
                  WARPLINE_PROCFS=$PWD/proc warpline run -o a.wlp -- fake_cuda_program work)"),
            0);
  EXPECT_THAT(err_, HasSubstr("NVreg_RestrictProfilingToAdminUsers=0"));
  EXPECT_THAT(err_, HasSubstr("5.00 ms"));
  EXPECT_THAT(CountedKernels(CountSource::kEmulated), ElementsAre("scale", "shift"));
  EXPECT_EQ(Samples(), 0);
}

TEST_F(Injecting, TheApiGetsCountsFromTheRunThatItJoins) {
  EXPECT_EQ(Profile(std::string("launch=waiter") + kPlugin, "--count-budget 3600"), 0);
  EXPECT_THAT(err_, HasSubstr("the plugin has counts of scale"));
  EXPECT_THAT(err_, HasSubstr("the plugin has counts of shift"));
  EXPECT_THAT(err_, Not(HasSubstr("the plugin has counts of waiter")));
}

TEST_F(Injecting, TheWatchdogEndsACountingRunWhoseGraphWaitsForAnEndlessKernel) {
  EXPECT_EQ(Profile("work persistent graph", "--rerun --count-budget 2"), 0);
  EXPECT_THAT(err_, HasSubstr("outlasted the time budget"));
  EXPECT_THAT(CountedKernels(CountSource::kHardware), ElementsAre("scale", "shift"));
  EXPECT_GE(Samples(), kSamplesOfWork);
}

TEST_F(Injecting, TheApiJoinsTheRunAndGetsOnlyItsOwnStretch) {
  EXPECT_EQ(Profile(std::string("work") + kPlugin + "work"), 0);
  EXPECT_THAT(out_, HasSubstr("7 launches, 70 samples\n"));
  EXPECT_EQ(Samples(), 3 * kSamplesOfWork);
}

TEST_F(Injecting, TheLibraryCanBeLoadedUsedAndClosed) {
  EXPECT_EQ(Sh(std::string("fake_cuda_program") + kPlugin + "work" + kPlugin), 0);
  EXPECT_THAT(out_, ::testing::MatchesRegex("(7 launches, 70 samples\n){2}scale 15 shift 6\n"));
}

TEST_F(Injecting, LoadsCuptisLibraryWithinContextCreationUnlessCollectionMayNeverBegin) {
  for (const char* flags : {"", "--collect timeline"}) {
    EXPECT_EQ(Profile("await-nvperf=20000", flags), 0);
    EXPECT_THAT(out_, StartsWith("nvperf\ncontext\n")) << flags;
  }
  for (const char* flags : {"--kernel scale", "--start manual"}) {
    EXPECT_EQ(Profile("await-nvperf=100", flags), 0);
    EXPECT_THAT(out_, Not(HasSubstr("nvperf"))) << flags;
  }
}

TEST_F(Injecting, ACuptiThatIsAlreadyLoadedIsTheOneThatIsUsed) {
  EXPECT_EQ(Sh(R"(ln -s "$BUILD/tests/fake_cuda/libcuda.so.1" libcupti.so.own
                  env -u WARPLINE_CUPTI LD_PRELOAD=./libcupti.so.own warpline doctor)"),
            0);
  EXPECT_THAT(out_, HasSubstr("13.0.1 at ./libcupti.so.own"));
}

}  // namespace
}  // namespace warpline::inject
