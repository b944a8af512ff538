#include "recording/merge.h"

#include <gtest/gtest.h>

#include <utility>

#include "tests/recording/random_recording.h"

namespace warpline::recording {
namespace {

Recording Merged(Recording first, Recording later) {
  Merge(first, std::move(later));
  return first;
}

TEST(Merge, IsAssociative) {
  for (uint64_t seed = 0; seed < 600; seed += 3) {
    const Recording a = RandomRecording(seed);
    const Recording b = RandomRecording(seed + 1);
    const Recording c = RandomRecording(seed + 2);
    ASSERT_TRUE(Merged(Merged(a, b), c) == Merged(a, Merged(b, c))) << "seed " << seed;
  }
}

TEST(Merge, AnEmptyRecordingChangesNothing) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Recording a = RandomRecording(seed);
    ASSERT_TRUE(Merged(a, {}) == a && Merged({}, a) == a) << "seed " << seed;
  }
}

TEST(Merge, AddsTotalsAndKeepsTheLastInfo) {
  const FunctionKey kernel{1, "k"};
  const auto make = [&](uint32_t n, const char* device) {
    Recording r;
    r.samples[{kernel}]["wait"][16] = {10 * uint64_t{n}, n};
    r.cubins[1] = device;
    Process& process = r.processes[9];
    process.info.end_ns = n;
    process.activities.push_back({.start_ns = n});
    process.gpus[0] = {.device = {.name = device}, .period = 20 - n};
    process.gpus[0].launches[kernel][Shape{}] = {.count = n, .traced = {n, n, 0.5}};
    return r;
  };

  Recording sum = Merged(make(1, "first"), make(2, ""));

  EXPECT_EQ(sum.samples[{kernel}]["wait"][16], (SampleCount{30, 3}));
  EXPECT_EQ(sum.cubins[1], "first");
  Process& process = sum.processes[9];
  EXPECT_EQ(process.info.end_ns, 2U);
  EXPECT_EQ(process.activities.size(), 2U);
  EXPECT_EQ(process.gpus[0].device.name, "first");
  EXPECT_EQ(process.gpus[0].period, 19U);
  EXPECT_EQ(process.gpus[0].launches[kernel][Shape{}], (Launches{.count = 3, .traced = {3, 3, 1}}));
}

TEST(Merge, AddsCountersAndLeavesUnknownWhatEitherPartLacks) {
  const FunctionKey kernel{1, "k"};
  const Recording sum =
      Merged({.counters = {{kernel, {.ns = 5, .dram_read_bytes = 7, .l1_sectors = 1}}}},
             {.counters = {{kernel, {.ns = 6, .dram_read_bytes = 8, .l2_sectors = 2}}}});
  EXPECT_EQ(sum.counters.at(kernel), (KernelCounters{.ns = 11, .dram_read_bytes = 15}));
}

TEST(Merge, KeepsWholeTheCountsOfMoreLaunchesForEachSourceAndShape) {
  const FunctionKey kernel{1, "k"};
  const Shape wide{.grid = {9, 1, 1}};
  Recording sum;
  const auto add = [&](CountSource source, Shape shape, uint64_t launches, const char* metric) {
    MergeCounts(sum, kernel,
                {.shape = shape, .source = source, .launches = launches, .metrics = {metric}});
  };
  add(CountSource::kEmulated, wide, 1, "first");
  add(CountSource::kEmulated, wide, 4, "more");
  add(CountSource::kEmulated, wide, 4, "level and later");
  add(CountSource::kEmulated, wide, 2, "fewer");
  add(CountSource::kEmulated, {}, 1, "other shape");
  add(CountSource::kHardware, wide, 1, "other source");

  EXPECT_EQ(sum.counts.size(), 3);
  EXPECT_EQ(sum.counts.at({kernel, CountSource::kEmulated, wide}).metrics,
            std::set<std::string>{"level and later"});
}

}  // namespace
}  // namespace warpline::recording
