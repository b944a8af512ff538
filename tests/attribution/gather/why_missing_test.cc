#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

TEST(WhyUncounted, IsTheRecordedReasonOrElseAnInferredOne) {
  Scene scene;
  scene.Trace("Left", 1, 1000);
  const auto reason = [&] { return scene.Analyze().kernels.at(0).uncounted_reason; };
  EXPECT_EQ(reason(), UncountedReason::kRecordingEndedFirst);
  scene.process().info.collect = recording::Collect::kSamples;
  EXPECT_EQ(reason(), UncountedReason::kModeCollectsNoCounts);
  scene.recording.uncounted[scene.Key("Left")] = recording::Uncounted::kBudgetSpent;
  EXPECT_EQ(reason(), UncountedReason::kBudgetSpent);
  scene.Emulate("Left", 1);
  EXPECT_EQ(reason(), std::nullopt);
}

TEST(WhyNoLines, TellsAShortKernelFromSamplingThatFailed) {
  Scene scene;
  scene.Trace("Left", 1, 1000);
  const auto why = [&] { return scene.Analyze().kernels.at(0).why_no_lines; };
  EXPECT_NE(why().find("too short"), std::string::npos);
  scene.recording.problems = {{"counters_busy", "Busy."}};
  EXPECT_NE(why().find("sampling failed"), std::string::npos);
  EXPECT_FALSE(scene.Analyze().lost_samples);
}

}  // namespace
}  // namespace warpline::attribution
