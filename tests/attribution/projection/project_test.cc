#include "attribution/projection/project.h"

#include <gtest/gtest.h>

#include "attribution/attribute.h"
#include "tests/attribution/scene.h"
#include "warpline/figures.h"

namespace warpline::attribution {
namespace {

TEST(Projection, OfAKernelWithoutSamplesLeavesTheTimeOfItsLinesUnknown) {
  Scene scene;
  scene.Trace("Mixed", 1, 9000);
  scene.Emulate("Mixed", 10);
  const model::Analysis analysis = Attribute(scene.recording, {}).value();
  for (const model::Line& line : analysis.kernels.at(0).lines) {
    EXPECT_EQ(line.cost.time.has_value(), !line.location);
  }
  const Kernel kernel = Summarize(analysis).kernels.at(0);
  ASSERT_GT(kernel.lines.size(), 1);
  for (const Line& line : kernel.lines) {
    EXPECT_EQ(IsKnownTime(kernel, line.cost.time_ns), !line.location);
  }
}

TEST(Projection, NamesWhatWasWaitedForWithoutListingInstructions) {
  Scene scene;
  scene.Trace("Mixed", 1, 10'000);
  const uint32_t use = scene.Pc("Mixed", Operation::kFloat32, "mix");
  scene.Sample("Mixed", use, 75, "short_scoreboard");
  scene.Sample("Mixed", use, 25, "from_a_newer_gpu");
  const Results summary = Summarize(Attribute(scene.recording, {}).value());
  const Kernel& kernel = summary.kernels.at(0);
  EXPECT_TRUE(kernel.instructions.empty());
  ASSERT_EQ(kernel.waiting.size(), 2);
  EXPECT_EQ(kernel.waiting[0].words, "shared memory");
  EXPECT_EQ(kernel.waiting[0].share, 0.75);
  EXPECT_EQ(kernel.waiting[1].words, "from_a_newer_gpu");
  EXPECT_EQ(MarkedLine(summary, kernel, "shared_load")->caused_waiting.at(0).words,
            "shared memory");
}

}  // namespace
}  // namespace warpline::attribution
