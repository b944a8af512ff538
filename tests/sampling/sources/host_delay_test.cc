#include "sampling/sources/times/host_delay.h"

#include <gtest/gtest.h>

namespace warpline::sampling {
namespace {

// On a busy H100, a kernel that spins for 30 us reads 33.0 us. The other figures are from an idle
// one.
TEST(HostDelay, AnIdleGpusReadingBecomesThatOfABusyOne) {
  EXPECT_EQ(WithoutHostDelay(33'000, {}).value().ns, 33'000);
  for (const auto& [ns, launch_ns] : {std::pair<uint64_t, uint64_t>{35'800, 4'600},
                                      {36'300, 4'400},
                                      {40'700, 9'600},
                                      {41'600, 9'700}}) {
    const CorrectedReading reading = WithoutHostDelay(ns, {launch_ns, 1'100}).value();
    EXPECT_NEAR(reading.ns, 33'000, 500) << ns;
    EXPECT_FALSE(reading.rough);
  }
}

TEST(HostDelay, IsNotTakenOffAReadingTooShortToHoldIt) {
  EXPECT_EQ(WithoutHostDelay(4'100, {4'700, 1'100}).value().ns, 4'100);
}

TEST(HostDelay, ALongOneMakesAReadingRoughOrUseless) {
  EXPECT_FALSE(WithoutHostDelay(310'000, {300'000, 1'100}));
  EXPECT_TRUE(WithoutHostDelay(900'000, {300'000, 1'100}).value().rough);
  EXPECT_FALSE(WithoutHostDelay(90'000'000, {300'000, 1'100}).value().rough);
}

}  // namespace
}  // namespace warpline::sampling
