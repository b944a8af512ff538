#include <gtest/gtest.h>

#include "tests/attribution/scene.h"
#include "warpline/figures.h"

namespace warpline::attribution {
namespace {

// Two lines take the same time. One is sampled every 2^10 cycles and the other every 2^14.
class TwoPeriods : public testing::Test, public Scene {
 protected:
  TwoPeriods() {
    Trace("Mixed", 1, 4000);
    Sample("Mixed", Pc("Mixed", Operation::kGlobalLoad, "global_load"), 1600, "lg_throttle");
  }
  void SampleAtTheLongerPeriod() {
    gpu().period = 14;
    Sample("Mixed", Pc("Mixed", Operation::kSharedLoad, "shared_load"), 100, "mio_throttle");
  }
};

TEST_F(TwoPeriods, InOneProcessShareTimeByTheirCycles) {
  SampleAtTheLongerPeriod();
  const Results results = Analyze();
  EXPECT_EQ(CostOf(results, "global_load").time_ns, 2000);
  EXPECT_EQ(CostOf(results, "shared_load").time_ns, 2000);
}

TEST_F(TwoPeriods, InMergedProcessesShareTimeByTheirCycles) {
  AddProcess(1);
  Trace("Mixed", 1, 4000);
  SampleAtTheLongerPeriod();
  const Results results = Analyze();
  EXPECT_EQ(CostOf(results, "global_load").time_ns, 4000);
  EXPECT_EQ(CostOf(results, "shared_load").time_ns, 4000);
}

TEST_F(TwoPeriods, WeighStallReasonsAndKeepTheNumberOfSamples) {
  SampleAtTheLongerPeriod();
  const Cost cost = Analyze().kernels.at(0).cost;
  EXPECT_EQ(cost.samples, 1700);
  ASSERT_EQ(cost.stalls.size(), 2);
  EXPECT_EQ(cost.stalls[0].samples, cost.stalls[1].samples);
  EXPECT_EQ(cost.stalls[0].not_issued, cost.stalls[1].not_issued);
}

TEST_F(TwoPeriods, AreLessCertainThanAsManySamplesOfOnePeriod) {
  EXPECT_EQ(EffectiveSamples(Analyze().kernels.at(0)), 1600);
  SampleAtTheLongerPeriod();
  // Kish's formula gives (1600 + 100 * 16)^2 / (1600 + 100 * 16^2).
  EXPECT_EQ(EffectiveSamples(Analyze().kernels.at(0)), 376);
}

TEST(CalleeAtAnotherPeriod, IsWeighedAgainstTheKernelsOwnBody) {
  Scene scene("debug");
  scene.Trace("Left", 1, 4000);
  scene.Sample("Left", scene.Pc("Left", Operation::kCall, "left_call"), 400, "wait");
  scene.gpu().period = 12;
  scene.Sample("Shared", 0, 100, "wait");
  EXPECT_EQ(CostOf(scene.Analyze(), "left_call").time_ns, 2000);
}

}  // namespace
}  // namespace warpline::attribution
