#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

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
  launches.timed = DurationsOf({103'500, 203'500});
  EXPECT_EQ(Only().cost.time_ns, 18 * 150'000);
  launches.stand_in_weight = 15;
  launches.stand_in_ns = 15 * 203'500;
  EXPECT_EQ(Only().cost.time_ns, 100'000 + 17 * 200'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEvents);
}

TEST_F(KernelTime, ErrorFollowsTheSpreadOfReadings) {
  Launch("Left", 100).timed = DurationsOf({93'500, 113'500});
  EXPECT_NEAR(Only().time_error.value(), 0.1, 1e-3);
  Launch("Left", 100).timed = DurationsOf({43'500, 43'500});
  EXPECT_NEAR(Only().time_error.value(), 0.01, 1e-6) << "The bias of events is not exactly known.";
}

class SharedKernelTime : public KernelTime {
 protected:
  // Ten launches that events read as 800 us each, in a program of several streams.
  SharedKernelTime() {
    gpu().several_streams = true;
    launches_.timed = DurationsOf({803'500, 803'500});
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
  launches_.timed_alone = DurationsOf({103'500});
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
  warm_up.timed = DurationsOf({203'500});
  warm_up.timed_alone = DurationsOf({30'000});
  Busy(900'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 8'600'000);
}

TEST_F(SharedKernelTime, IsAStragglersIfItIsAsLongAlone) {
  launches_.timed_alone = DurationsOf({793'500});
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
    launches_.timed_in_front = DurationsOf({103'500, 103'500});
    Busy(1'024'000, 100);
    ahead_.timed = DurationsOf({803'500, 803'500});
    ahead_.timed_in_front = DurationsOf({703'500, 703'500});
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

TEST_F(QueuedKernelTime, IsNotLengthenedByOneReadingBehindAnUntimedLaunch) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  std::vector<uint64_t> readings(9, 103'500);
  readings.push_back(303'500);
  launches_.timed_in_front = DurationsOf(readings);
  EXPECT_EQ(Left().cost.time_ns, 1'024'000);
}

TEST_F(QueuedKernelTime, KeepsTheReadingsOfAStragglerThatEndsSoonAfterAnother) {
  Sample("Right", 0, 1'000'000 * 100 / 1024);
  EXPECT_EQ(Left().cost.time_ns, 8'000'000);
  EXPECT_EQ(KernelNamed(Analyze(), "Right").cost.time_ns, 8'000'000);
}

TEST_F(QueuedKernelTime, KeepsTheReadingsOfAStragglerThatWasAsLongAlone) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  launches_.timed_alone = DurationsOf({793'500});
  EXPECT_EQ(Left().cost.time_ns, 8'000'000);
  EXPECT_TRUE(Left().unbalanced);
}

TEST_F(QueuedKernelTime, KeepsReadingsIfTheSamplesDisagreeWithTheTimeInFront) {
  Sample("Right", 0, 7'000'000 * 100 / 1024);
  launches_.timed_in_front = DurationsOf({303'500});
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
  launches.timed = DurationsOf({203'500});
  launches.timed_roughly = DurationsOf({900'000});
  Busy(400'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 400'000);
}

TEST_F(KernelTime, FirstLaunchThatDoesFarMoreKeepsItsOwnReading) {
  recording::Launches& launches = Launch("Left", 2);
  launches.timed = DurationsOf({203'500});
  launches.timed_roughly = DurationsOf({50'003'500});
  Busy(50'200'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 50'200'000);
}

TEST_F(KernelTime, LongKernelLaunchedOnceTakesItsRoughReading) {
  Launch("Left", 1).timed_roughly = DurationsOf({20'003'500});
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
  Launch("Left", 1, kOneBlock).timed_roughly = DurationsOf({743'500});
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
  EXPECT_NEAR(results.kernels[0].cost.time_ns, 10'240'000, 10 * 2'500);
  EXPECT_NEAR(results.kernels[1].cost.time_ns, 1'024'000, 10 * 2'500);
  EXPECT_EQ(results.kernels[0].time_source, TimeSource::kEstimate);
  EXPECT_NEAR(results.kernels[0].time_error.value(), std::hypot(0.01, 0.04), 1e-3);
}

TEST_F(KernelTime, EstimateAllowsForUnsampledLaunchesAndTheClock) {
  Launch("Left", 4).unsampled = 1;
  Sample("Left", 0, 300'000);
  gpu().clock_readings = 2;
  gpu().clock_total_khz = 1'000'000;
  EXPECT_NEAR(Only().cost.time_ns, 4 * 2'048'000, 4 * 2'500);
}

TEST_F(KernelTime, OfAShortKernelIsWhatTheTraceGaveOnAnH200) {
  struct Case {
    uint32_t blocks;
    uint64_t samples;
    double traced_ns;
  };
  gpu().device.sm_count = 132;
  gpu().device.clock_khz = 1'980'000;
  gpu().period = 16;
  for (const Case& each :
       {Case{1024, 20'308, 1668}, Case{4096, 86'771, 4001}, Case{32, 28'528, 4327},
        Case{16, 24'278, 7588}, Case{16384, 383'410, 13'423}}) {
    recording.samples.clear();
    gpu().busy.clear();
    gpu().launches.clear();
    Launch("Left", 8000, {{each.blocks, 1, 1}, {128, 1, 1}}).in_graphs = 8000;
    Sample("Left", 0, each.samples);
    const Kernel kernel = Only();
    const double error =
        std::abs(static_cast<double>(kernel.cost.time_ns) / 8000 / each.traced_ns - 1);
    EXPECT_EQ(kernel.time_source, TimeSource::kEstimate);
    EXPECT_LT(error, std::min(0.1, 2 * kernel.time_error.value())) << each.blocks;
  }
}

TEST_F(KernelTime, IsSharedAmongShortShapesByTheirReadings) {
  Launch("Left", 1000, {{8, 1, 1}, {256, 1, 1}}).timed = DurationsOf({6'000});
  Launch("Left", 400, {{88, 1, 1}, {256, 1, 1}}).timed = DurationsOf({23'500});
  Sample("Left", 0, (1000 * 8 * 2'000 + 400 * 88 * 18'000) / 1024);
  const Kernel kernel = Only();
  ASSERT_EQ(kernel.shapes.size(), 2);
  EXPECT_EQ(kernel.shape.value().grid[0], 88);
  EXPECT_EQ(kernel.shapes[0].launches, 400);
  EXPECT_NEAR(kernel.shapes[0].time_ns, 400 * 20'000, 400 * 1'000);
  EXPECT_NEAR(kernel.shapes[0].time_ns + kernel.shapes[1].time_ns, kernel.cost.time_ns, 1);
}

TEST_F(KernelTime, InAGreenContextIsJudgedAgainstItsOwnSms) {
  recording::Launches& launches = Launch("Left", 10);
  launches.sms = 16;
  Busy(10'240'000, 16);
  EXPECT_NEAR(Only().cost.time_ns, 10'240'000, 10 * 2'500);
  launches.traced = DurationsOf(std::vector<uint64_t>(10, 1'024'000));
  EXPECT_EQ(Only().available_sms, 16);
  EXPECT_NEAR(Only().sm_utilization.value(), 1, 1e-9);
  EXPECT_FALSE(Only().unbalanced);
}

TEST_F(KernelTime, KernelThatRanLongWithoutSamplesIsNotCalledTooShort) {
  Trace("Left", 100, 500'000);
  Sample("Right", 0, 10);
  recording.losses[std::string(recording::loss::kForeignSamples.code)] = 990;
  const Results results = Analyze();
  EXPECT_EQ(results.unattributed_samples, 990);
  EXPECT_DOUBLE_EQ(results.unattributed_share, 0.99);
  EXPECT_NE(results.kernels.at(0).why_no_lines.find("belong to no kernel"), std::string::npos);
}

TEST_F(KernelTime, OfAGraphNodeWithoutSamplesIsUnknownIfManyAreUnnamed) {
  Launch("Left", 100).in_graphs = 100;
  Sample("Right", 0, 1000);
  EXPECT_GT(KernelNamed(Analyze(), "Left").cost.time_ns, 0);
  recording.losses[std::string(recording::loss::kForeignSamples.code)] = 4000;
  const Kernel kernel = KernelNamed(Analyze(), "Left");
  EXPECT_EQ(kernel.cost.time_ns, 0);
  EXPECT_EQ(kernel.verdict.kind, "unknown");
  EXPECT_NE(kernel.why_no_lines.find("belong to no kernel"), std::string::npos);
}

TEST_F(KernelTime, ShorterPeriodIsNamedOnlyIfAllSamplesWouldFitTheBuffer) {
  gpu().period = 16;
  Trace("Left", 1, 3'000);
  Sample("Right", 0, 1000);
  const auto advice = [&] { return KernelNamed(Analyze(), "Left").why_no_lines; };
  EXPECT_NE(advice().find("--period 8."), std::string::npos);
  Sample("Right", 0, 400'000);
  EXPECT_NE(advice().find("--period 14."), std::string::npos);
  Sample("Right", 0, 4'000'000);
  EXPECT_EQ(advice().find("--period"), std::string::npos);
}

TEST_F(KernelTime, TinyKernelWithNoSampleIsListedAndIsNoSureZero) {
  gpu().period = 16;
  Launch("Left", 1, kOneBlock).timed_roughly = DurationsOf({10'000});
  const Kernel kernel = Only();
  EXPECT_GT(kernel.cost.time_ns, 0);
  EXPECT_LE(kernel.cost.time_ns, 7'000);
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
  launches.timed = DurationsOf({103'500});
  EXPECT_EQ(Only().cost.time_ns, 100 * 100'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

// The figures of these two are those of a graphed decode step on an H200.
TEST_F(KernelTime, OfAGraphNodeIsNotThatOfItsWarmUpOnAnIdleGpu) {
  gpu().device.sm_count = 132;
  gpu().device.clock_khz = 1'980'000;
  gpu().period = 16;
  recording::Launches& launches = Launch("Left", 608, {{8, 1, 1}, {512, 1, 1}});
  launches.in_graphs = 605;
  launches.timed = DurationsOf({57'536, 58'368});
  Sample("Left", 0, 6154);
  EXPECT_NEAR(Only().cost.time_ns, 608 * 43'282, 608 * 2'000);
}

TEST_F(KernelTime, OfShortGraphNodesDoesNotGrowWithThreadsThatAnSmRunsAtOnce) {
  gpu().device.sm_count = 132;
  gpu().device.clock_khz = 1'980'000;
  gpu().period = 16;
  Launch("Left", 5472, {{32, 1, 1}, {128, 1, 1}}).in_graphs = 5472;
  Launch("Left", 608, {{500, 1, 1}, {128, 1, 1}}).in_graphs = 608;
  Sample("Left", 0, 13'650);
  EXPECT_NEAR(Only().cost.time_ns, 5472 * 2784 + 608 * 2816, 6080 * 280);
}

TEST_F(KernelTime, StragglerInAGraphKeepsMostOfItsWarmUpsTime) {
  recording::Launches& launches = Launch("Left", 100);
  launches.in_graphs = 98;
  launches.timed = DurationsOf({303'500});
  Busy(100 * 300'000, 1);
  EXPECT_NEAR(Only().cost.time_ns, 100 * 300'000, 100 * 17'000);
}

TEST_F(KernelTime, ShapeWithoutReadingsIsScaledFromTheNearest) {
  Launch("Left", 10).timed = DurationsOf({103'500});
  Launch("Left", 1, {{100'000, 1, 1}, {256, 1, 1}}).timed = DurationsOf({5'003'500});
  Launch("Left", 1, {{2000, 1, 1}, {256, 1, 1}});
  EXPECT_EQ(Only().cost.time_ns, 1'000'000 + 5'000'000 + 200'000);
}

TEST_F(KernelTime, SamplesOverruleReadingsThatCannotExplainThem) {
  Launch("Left", 2).timed = DurationsOf({103'500});
  Busy(10'240'000, 100);
  EXPECT_EQ(Only().cost.time_ns, 10'240'000);
  EXPECT_EQ(Only().time_source, TimeSource::kEstimate);
}

TEST_F(KernelTime, SamplesShowThatTheOneUntimedLaunchWasLonger) {
  Launch("Left", 10).timed = DurationsOf(std::vector<uint64_t>(9, 5'003'500));
  Busy(55'000'000, 100);
  EXPECT_NEAR(Only().cost.time_ns, 55'000'000, 100);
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
