#include <gtest/gtest.h>

#include "recording/loss.h"
#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

class Warnings : public testing::Test, public Scene {
 protected:
  Warnings() {
    Trace("Left", 1, 1000);
    Sample("Left", 0, 5);
  }
  bool Says(const std::string& code, std::string_view words) const {
    return WarningText(Analyze(), code).find(words) != std::string::npos;
  }
  bool UncountedSays(const char* words) const {
    return Analyze().kernels.at(0).why_uncounted.find(words) != std::string::npos;
  }
};

TEST_F(Warnings, AreAbsentFromACleanRun) {
  EXPECT_TRUE(Analyze().warnings.empty());
  EXPECT_EQ(Analyze().lost_samples, 0);
}

TEST_F(Warnings, GiveEachLossItsRemedy) {
  for (const recording::LossInfo& loss : recording::kLosses) {
    recording.losses = {{std::string(loss.code), 12}};
    EXPECT_TRUE(Says(std::string(loss.code), loss.remedy)) << loss.code;
  }
  recording.losses = {{"tail_lost", 1}};
  EXPECT_TRUE(Says("tail_lost", "In one case, GPU contexts"));
  recording.losses = {{"from_the_future", 1}};
  EXPECT_TRUE(Says("from_the_future", "newer"));
}

TEST_F(Warnings, LostSamplesAreUnknownAfterAnOverflow) {
  recording.losses[std::string(recording::loss::kDroppedSamples.code)] = 12;
  EXPECT_EQ(Analyze().lost_samples, 12);
  recording.losses[std::string(recording::loss::kOverflow.code)] = 1;
  EXPECT_FALSE(Analyze().lost_samples);
}

TEST_F(Warnings, LostSamplesAreUnknownWhereSamplingWasKeptOff) {
  recording.problems = {{"counters_busy", "Busy."}};
  EXPECT_EQ(Analyze().lost_samples, 0);
  recording::Gpu& unsampled = process().gpus[1];
  unsampled.launches = process().gpus.at(0).launches;
  EXPECT_FALSE(Analyze().lost_samples);
  unsampled.launches.clear();
  recording.problems = {{"sampling_delayed", "Late."}};
  EXPECT_FALSE(Analyze().lost_samples);
}

TEST_F(Warnings, SayThatARecordingIsPartial) {
  process().info.complete = false;
  EXPECT_TRUE(Analyze().partial);
  EXPECT_TRUE(Says("partial", "rank 0"));
}

TEST_F(Warnings, SayThatTheProgramsTimersIncludeCounting) {
  process().counting_windows = 2;
  process().counting_ns = 30'000'000;
  EXPECT_TRUE(Says("counting_windows", "2 launches took 30 ms"));
}

TEST_F(Warnings, BlameADamagedCubinAndNotTheCompilerFlags) {
  recording.cubins[cubin_id].resize(100);
  EXPECT_TRUE(Says("bad_cubin", "could not be read"));
  EXPECT_FALSE(Says("no_line_info", "-lineinfo"));
  EXPECT_EQ(Analyze().kernels.at(0).why_no_lines.find("-lineinfo"), std::string::npos);
  EXPECT_EQ(Analyze().time_ns, 1000);
}

TEST_F(Warnings, GiveTheProblemAloneWhenItIsWhyNothingWasSeen) {
  recording = {};
  EXPECT_TRUE(Says("no_kernels", "No kernel ran"));
  recording.problems.insert({"no_permission", "Counters are restricted."});
  EXPECT_TRUE(Says("no_permission", "restricted"));
  EXPECT_FALSE(Says("no_kernels", "No kernel ran"));
}

TEST_F(Warnings, SayWhatToTypeToCountAKernel) {
  using recording::Uncounted;
  process().info.collect = recording::Collect::kSamples;
  EXPECT_TRUE(UncountedSays("--collect lines"));
  for (const auto& [reason, flag] : {std::pair{Uncounted::kTooFewLaunches, "--rerun"},
                                     {Uncounted::kNoLineTable, "--count all"},
                                     {Uncounted::kBudgetSpent, "--count-budget"},
                                     {Uncounted::kDeviceBusy, "--count-launch"},
                                     {Uncounted::kOnlyInGraphs, "emulates"},
                                     {Uncounted::kArgumentsUnseen, "before a graph is built"},
                                     {Uncounted::kNoCubin, "--rerun"},
                                     {Uncounted::kUnknownArchitecture, "--rerun"},
                                     {Uncounted::kNotEmulated, "--rerun"}}) {
    recording.uncounted[Key("Left")] = reason;
    EXPECT_TRUE(UncountedSays(flag)) << flag;
  }
}

}  // namespace
}  // namespace warpline::attribution
