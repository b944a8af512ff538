// Samples and readings of short kernels on H200s, and the times that the trace gave them.

#include <gtest/gtest.h>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

class ShortKernel : public testing::Test, public Scene {
 protected:
  ShortKernel() {
    gpu().device.sm_count = 132;
    gpu().device.clock_khz = 1'980'000;
    gpu().period = 16;
  }

  recording::Launches& Run(uint64_t count, uint32_t blocks, uint32_t shared, uint64_t samples) {
    Sample("Left", 0, samples);
    return Launch("Left", count, {{blocks, 1, 1}, {128, 1, 1}, shared});
  }

  // The time of a launch, as a multiple of `traced_ns`.
  double Against(double traced_ns) const {
    const Kernel kernel = Analyze().kernels.at(0);
    return static_cast<double>(kernel.cost.time_ns) / static_cast<double>(kernel.launches.value()) /
           traced_ns;
  }
};

TEST_F(ShortKernel, AMatrixProductInAGraphTakesLongerThanItsSamplesSay) {
  Run(8000, 128, 221'508, 144'893).in_graphs = 8000;
  EXPECT_NEAR(Against(6'513), 1, 0.05);
}

TEST_F(ShortKernel, IsNotCappedByReadingsWithLittleBias) {
  Run(160, 3072, 0, 2'470).timed = DurationsOf({5'700, 6'645, 7'590});
  EXPECT_NEAR(Against(5'018), 1, 0.05);
}

TEST_F(ShortKernel, RoughReadingsThatAgreeMakeUpForFewSamples) {
  Run(40, 126, 0, 4'311).timed_roughly = DurationsOf({34'600, 35'600, 36'600, 35'500});
  EXPECT_NEAR(Against(34'486), 1, 0.07);
}

TEST_F(ShortKernel, WhoseSmsEndUnevenlyGoesByItsReadings) {
  std::vector<uint64_t> readings(13, 13'000);
  readings.resize(26, 14'100);
  Run(3200, 528, 0, 93'200).timed = DurationsOf(readings);
  EXPECT_NEAR(Against(11'100), 1, 0.1);
  gpu().several_streams = true;
  EXPECT_LT(Against(11'100), 0.9) << "The readings may then include other kernels.";
}

TEST_F(ShortKernel, IsNotLengthenedByTheColdReadingsOfALongRun) {
  std::vector<uint64_t> readings(40, 9'500);
  readings.resize(80, 13'500);
  Run(80'000, 128, 221'508, 1'291'400).timed = DurationsOf(readings);
  EXPECT_NEAR(Against(5'875), 1, 0.05);
}

}  // namespace
}  // namespace warpline::attribution
