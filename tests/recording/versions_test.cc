// Files of each released version of the format. They are never rewritten. The totals here are those
// that SQL queries give.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "recording/file.h"

namespace warpline::recording {
namespace {

Recording Released(const std::string& name) {
  absl::StatusOr<Recording> loaded = Load(WARPLINE_SOURCE_DIR "/tests/recording/versions/" + name);
  EXPECT_EQ(loaded.status(), absl::OkStatus());
  return loaded.value_or(Recording{});
}

uint64_t TotalSamples(const Recording& recording) {
  uint64_t total = 0;
  for (const auto& [function, by_reason] : recording.samples) {
    for (const auto& [reason, by_pc] : by_reason) {
      for (const auto& [pc, count] : by_pc) total += count.samples;
    }
  }
  return total;
}

uint64_t TotalCounts(const Recording& recording, CountSource source = CountSource::kHardware) {
  uint64_t total = 0;
  for (const auto& [key, launch] : recording.counts) {
    EXPECT_EQ(key.source, source);
    EXPECT_EQ(key.shape, launch.shape);
    EXPECT_TRUE(source != CountSource::kHardware || launch.launches == 1);
    for (const auto& [function, by_metric] : launch.functions) {
      for (const auto& [metric, by_pc] : by_metric) {
        for (const auto& [pc, value] : by_pc) total += value;
      }
    }
  }
  return total;
}

uint64_t TotalLaunches(const Process& process) {
  uint64_t total = 0;
  for (const auto& [kernel, by_shape] : process.gpus.at(0).launches) {
    for (const auto& [shape, launches] : by_shape) total += launches.count;
  }
  return total;
}

struct TimelineTotals {
  uint64_t samples = 0;
  size_t activities = 0;
  size_t names = 0;
};

void ExpectTimeline(const std::string& name, const TimelineTotals& expected) {
  const Recording recording = Released(name);
  EXPECT_EQ(TotalSamples(recording), expected.samples);
  ASSERT_EQ(recording.processes.size(), 1);
  const Process& process = recording.processes.begin()->second;
  EXPECT_EQ(TotalLaunches(process), 227);
  EXPECT_EQ(process.activities.size(), expected.activities);
  EXPECT_EQ(process.names.size(), expected.names);
}

TEST(Version1, HasItsSamplesCountsCodeAndSource) {
  const Recording recording = Released("1-lines.wlp");
  EXPECT_EQ(TotalSamples(recording), 83'846);
  EXPECT_EQ(TotalCounts(recording), 2'144'913'770);
  ASSERT_EQ(recording.processes.size(), 1);
  const Process& process = recording.processes.begin()->second;
  EXPECT_EQ(TotalLaunches(process), 227);
  EXPECT_EQ(process.gpus.at(0).device.name, "NVIDIA H200");
  ASSERT_EQ(recording.cubins.size(), 1);
  EXPECT_THAT(recording.cubins.begin()->second, testing::StartsWith("\177ELF"));
  ASSERT_EQ(recording.sources.size(), 1);
  EXPECT_THAT(recording.sources.begin()->second.text, testing::HasSubstr("atomicAdd(total, sum)"));
}

TEST(Version1, TheOtherShippedExamplesHaveTheirSamplesAndCounts) {
  const auto totals = [](const std::string& name) {
    const Recording recording = Released(name);
    return std::pair(TotalSamples(recording), TotalCounts(recording));
  };
  EXPECT_THAT(totals("1-transpose.wlp"), testing::Pair(112'921, 1'228'406'784));
  EXPECT_THAT(totals("1-bank_conflicts.wlp"), testing::Pair(74'642, 3'331'325'952));
  EXPECT_THAT(totals("1-divergence.wlp"), testing::Pair(88'657, 7'237'124'096));
}

TEST(Version1, HasItsTimeline) {
  ExpectTimeline("1-timeline.wlp", {.samples = 84'288, .activities = 758, .names = 20});
}

TEST(Version2, HasItsSamplesCountsAndRehearsals) {
  const Recording recording = Released("2-lines.wlp");
  EXPECT_EQ(TotalSamples(recording), 91'406);
  EXPECT_EQ(TotalCounts(recording), 2'144'913'770);
  ASSERT_EQ(recording.processes.size(), 1);
  const Process& process = recording.processes.begin()->second;
  EXPECT_EQ(TotalLaunches(process), 227);
  uint64_t alone_ns = 0;
  for (const auto& [kernel, by_shape] : process.gpus.at(0).launches) {
    for (const auto& [shape, launches] : by_shape) alone_ns += launches.timed_alone.total_ns;
  }
  EXPECT_EQ(alone_ns, 708'096);
  EXPECT_EQ(recording.cubins.size(), 1);
  EXPECT_EQ(recording.sources.size(), 1);
}

TEST(Version2, ItsSamplesGetThePeriodThatTheirCyclesImply) {
  const Recording recording = Released("2-lines.wlp");
  ASSERT_FALSE(recording.samples.empty());
  for (const auto& [key, samples] : recording.samples) EXPECT_EQ(key.period, 16);
}

TEST(Version2, HasItsTimeline) {
  ExpectTimeline("2-timeline.wlp", {.samples = 91'533, .activities = 759, .names = 22});
}

TEST(Version3, HasItsSamplesEmulatedCountsAndPatterns) {
  const Recording recording = Released("3-lines.wlp");
  EXPECT_EQ(TotalSamples(recording), 85'720);
  EXPECT_EQ(TotalCounts(recording, CountSource::kEmulated), 2'144'896'121);
  EXPECT_EQ(recording.counts.size(), 5);
  size_t patterns = 0;
  for (const auto& [key, launch] : recording.counts) {
    for (const auto& [function, by_pc] : launch.patterns) patterns += by_pc.size();
  }
  EXPECT_EQ(patterns, 2);
  ASSERT_EQ(recording.processes.size(), 1);
  EXPECT_EQ(TotalLaunches(recording.processes.begin()->second), 227);
  EXPECT_EQ(recording.cubins.size(), 1);
  EXPECT_EQ(recording.sources.size(), 1);
}

TEST(Version3, HasItsCallers) {
  const Recording recording = Released("3-callers.wlp");
  EXPECT_EQ(TotalSamples(recording), 76'201);
  EXPECT_EQ(recording.host_frames.size(), 19);
  EXPECT_EQ(recording.host_stacks.size(), 22);
  ASSERT_EQ(recording.processes.size(), 1);
  EXPECT_EQ(recording.processes.begin()->second.gpus.at(0).sites.size(), 2);
}

TEST(Version3, HasItsTimeline) {
  ExpectTimeline("3-timeline.wlp", {.samples = 84'292, .activities = 756, .names = 21});
}

}  // namespace
}  // namespace warpline::recording
