#include <gtest/gtest.h>

#include <algorithm>

#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

// Producer runs for 10.24 ms and Consumer for a tenth of that. While Consumer waits, it draws three
// quarters of the samples.
class DependentLaunch : public testing::Test, public Scene {
 protected:
  DependentLaunch() : Scene("dependent") {
    const auto code = cubin->Decode(*cubin->FindFunction("Consumer"));
    const auto wait =
        std::ranges::find(code->instructions(), "ACQBULK", &symbolize::DecodedInstruction::opcode);
    Sample("Consumer", (wait - code->instructions().begin()) * symbolize::kInstructionBytes,
           750'000, "barrier");
    Sample("Consumer", 0, 100'000, "wait");
    Sample("Producer", 0, 250'000, "wait");
    Launch("Consumer", 1);
  }
  Kernel Named(const char* name) const { return KernelNamed(Analyze(), name); }
};

TEST_F(DependentLaunch, SamplesOfWaitingAreTheProducersTime) {
  Launch("Producer", 1);
  EXPECT_NEAR(Named("Producer").cost.time_ns, 10'240'000, 2'500);
  EXPECT_NEAR(Named("Consumer").cost.time_ns, 1'024'000, 2'500);
  EXPECT_EQ(Named("Consumer").cost.samples, 100'000);
  EXPECT_NEAR(Named("Consumer").grid_wait_share, 750.0 / 850, 1e-9);
}

TEST_F(DependentLaunch, WaitingOnOtherSmsAddsNothingToASmallProducer) {
  Launch("Producer", 1, {{25, 1, 1}, {256, 1, 1}});
  EXPECT_NEAR(Named("Producer").cost.time_ns, 10'240'000, 2'500);
}

TEST_F(DependentLaunch, TheOverlapInTheTraceIsCountedOnce) {
  Trace("Producer", 1, 10'240'000);
  Trace("Consumer", 1, 11'000'000);
  process().names = {{1, "Producer"}, {2, "Consumer"}};
  process().activities = {{.name = 1, .start_ns = 1000, .end_ns = 10'241'000},
                          {.flags = recording::Activity::kMayOverlapPrevious,
                           .name = 2,
                           .start_ns = 265'000,
                           .end_ns = 11'265'000}};
  EXPECT_EQ(Named("Consumer").cost.time_ns, 1'024'000);
  EXPECT_FALSE(Named("Producer").unbalanced);
  process().activities.back().stream = 2;
  EXPECT_EQ(Named("Consumer").cost.time_ns, 11'000'000);
}

TEST(ChildKernels, AreNotAlsoInTheTimeOfTheirParent) {
  Scene scene("dependent");
  scene.Launch("Parent", 10, kOneBlock).timed = DurationsOf({1'030'000, 1'030'000});
  scene.Sample("Parent", 0, 40, "wait");
  scene.Sample("Producer", 0, 1'000'000, "wait");
  const Results results = scene.Analyze();
  EXPECT_EQ(results.kernels.at(0).name, "Producer");
  EXPECT_NEAR(results.time_ns, 10'240'000, 60'000);
}

}  // namespace
}  // namespace warpline::attribution
