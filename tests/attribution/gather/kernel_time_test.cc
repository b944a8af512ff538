#include <gtest/gtest.h>

#include "recording/loss.h"
#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

class KernelTime : public testing::Test, public Scene {
 protected:
  Kernel Only() const { return Analyze().kernels.at(0); }
  // Samples for this much time on this many SMs.
  void Busy(uint64_t ns, uint64_t sms) { Sample("Left", 0, ns * sms / 1024); }
};

TEST_F(KernelTime, IsTheSumOfTheTrace) {
  Trace("Left", 3, 2'000);
  Trace("Left", 1, 50'000, kOneBlock);
  const Kernel kernel = Only();
  EXPECT_EQ(kernel.cost.time_ns, 56'000);
  EXPECT_EQ(kernel.time_source, TimeSource::kTrace);
  EXPECT_EQ(kernel.launches, 4);
  EXPECT_EQ(kernel.shape.value().grid[0], 1);
}

TEST_F(KernelTime, EventsLoseTheirBiasAndStandInForUntimedLaunches) {
  recording::Launches& launches = Launch("Left", 18);
  launches.timed = DurationsOf({104'000, 204'000});
  EXPECT_EQ(Only().cost.time_ns, 18 * 150'000);
  launches.stand_in_weight = 15;
  launches.stand_in_ns = 15 * 204'000;
  EXPECT_EQ(Only().cost.time_ns, 100'000 + 17 * 200'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEvents);
}

TEST_F(KernelTime, ErrorFollowsTheSpreadOfReadings) {
  Launch("Left", 100).timed = DurationsOf({94'000, 114'000});
  EXPECT_NEAR(Only().time_error.value(), 0.1, 1e-6);
}

class SharedKernelTime : public KernelTime {
 protected:
  // Ten launches that events read as 800 us each, in a program of several streams.
  SharedKernelTime() {
    gpu().several_streams = true;
    launches_.timed = DurationsOf({804'000, 804'000});
  }
  recording::Launches& launches_ = Launch("Left", 10);
};

TEST_F(SharedKernelTime, LeavesOutTheWaitForOtherStreams) {
  launches_.timed_alone = DurationsOf({120'000});
  Busy(900'000, 100);
  const Kernel kernel = Only();
  EXPECT_EQ(kernel.cost.time_ns, 1'000'000);
  EXPECT_EQ(kernel.time_source, TimeSource::kEstimate);
  EXPECT_TRUE(kernel.shared_gpu);
  EXPECT_FALSE(kernel.unbalanced);
}

TEST_F(SharedKernelTime, GoesByTheSamplesIfTheLaunchAloneWasTooShortToTime) {
  launches_.timed_alone = DurationsOf({14'000});
  Busy(51'200, 100);
  EXPECT_EQ(Only().cost.time_ns, 51'200);
}

TEST_F(SharedKernelTime, KeepsReadingsOfLaunchesThatDidMoreThanTheOneAlone) {
  launches_.timed_alone = DurationsOf({104'000});
  Busy(7'500'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 8'000'000);
  EXPECT_FALSE(Only().shared_gpu);
}

TEST_F(SharedKernelTime, KeepsAStragglersReadingsIfItsLaunchAloneWasLight) {
  Busy(900'000, 100);
  for (const uint64_t light_ns : {12'000, 400'000}) {
    launches_.timed_alone = DurationsOf({light_ns});
    EXPECT_EQ(Only().cost.time_ns, 8'000'000);
    EXPECT_TRUE(Only().shared_gpu);
  }
}

TEST_F(SharedKernelTime, DoesNotGoByTheReadingsOfAMinorShape) {
  recording::Launches& warm_up = Launch("Left", 3, kOneBlock);
  warm_up.timed = DurationsOf({204'000});
  warm_up.timed_alone = DurationsOf({30'000});
  Busy(900'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 8'600'000);
}

TEST_F(SharedKernelTime, IsAStragglersIfItIsAsLongAlone) {
  launches_.timed_alone = DurationsOf({794'000});
  Busy(900'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 8'000'000);
  EXPECT_TRUE(Only().unbalanced);
  EXPECT_FALSE(Only().shared_gpu);
}

TEST_F(SharedKernelTime, IsOnlyMarkedIfNoLaunchRanAlone) {
  Busy(900'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 8'000'000);
  EXPECT_TRUE(Only().shared_gpu);
  EXPECT_FALSE(Only().unbalanced);
}

class QueuedKernelTime : public SharedKernelTime {
 protected:
  // Each launch of Left took 100 us once Right had ended, and its samples say the same.
  QueuedKernelTime() {
    launches_.timed_in_front = DurationsOf({104'000, 104'000});
    Busy(1'024'000, 100);
    ahead_.timed = DurationsOf({804'000, 804'000});
    ahead_.timed_in_front = DurationsOf({704'000, 704'000});
  }
  Kernel Left() const { return KernelNamed(Analyze(), "Left"); }
  recording::Launches& ahead_ = Launch("Right", 10);
};

TEST_F(QueuedKernelTime, LeavesOutTheWaitBehindAKernelThatFilledTheGpu) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  const Kernel kernel = Left();
  EXPECT_EQ(kernel.cost.time_ns, 1'024'000);
  EXPECT_EQ(kernel.time_source, TimeSource::kEstimate);
  EXPECT_TRUE(kernel.shared_gpu);
}

TEST_F(QueuedKernelTime, KeepsTheReadingsOfAStragglerThatEndsSoonAfterAnother) {
  Sample("Right", 0, 1'000'000 * 100 / 1024);
  EXPECT_EQ(Left().cost.time_ns, 8'000'000);
  EXPECT_EQ(KernelNamed(Analyze(), "Right").cost.time_ns, 8'000'000);
}

TEST_F(QueuedKernelTime, KeepsTheReadingsOfAStragglerThatWasAsLongAlone) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  launches_.timed_alone = DurationsOf({794'000});
  EXPECT_EQ(Left().cost.time_ns, 8'000'000);
  EXPECT_TRUE(Left().unbalanced);
}

TEST_F(QueuedKernelTime, KeepsReadingsIfTheSamplesDisagreeWithTheTimeInFront) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  launches_.timed_in_front = DurationsOf({304'000});
  EXPECT_EQ(Left().cost.time_ns, 8'000'000);
  EXPECT_TRUE(Left().shared_gpu);
}

TEST_F(KernelTime, TracedKernelIsNoStragglerWhereOthersRanInAnotherStream) {
  Trace("Left", 10, 800'000);
  Busy(900'000, 100);
  process().activities = {{.stream = 7}, {.kind = recording::Activity::Kind::kCopy, .stream = 8}};
  EXPECT_TRUE(Only().unbalanced);
  process().activities.push_back({.stream = 8});
  EXPECT_FALSE(Only().unbalanced);
  EXPECT_TRUE(Only().shared_gpu);
}

TEST_F(KernelTime, SamplesThatFellInTheTracesOwnCodeMakeNoStraggler) {
  Trace("Left", 10, 800'000);
  Busy(3'200'000, 100);
  uint64_t& foreign = recording.losses[std::string(recording::loss::kForeignSamples.code)];
  foreign = 1000;
  EXPECT_TRUE(Only().unbalanced);
  foreign = 4'800'000 * 100 / 1024;
  EXPECT_FALSE(Only().unbalanced);
  EXPECT_FALSE(Only().sm_utilization);
  Trace("Right", 1000, 800'000);  // Most of those samples are then this kernel's.
  EXPECT_TRUE(KernelNamed(Analyze(), "Left").unbalanced);
}

TEST_F(KernelTime, RoughReadingGivesWayToAGoodOne) {
  recording::Launches& launches = Launch("Left", 2);
  launches.timed = DurationsOf({204'000});
  launches.timed_roughly = DurationsOf({900'000});
  Busy(400'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 400'000);
}

TEST_F(KernelTime, FirstLaunchThatDoesFarMoreKeepsItsOwnReading) {
  recording::Launches& launches = Launch("Left", 2);
  launches.timed = DurationsOf({204'000});
  launches.timed_roughly = DurationsOf({50'004'000});
  Busy(50'200'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 50'200'000);
}

TEST_F(KernelTime, LongKernelLaunchedOnceTakesItsRoughReading) {
  Launch("Left", 1).timed_roughly = DurationsOf({20'004'000});
  Busy(20'000'000, 20);
  EXPECT_EQ(Only().cost.time_ns, 20'000'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEvents);
}

TEST_F(KernelTime, RoughReadingThatNoSampleBearsOutIsNotBelieved) {
  Launch("Left", 1, kOneBlock).timed_roughly = DurationsOf({740'000});
  EXPECT_LT(Only().cost.time_ns, 2'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

TEST_F(KernelTime, ReadingsStandWhenSamplingFailed) {
  Launch("Left", 1, kOneBlock).timed_roughly = DurationsOf({744'000});
  recording.problems.insert({"busy", "Another process samples this GPU."});
  EXPECT_EQ(Only().cost.time_ns, 740'000);
  EXPECT_NE(Only().why_no_lines.find("sampling failed"), std::string::npos);
  EXPECT_FALSE(Only().sm_utilization);
}

TEST_F(KernelTime, EstimateAllowsForTheSmsThatTheGridFills) {
  Launch("Left", 10, kOneBlock);
  Launch("Right", 10);
  Sample("Left", 0, 10'000);
  Sample("Right", 0, 100'000);
  const Results results = Analyze();
  EXPECT_EQ(results.kernels[0].name, "Left");
  EXPECT_EQ(results.kernels[0].cost.time_ns, 10'240'000);
  EXPECT_EQ(results.kernels[1].cost.time_ns, 1'024'000);
  EXPECT_EQ(results.kernels[0].time_source, TimeSource::kEstimate);
  EXPECT_NEAR(results.kernels[0].time_error.value(), 0.01, 1e-6);
}

TEST_F(KernelTime, EstimateAllowsForUnsampledLaunchesAndTheClock) {
  Launch("Left", 4).unsampled = 1;
  Sample("Left", 0, 300'000);
  gpu().clock_readings = 2;
  gpu().clock_total_khz = 1'000'000;
  EXPECT_EQ(Only().cost.time_ns, 4 * 2'048'000);
}

TEST_F(KernelTime, KernelTooShortForEventsIsEstimated) {
  Launch("Left", 1000).timed = DurationsOf({10'000, 10'000});
  Busy(2'048'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 2'048'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

TEST_F(KernelTime, TinyKernelWithNoSampleIsListedAndIsNoSureZero) {
  gpu().period = 16;
  Launch("Left", 1, kOneBlock).timed_roughly = DurationsOf({10'000});
  const Kernel kernel = Only();
  EXPECT_GT(kernel.cost.time_ns, 0);
  EXPECT_LE(kernel.cost.time_ns, 6'000);
  EXPECT_EQ(kernel.time_source, TimeSource::kEstimate);
  EXPECT_EQ(kernel.time_error, 1);
  EXPECT_NE(kernel.why_no_lines.find("too short"), std::string::npos);
  EXPECT_FALSE(kernel.lines.at(0).location);
}

TEST_F(KernelTime, IsUnknownForLaunchesThatWereNeitherSampledNorTimed) {
  gpu().period = 16;
  Launch("Left", 100).unsampled = 100;
  const Kernel kernel = Only();
  EXPECT_EQ(kernel.cost.time_ns, 0);
  EXPECT_FALSE(kernel.time_error);
  EXPECT_NE(kernel.why_no_lines.find("sampling failed"), std::string::npos);
}

TEST_F(KernelTime, GraphLaunchesTakeTheTimeOfLikeLaunchesAsAnEstimate) {
  recording::Launches& launches = Launch("Left", 100);
  launches.in_graphs = 98;
  launches.timed = DurationsOf({104'000});
  EXPECT_EQ(Only().cost.time_ns, 100 * 100'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

TEST_F(KernelTime, ShapeWithoutReadingsIsScaledFromTheNearest) {
  Launch("Left", 10).timed = DurationsOf({104'000});
  Launch("Left", 1, {{100'000, 1, 1}, {256, 1, 1}}).timed = DurationsOf({5'004'000});
  Launch("Left", 1, {{2000, 1, 1}, {256, 1, 1}});
  EXPECT_EQ(Only().cost.time_ns, 1'000'000 + 5'000'000 + 200'000);
}

TEST_F(KernelTime, SamplesOverruleReadingsThatCannotExplainThem) {
  Launch("Left", 2).timed = DurationsOf({104'000});
  Busy(10'240'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 10'240'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

TEST_F(KernelTime, KernelNeverSeenLaunchedIsEstimatedWithAWarning) {
  Busy(1'024'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 1'024'000);
  EXPECT_FALSE(Only().launches);
  EXPECT_NE(WarningText(Analyze(), "launches_unknown"), "");
}

TEST_F(KernelTime, FullGridOnFewSmsIsUnbalancedAndOneBlockIsNot) {
  Trace("Left", 1, 1'024'000);
  Busy(1'024'000, 10);
  Trace("Right", 1, 1'024'000, kOneBlock);
  Sample("Right", 0, 1000);
  const Results results = Analyze();
  EXPECT_NEAR(KernelNamed(results, "Left").sm_utilization.value(), 0.1, 1e-9);
  EXPECT_TRUE(KernelNamed(results, "Left").unbalanced);
  EXPECT_NEAR(KernelNamed(results, "Right").sm_utilization.value(), 0.01, 1e-9);
  EXPECT_FALSE(KernelNamed(results, "Right").unbalanced);
}

TEST_F(KernelTime, IsKeptForEachRankAndACountingRunAddsNone) {
  process().info.rank = 1;
  Trace("Left", 1, 300);
  AddProcess(0);
  Trace("Left", 1, 100);
  AddProcess(0, recording::Collect::kCounts);
  Trace("Left", 1, 9000);
  Count("Left", "Left", 0, 7);
  const Results results = Analyze();
  EXPECT_EQ(results.kernels.at(0).time_ns_by_process, (std::vector<uint64_t>{100, 300}));
  EXPECT_EQ(results.processes.at(1).kernel_ns, 300);
  EXPECT_EQ(results.devices.size(), 1);
  EXPECT_EQ(results.kernels[0].cost.counts.value().instructions, 7);
}

}  // namespace
}  // namespace warpline::attribution
