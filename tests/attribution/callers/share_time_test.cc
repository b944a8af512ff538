#include <gtest/gtest.h>

#include "recording/host_stacks.h"
#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

class ShareTime : public testing::Test, public Scene {
 protected:
  // Traced launches of 1 µs each, from one line.
  void LaunchFrom(uint32_t line, const recording::FunctionKey& key, uint64_t count) {
    gpu().launches[key][kFullGrid] = {.count = count,
                                      .traced = DurationsOf(std::vector<uint64_t>(count, 1'000))};
    SiteAt(line, key) = {.count = count, .seen = count};
  }

  // `count` launches from each of several lines, and what events read for some of them.
  recording::Launches& ReadFrom(const std::vector<std::vector<uint64_t>>& lines, uint64_t count) {
    std::vector<uint64_t> all;
    for (uint32_t line = 1; const std::vector<uint64_t>& readings : lines) {
      SiteAt(line++, Key("Left")) = {count, count, readings.size(), DurationsOf(readings).total_ns};
      all.insert(all.end(), readings.begin(), readings.end());
    }
    recording::Launches& launches = Launch("Left", count * lines.size());
    launches.timed = DurationsOf(all);
    return launches;
  }

  recording::SiteLaunches& SiteAt(uint32_t line, const recording::FunctionKey& key) {
    const recording::StackId stack = recording::PushFrame(
        recording, recording::kEmptyStack,
        {recording::HostFrame::Kind::kPython, "step", "/home/user/model.py", line});
    return gpu().sites[{key, kFullGrid, {stack}}];
  }
};

TEST_F(ShareTime, LaunchesFromBeforeTheCubinWasReadKeepTheirCallers) {
  LaunchFrom(7, {recording::kUnknownCubin, "Left"}, 10);
  LaunchFrom(9, Key("Left"), 30);
  const Kernel kernel = Analyze().kernels.at(0);
  ASSERT_EQ(kernel.callers.size(), 2);
  EXPECT_EQ(kernel.callers[0].time_ns, 30'000);
  EXPECT_EQ(kernel.callers[1].time_ns, 10'000);
}

// As two of BERT's matrix products, which take 10.6 and 5.5 µs with the same kernel and grid.
TEST_F(ShareTime, ReadingsTellTheCallersOfAShortKernelApart) {
  const std::vector<uint64_t> shorter = {8'100, 8'900, 8'400, 9'600, 8'200, 8'500};
  ReadFrom({{13'200, 13'900, 14'400, 13'100, 13'500, 13'300}, shorter, shorter, shorter}, 100);
  Sample("Left", 0, 400 * 5'600 * 100 / 1024);
  const Kernel kernel = Analyze().kernels.at(0);
  ASSERT_EQ(kernel.callers.size(), 4);
  EXPECT_NEAR(kernel.callers[0].time_ns, 100 * 10'600, 100 * 1'060);
  EXPECT_NEAR(kernel.callers[1].time_ns, 100 * 5'500, 100 * 550);
}

TEST_F(ShareTime, OneDelayedReadingDoesNotTellCallersApart) {
  ReadFrom({{4'600, 4'400, 4'900, 4'500}, {4'700, 4'500, 45'000, 4'600}}, 100);
  Sample("Left", 0, 200 * 1'000 * 100 / 1024);
  const Kernel kernel = Analyze().kernels.at(0);
  ASSERT_EQ(kernel.callers.size(), 2);
  EXPECT_NEAR(kernel.callers[0].time_ns, kernel.callers[1].time_ns, 1);
}

TEST_F(ShareTime, NorDoesItIfItIsTheCallersOnlyOne) {
  ReadFrom({{4'600}, {45'000}}, 100);
  Sample("Left", 0, 200 * 1'000 * 100 / 1024);
  const Kernel kernel = Analyze().kernels.at(0);
  ASSERT_EQ(kernel.callers.size(), 2);
  EXPECT_NEAR(kernel.callers[0].time_ns, kernel.callers[1].time_ns, 1);
}

TEST_F(ShareTime, TheCallerThatChanceHasTimedDoesNotStandForTheOthers) {
  recording::Launches& launches = ReadFrom({{203'500, 203'500}, {43'500, 43'500, 43'500}}, 100);
  launches.stand_in_weight = 30;
  launches.stand_in_ns = 30 * 43'500;
  const Kernel kernel = Analyze().kernels.at(0);
  EXPECT_NEAR(kernel.callers.at(0).time_ns, 100 * 200'000, 100 * 2'000);
  EXPECT_NEAR(kernel.callers.at(1).time_ns, 100 * 40'000, 100 * 400);
}

}  // namespace
}  // namespace warpline::attribution
