// How reports show emulated counts, unknown ones, and kernels that have nothing else.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/numbers.h"
#include "report/report.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

using testing::HasSubstr;
using testing::Not;

nlohmann::json FirstKernelInJson(const Results& results) {
  return nlohmann::json::parse(Written(WriteJson, results, {}))["kernels"][0];
}

TEST(UnknownCounts, AreDashesAndSayOnceWhatTheyDependOn) {
  for (const std::string& text : {HotspotsOf(EmulatedResults()), ListingOf(EmulatedResults())}) {
    EXPECT_THAT(RowWith(text, "out[i]"), HasSubstr("– – "));
    EXPECT_THAT(RowWith(text, "in[index"), HasSubstr("32.0 12% "));
    EXPECT_EQ(RowWith(text, "depend"),
              "Counts of lines 13 and 50 are unknown: they depend on the data loaded on line 11.");
    EXPECT_EQ(text.find("depend"), text.rfind("depend"));
  }
}

TEST(UnknownCounts, AreNullInJsonAndEmptyInCsv) {
  const nlohmann::json kernel = FirstKernelInJson(EmulatedResults());
  EXPECT_EQ(kernel["counts_source"], "emulated");
  EXPECT_TRUE(kernel["counts"].is_null());
  EXPECT_TRUE(kernel["lines"][0]["counts"].is_null());
  EXPECT_EQ(kernel["lines"][0]["depends_on"], nlohmann::json::parse(R"({"kind": "device_data",
      "file": "/src/gather.cu", "line": 11, "text": "the data loaded on line 11"})"));
  EXPECT_EQ(kernel["lines"][3]["counts"]["threads"], 3200);
  EXPECT_TRUE(kernel["lines"][3]["counts"]["threads_predicated_on"].is_null());
  const std::string row = RowWith(Written(WriteCsv, EmulatedResults(), {}), "done[i]");
  EXPECT_THAT(row, HasSubstr(",100,3200,,"));
  EXPECT_THAT(row, testing::EndsWith(R"(,emulated,"the data loaded on line 11")"));
}

TEST(AccessPatterns, AreInJson) {
  EXPECT_EQ(FirstKernelInJson(EmulatedResults())["lines"][2]["patterns"],
            nlohmann::json::parse(R"([{
      "operation": "global_load", "access_bytes": 4, "stride_bytes": 512, "row_bytes": null,
      "padded_row_bytes": null, "text": "neighbouring threads are 512 bytes apart"}])"));
}

TEST(EmulatedCounts, AreMarkedInTheLegendAndOnAKernelOnlyBesideTheHardwares) {
  EXPECT_THAT(HotspotsOf(GatherResults()), Not(HasSubstr("emulated")));
  Results results = EmulatedResults();
  EXPECT_THAT(RowWith(HotspotsOf(results), "emulated"), testing::StartsWith("counts emulated"));
  results.kernels.push_back(GatherResults().kernels[0]);
  EXPECT_EQ(RowWith(HotspotsOf(results), "emulated"),
            "Its counts are emulated, not the hardware's.");
}

TEST(EmulatedCounts, SayIfTheyRestOnTheDataOfOneLaunchOfMany) {
  Results results = EmulatedResults();
  results.kernels[0].counts_used_device_data = true;
  EXPECT_THAT(HotspotsOf(results), HasSubstr("device data that was read once"));
  results.kernels[0].launches = 1;
  EXPECT_THAT(HotspotsOf(results), Not(HasSubstr("device data")));
}

TEST(WithoutSamples, ViewsShowCountsInPlaceOfTimes) {
  const std::string hotspots = HotspotsOf(UnsampledResults());
  EXPECT_THAT(hotspots, HasSubstr("in 100 launches · no samples\n"));
  EXPECT_LT(hotspots.find("in[index"), hotspots.find("sinf"));
  for (const std::string& text : {hotspots, ListingOf(UnsampledResults())}) {
    EXPECT_THAT(RowWith(text, "in[index"), testing::StartsWith("100 3.20k 32.0 12% "));
    EXPECT_THAT(text, HasSubstr("No time by line: It has no samples."));
    EXPECT_THAT(text, Not(HasSubstr("waiting on")));
    EXPECT_THAT(text, Not(testing::ContainsRegex("no line|without a line")));
  }
}

TEST(WithoutSamples, FindingsHaveNoSpeedup) {
  EXPECT_EQ(RowWith(HotspotsOf(UnsampledResults()), "▸"), "▸ gather.cu:11 Loads are scattered.");
  const nlohmann::json finding = FirstKernelInJson(UnsampledResults())["findings"][0];
  EXPECT_TRUE(finding["estimated_speedup"].is_null());
  EXPECT_TRUE(finding["estimated_total_speedup"].is_null());
}

TEST(EmulatedView, KeepsForeignTextFromSteeringATerminal) {
  EXPECT_THAT(Written(WriteEmulated, ResultsFullOf("a\x1b[2Jb"), {}),
              testing::AllOf(HasSubstr("Accesses: a\uFFFD[2Jb"), Not(HasSubstr("\x1b"))));
}

TEST(Abbreviated, KeepsThreeDigits) {
  EXPECT_EQ(Abbreviated(999), "999");
  EXPECT_EQ(Abbreviated(4096), "4.10k");
  EXPECT_EQ(Abbreviated(999'600), "1.00M");
  EXPECT_EQ(Abbreviated(UINT64_MAX), "18.4E");
}

}  // namespace
}  // namespace warpline::report
