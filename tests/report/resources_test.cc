// Traffic, warp roles and the ranges of gains, as reports word them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/phrases.h"
#include "report/resource_phrases.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Traffic, SaysWhereItsFiguresComeFrom) {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.traffic = {};
  EXPECT_EQ(TrafficSummary(kernel), "");
  kernel.traffic = {.source = TrafficSource::kModel,
                    .dram_bytes_per_second = 2.5e12,
                    .dram_utilization = 0.75,
                    .l2_bytes_per_second = 5e12,
                    .l2_reuse = 0.5,
                    .tensor_utilization = 0,
                    .footprint_bytes = 250'000'000,
                    .pipes = {{"issue", 0.2}, {"fp64", 0}},
                    .flops_per_second = 5e12,
                    .flops_per_byte = 2,
                    .ridge_flops_per_byte = 20};
  EXPECT_THAT(HotspotsOf(results),
              HasSubstr("Modelled: device memory moves 2.50 TB/s, 75% of its peak."));
  kernel.traffic.source = TrafficSource::kHardware;
  EXPECT_THAT(
      TrafficSentences(results, kernel),
      ElementsAre("Measured: L2 gets requests for 5.00 TB/s, of which 50% miss; device memory "
                  "moves 2.50 TB/s, 75% of its peak.",
                  "A launch touches 250 MB.", "Use of the pipes: issue 20%.",
                  "It computes 5.00 TFLOP/s, or 2 FLOP for each byte of device memory. The "
                  "GPU's own balance is 20 FLOP a byte, so on a roofline its limit is bandwidth."));
}

TEST(Traffic, ThatTheModelCannotTellNamesTheOptionThatMeasuresIt) {
  Results results = GatherResults();
  results.devices[0].l2_bytes = 50'000'000;
  results.kernels[0].traffic = {.footprint_bytes = 1'000'000};
  EXPECT_THAT(TrafficSentences(results, results.kernels[0]),
              ElementsAre(HasSubstr("fits in the L2 cache. `warpline run --counters` measures")));
}

TEST(WarpRoles, SayWhoWaitsForWhom) {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.roles = {{"consumer", {0, 1, 2, 3}, {}, 0.75, {{"bulk copy", 1, 0.25}}},
                  {"producer", {4}, {}, 0.1, {{"consumers", 0, 0.9}}}};
  EXPECT_THAT(RoleSentences(results, kernel),
              ElementsAre("The consumers (warps 0–3) work 75% of the time, and wait 25% for the "
                          "copies of the producer.",
                          "The producer (warp 4) works 10% of the time, and waits 90% for the "
                          "consumers."));
  EXPECT_THAT(HotspotsOf(results), HasSubstr("The producer (warp 4) works"));
}

TEST(AGain, IsGivenWithItsRange) {
  Finding finding;
  finding.has_estimate = true;
  finding.estimated_speedup = 3;
  finding.estimated_total_speedup = 1.5;
  finding.estimated_speedup_range = {2, 4};
  EXPECT_EQ(WorthText(finding), "Worth about 3.0x (2.0x to 4.0x; 1.5x overall).");
}

}  // namespace
}  // namespace warpline::report
