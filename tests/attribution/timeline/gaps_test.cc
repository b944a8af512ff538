#include <gtest/gtest.h>

#include "recording/loss.h"
#include "tests/attribution/timeline/script.h"

namespace warpline::attribution {
namespace {

using Strings = std::vector<std::string>;

class Gaps : public testing::Test, public Script {
 protected:
  const GpuTimeline& Gpu(size_t index = 0) {
    Analyze();
    return timeline.processes.at(0).gpus.at(index);
  }

  // Each as "start+length cause before>after detail/range", longest first.
  Strings Described(size_t index = 0) {
    const GpuTimeline& found = Gpu(index);
    const Strings& names = timeline.processes[0].names;
    const auto work = [&](std::optional<uint32_t> i) {
      return i ? names[found.work[*i].name] : "";
    };
    const Strings causes{"host", "copy", "dependency", "launch", "profiler"};
    Strings described;
    for (const Gap& gap : found.gaps) {
      described.push_back(std::to_string(gap.start_ns / 1000) + "+" +
                          std::to_string(gap.duration_ns / 1000) + " " +
                          causes[static_cast<size_t>(gap.cause)] + " " + work(gap.before) + ">" +
                          work(gap.after) + " " + names[gap.detail] + "/" + names[gap.range]);
    }
    return described;
  }
};

TEST_F(Gaps, SleepIsTheHostsWithItsInnermostRange) {
  Add(Kind::kRange, "step", 0, 6000);
  Launch("a", 0, 5, 100);
  Synchronize(4, 103);
  Add(Kind::kRange, "read input", 104, 5090);
  Launch("b", 5095, 5100, 5200);
  EXPECT_EQ(Described(), Strings{"100+5000 host a>b /read input"});
}

TEST_F(Gaps, NameTheCallThatTheHostWasIn) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaFree", 95, 120);
  Add(Kind::kCall, "cudaMalloc", 130, 900);
  Launch("b", 995, 1000, 1100);
  thread = 2;
  Add(Kind::kCall, "cudaHostAlloc", 0, 2000);
  EXPECT_EQ(Described(), Strings{"100+900 host a>b cudaMalloc/"});
}

TEST_F(Gaps, BlockingCopyIsOneGapWithItsStaging) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaMemcpy", 10, 3000);
  Add(Kind::kCopy, "device to host", 110, 2500);
  Launch("b", 3002, 3010, 3100);
  EXPECT_EQ(Described(), Strings{"100+2910 copy a>b copy device to host/"});
}

TEST_F(Gaps, SlowLaunchAfterALongCopyBelongsToItsGap) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaMemcpy", 10, 1502);
  Add(Kind::kCopy, "host to device", 110, 1500);
  Launch("b", 1504, 1580, 1700);
  EXPECT_EQ(Described(), Strings{"100+1480 copy a>b copy host to device/"});
}

TEST_F(Gaps, SleepAfterACopyIsAGapOfItsOwn) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaMemcpyAsync", 10, 14);
  Add(Kind::kCopy, "host to device", 102, 400);
  Launch("b", 500, 505, 600);
  EXPECT_EQ(Described(), (Strings{"100+300 copy a> copy host to device/",
                                  "400+105 host copy host to device>b /"}));
}

TEST_F(Gaps, CopyAmidIdleTimeNamesNoWorkThatIsFarAway) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaMemcpyAsync", 900, 904);
  Add(Kind::kCopy, "host to device", 905, 1500);
  Launch("b", 2000, 2005, 2100);
  EXPECT_EQ(std::ranges::count(Described(), "905+595 copy > copy host to device/"), 1);
}

TEST_F(Gaps, TimeBeforeAManualStartAndInAPauseIsNotIdle) {
  process().info.start_ns += 1'000'000;
  Add(Kind::kProfiler, "starting warpline", 0, 50);
  Launch("a", 1010, 1015, 1100);
  Add(Kind::kPause, "", 1110, 5000);
  Launch("b", 5010, 5015, 5100);
  EXPECT_EQ(Described(), Strings{});
  const GpuTimeline& usage = timeline.processes.at(0).gpus.at(0);
  EXPECT_EQ(timeline.processes[0].wall_ns, 4'100'000);
  EXPECT_EQ(usage.before_first_ns, 15'000);
  EXPECT_EQ(usage.paused_ns, 3'890'000);
  EXPECT_EQ(usage.idle_ns, 40'000);
}

TEST_F(Gaps, TinyCopyDoesNotTakeTheBlameForTheHost) {
  Launch("a", 0, 5, 100);
  Add(Kind::kCall, "cudaMemcpyAsync", 135, 138);
  Add(Kind::kCopy, "host to device", 140, 142);
  Launch("b", 175, 180, 600);
  EXPECT_EQ(Described(), Strings{"100+80 host a>b /"});
}

TEST_F(Gaps, WaitForAnotherStreamIsFoundThoughTheGpuIsBusy) {
  Launch("long", 0, 5, 5000);
  Order(Kind::kEventRecord, "cudaEventRecord", 4, 5, 9);
  stream = 8;
  Launch("a", 6, 10, 100);
  Order(Kind::kStreamWaitEvent, "cudaStreamWaitEvent", 10, 11, 9);
  Launch("b", 12, 5002, 5100);
  EXPECT_EQ(Described().at(0), "100+4902 dependency a>b long/");
  EXPECT_EQ(Gpu().gaps[0].stream, 8);
  EXPECT_EQ(Gpu().idle_ns, 7000);
}

TEST_F(Gaps, WaitForAnotherGpuIsADependency) {
  Launch("long", 0, 5, 5000);
  Order(Kind::kEventRecord, "cudaEventRecord", 4, 5, 9);
  gpu = 1;
  Launch("a", 6, 10, 100);
  Order(Kind::kStreamWaitEvent, "cudaStreamWaitEvent", 10, 11, 9);
  Launch("b", 12, 5002, 5100);
  EXPECT_EQ(Described(1), Strings{"100+4902 dependency a>b long/"});
}

TEST_F(Gaps, TheProfilersOwnAreOwnedUpTo) {
  Launch("a", 0, 5, 100);
  Add(Kind::kProfiler, "set-up", 110, 900);
  Add(Kind::kCall, "cudaLaunchKernel", 105, 910);
  Add(Kind::kKernel, "b", 915, 1000);
  EXPECT_EQ(Described(), Strings{"100+815 profiler a>b set-up/"});
}

TEST_F(Gaps, BetweenQueuedKernelsAreLaunchLatencyAndAreGrouped) {
  for (uint64_t i = 0; i < 11; ++i) Launch("a", 4 * i, 100 + 12 * i, 110 + 12 * i);
  Launch("a", 9000, 9005, 9100);
  EXPECT_EQ(Described().at(1), "110+2 launch a>a /");
  EXPECT_EQ(Gpu().usual_gap_ns, 2000);
  ASSERT_EQ(Gpu().groups.size(), 2);
  EXPECT_EQ(Gpu().groups[1].count, 10);
  EXPECT_EQ(Gpu().graph_saving_ns, 10 * 2000) << "The long stay on the host is not the launches'.";
  EXPECT_EQ(Gpu().fusion_saving_ns, 10 * 2000 + 11 * 10'000);
}

TEST_F(Gaps, NothingIsSavedAcrossASynchronisation) {
  for (uint64_t t = 0; t < 100; t += 20) {
    Launch("a", t, t + 5, t + 15);
    Synchronize(t + 4, t + 18);
  }
  EXPECT_EQ(Gpu().graph_saving_ns + Gpu().fusion_saving_ns, 0);
  EXPECT_FALSE(Gpu().usual_gap_ns);
}

TEST_F(Gaps, WallTimeSplitsIntoKernelsCopiesAndIdle) {
  process().info.end_ns += 1'000'000;
  Launch("a", 0, 100, 400);
  stream = 8;
  Launch("b", 10, 300, 500);
  stream = 9;
  Add(Kind::kCall, "cudaMemcpyAsync", 20, 25);
  Add(Kind::kCopy, "host to device", 450, 700);
  const GpuTimeline& found = Gpu();
  EXPECT_EQ(std::tuple(found.kernel_ns, found.copy_ns, found.idle_ns),
            std::tuple(400'000, 200'000, 400'000));
  EXPECT_EQ(std::pair(found.before_first_ns, found.after_last_ns), std::pair(100'000UL, 300'000UL));
  EXPECT_EQ(std::pair(found.kernel_overlap_ns, found.copy_overlap_ns),
            std::pair(100'000UL, 50'000UL));
  EXPECT_EQ(found.streams, 3);
}

TEST_F(Gaps, TimePastAFullTimelineIsNotCalledIdle) {
  process().info.end_ns += 1'000'000'000;
  Launch("a", 0, 100, 400);
  recording.losses[std::string(recording::loss::kActivitiesPastLimit.code)] = 5;
  EXPECT_EQ(Gpu().after_last_ns, 0);
  EXPECT_EQ(timeline.warnings.at(0).code, recording::loss::kActivitiesPastLimit.code);
}

TEST_F(Gaps, RecordingWithoutATimelineSaysHowToMakeOne) {
  process().info.collect = recording::Collect::kLines;
  const std::string message(AnalyzeTimeline(recording, {}).status().message());
  EXPECT_NE(message.find("--collect timeline"), std::string::npos);
}

}  // namespace
}  // namespace warpline::attribution
