// Advice on kernels that lack samples, or some of their counts.

#include <gtest/gtest.h>

#include "tests/advice/sketch.h"

namespace warpline::advice {
namespace {

Op ScatteredStore() {
  return {.line = 0,
          .operation = Operation::kGlobalStore,
          .executed = 2.5,
          .stalls = {{"lg_throttle", 80}},
          .sectors = 32,
          .ideal_sectors = 4,
          .pattern = "neighbouring threads are 512 bytes apart"};
}

TEST(Findings, NameThePattern) {
  const Finding finding = Sketch{ScatteredStore()}.Advised().findings.at(0);
  EXPECT_EQ(finding.message,
            "Stores touch 32 sectors per request where 4 would do: neighbouring threads are 512 "
            "bytes apart.");
  EXPECT_TRUE(finding.has_estimate);
}

TEST(WithoutSamples, LargeWastesAreFoundAndNotEstimated) {
  Sketch sketch{ScatteredStore(),
                {.line = 1,
                 .operation = Operation::kSharedLoad,
                 .executed = 5,
                 .wavefronts = 32,
                 .ideal_wavefronts = 1},
                {.line = 2,
                 .operation = Operation::kGlobalLoad,
                 .executed = 0.01,
                 .sectors = 32,
                 .ideal_sectors = 4}};
  sketch.samples = 0;
  const Kernel kernel = sketch.Advised();
  EXPECT_EQ(kernel.verdict.kind, "unknown");
  ASSERT_EQ(kernel.findings.size(), 2);
  EXPECT_EQ(kernel.findings[0].kind, "bank_conflict");
  EXPECT_EQ(kernel.findings[1].kind, "uncoalesced_store");
  for (const Finding& finding : kernel.findings) EXPECT_FALSE(finding.has_estimate);
}

TEST(UnknownExecutions, AreTakenFromSamplesAndLeaveOtherLinesTheirEstimates) {
  Sketch sketch{ScatteredStore(), {.line = 1, .executed = 150, .stalls = {{"wait", 10}}}};
  const Kernel whole = sketch.Advised();
  sketch.ops[1].executions_known = false;
  const Kernel partial = sketch.Advised();
  EXPECT_EQ(partial.verdict.kind, whole.verdict.kind);
  const double expected = whole.findings.at(0).estimated_speedup;
  EXPECT_GT(expected, 1.5);
  EXPECT_NEAR(partial.findings.at(0).estimated_speedup, expected, 0.02 * expected);
}

TEST(UnknownTraffic, LeavesAnotherLineItsFindingWithoutAnEstimate) {
  const Kernel kernel =
      Sketch{
          ScatteredStore(),
          {.line = 1, .operation = Operation::kGlobalLoad, .executed = 2, .addresses_known = false}}
          .Advised();
  ASSERT_EQ(kernel.findings.size(), 1);
  EXPECT_EQ(kernel.findings[0].kind, "uncoalesced_store");
  EXPECT_FALSE(kernel.findings[0].has_estimate);
}

}  // namespace
}  // namespace warpline::advice
