#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

using testing::HasSubstr;

class UnnamedCallees : public testing::Test {
 protected:
  static constexpr uint64_t kTenThousandSamplesNs = 102'400;

  void SampleLeft(uint64_t own, uint64_t in_callee, uint64_t foreign) {
    scene_.Sample("Left", 0, own);
    if (in_callee > 0) scene_.Sample("Shared", 0, in_callee);
    scene_.recording.losses["samples_outside_user_code"] = foreign;
  }
  std::string WarningOfCallees() const { return WarningText(scene_.Analyze(), "callees_unnamed"); }

  Scene scene_{"debug"};
};

TEST_F(UnnamedCallees, LeaveAKernelItsTimeButNoLinesIfTheyHoldMostOfIt) {
  scene_.Trace("Left", 1, kTenThousandSamplesNs);
  SampleLeft(300, 0, 9700);
  const Kernel kernel = scene_.Analyze().kernels.at(0);
  EXPECT_EQ(kernel.cost.time_ns, kTenThousandSamplesNs);
  ASSERT_EQ(kernel.lines.size(), 1);
  EXPECT_FALSE(kernel.lines[0].location);
  EXPECT_THAT(kernel.why_no_lines, HasSubstr("compiled with -rdc or -G"));
}

TEST_F(UnnamedCallees, LeaveNoEstimateFromTheFewOtherSamples) {
  scene_.Launch("Left", 1);
  SampleLeft(300, 0, 9700);
  EXPECT_EQ(scene_.Analyze().kernels.at(0).cost.time_ns, 0);
}

TEST_F(UnnamedCallees, WidenTheErrorOfAnEstimateUntilItCoversThem) {
  scene_.Launch("Left", 1);
  SampleLeft(10, 5000, 5000);
  EXPECT_GT(scene_.Analyze().kernels.at(0).time_error.value(), 0.45);
}

TEST_F(UnnamedCallees, AreWarnedOfIfTheyHoldLess) {
  scene_.Trace("Left", 1, kTenThousandSamplesNs);
  SampleLeft(8000, 0, 5000);
  EXPECT_EQ(scene_.Analyze().kernels.at(0).cost.samples, 8000);
  EXPECT_THAT(WarningOfCallees(), HasSubstr("Left lacks up to 20% of its samples"));
}

TEST_F(UnnamedCallees, OfEarlyLaunchesNeitherMakeAStragglerNorChangeTheShares) {
  recording::Launches& launches = scene_.Launch("Left", 4);
  launches.timed = DurationsOf({kTenThousandSamplesNs + 4000, kTenThousandSamplesNs + 4000});
  SampleLeft(100, 19'900, 20'000);
  const Kernel kernel = scene_.Analyze().kernels.at(0);
  EXPECT_EQ(kernel.cost.samples, 20'000);
  EXPECT_FALSE(kernel.unbalanced);
  EXPECT_EQ(WarningOfCallees(), "");
}

TEST_F(UnnamedCallees, AreNotSuspectedOfAKernelWhoseSamplesFillItsTime) {
  scene_.Trace("Left", 1, kTenThousandSamplesNs);
  SampleLeft(9900, 0, 50'000);
  EXPECT_EQ(scene_.Analyze().kernels.at(0).cost.samples, 9900);
  EXPECT_EQ(WarningOfCallees(), "");
}

TEST_F(UnnamedCallees, AreNotSuspectedWhereTheyAreClonedIntoTheKernel) {
  scene_ = Scene("lines");
  scene_.Launch("Left", 1);
  SampleLeft(300, 0, 9700);
  EXPECT_EQ(scene_.Analyze().kernels.at(0).cost.samples, 300);
  EXPECT_EQ(WarningOfCallees(), "");
}

}  // namespace
}  // namespace warpline::attribution
