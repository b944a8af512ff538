#include "sampling/sources/emulation/launch_sample.h"

#include <gtest/gtest.h>

#include <functional>
#include <string>

namespace warpline::sampling {
namespace {

// Offers `launches` launches, and gives the number that the sample took.
int Offer(LaunchSample& sample, uint64_t launches, const std::function<uint64_t(uint64_t)>& value) {
  int taken = 0;
  for (; sample.next_wanted() < launches; ++taken) {
    sample.AddWantedLaunch(std::to_string(value(sample.next_wanted())));
  }
  return taken;
}

double MeanOf(const LaunchSample& sample) {
  double sum = 0;
  double weight = 0;
  for (const emulate::Launch& launch : sample.Launches()) {
    sum += launch.weight * std::stod(launch.arguments);
    weight += launch.weight;
  }
  return sum / weight;
}

TEST(LaunchSampleTest, KeepsEveryOneOfAFewLaunches) {
  LaunchSample sample(32);
  EXPECT_EQ(Offer(sample, 31, [](uint64_t i) { return i; }), 31);
  EXPECT_EQ(MeanOf(sample), 15);
}

TEST(LaunchSampleTest, FollowsATrendWithFewOfManyLaunches) {
  LaunchSample sample(32);
  EXPECT_LT(Offer(sample, 1'000'000, [](uint64_t i) { return i; }), 300);
  EXPECT_LE(sample.Launches().size(), 32);
  EXPECT_NEAR(MeanOf(sample), 500'000, 25'000);
}

TEST(LaunchSampleTest, DoesNotAliasWithPeriodicArguments) {
  LaunchSample sample(32);
  Offer(sample, 1'000'000, [](uint64_t i) { return i % 2; });
  EXPECT_EQ(sample.Launches().size(), 2);
  EXPECT_NEAR(MeanOf(sample), 0.5, 0.25);
}

TEST(LaunchSampleTest, KeepsTheWeightOfNodesPastItsCapacity) {
  LaunchSample sample(8);
  sample.AddNodeLaunches("1000", 900);
  for (int i = 0; i < 100; ++i) sample.AddNodeLaunches(std::to_string(i), 1);
  EXPECT_EQ(sample.Launches().size(), 8);
  EXPECT_EQ(sample.node_launches(), 1000);
  EXPECT_NEAR(MeanOf(sample), 905, 5);
}

}  // namespace
}  // namespace warpline::sampling
