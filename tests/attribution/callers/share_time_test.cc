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
    const recording::StackId stack = recording::PushFrame(
        recording, recording::kEmptyStack,
        {recording::HostFrame::Kind::kPython, "step", "/home/user/model.py", line});
    gpu().sites[{key, kFullGrid, {stack}}] = {.count = count, .seen = count};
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

}  // namespace
}  // namespace warpline::attribution
