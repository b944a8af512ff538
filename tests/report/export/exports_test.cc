#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/report.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

json JsonOf(const Results& results, const ReportOptions& options = {}) {
  return json::parse(Written(WriteJson, results, options));
}

TEST(Json, HasTheFieldsThatScriptsRelyOn) {
  const json report = JsonOf(GatherResults());
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["warnings"], json::array());
  const json& kernel = report["kernels"][0];
  EXPECT_EQ(kernel["name"], "Gather(float*, float*)");
  EXPECT_EQ(kernel["time_ns"], 10'000'000);
  EXPECT_EQ(kernel["time_source"], "events");
  EXPECT_EQ(kernel["verdict"], "memory_latency");
  EXPECT_EQ(kernel["findings"][0], json::parse(R"({
    "kind": "uncoalesced_load", "file": "/src/gather.cu", "line": 11, "estimated_speedup": 3,
    "estimated_speedup_range": [1, 1], "other_lines": [],
    "estimated_total_speedup": 3, "message": "loads are scattered.", "fix": "Sort the indices."})"));
  EXPECT_EQ(kernel["lines"][2], json::parse(R"({
    "file": "/src/gather.cu", "line": 11, "function": "Gather", "time_ns": 500000,
    "caused_ns": 8500000, "samples": 500, "stalls": {"lg_throttle": 500},
    "stalls_not_issued": {"lg_throttle": 400}, "hidden": false, "waits_for": [],
    "depends_on": null, "patterns": [],
    "counts": {"instructions": 100, "threads": 3200, "threads_predicated_on": 3200,
               "global_requests": 100, "global_sectors": 3200, "global_sectors_ideal": 400,
               "shared_wavefronts": 0, "shared_wavefronts_ideal": 0, "local_sectors": null,
               "divergent_branches": null, "bulk_copy_bytes": null}})"));
}

TEST(Json, HasNullForWhatIsUnknown) {
  const json report = JsonOf({.kernels = {{.lines = {{}}}}, .devices = {{}}});
  const json& kernel = report["kernels"][0];
  for (const json& value :
       {report.at("lost_samples"), report["devices"][0].at("sm_count"), kernel.at("launches"),
        kernel.at("counts"), kernel["lines"][0].at("file"), kernel["lines"][0].at("line")}) {
    EXPECT_TRUE(value.is_null()) << value;
  }
}

TEST(Json, ListsInstructionsOnRequest) {
  EXPECT_FALSE(JsonOf(GatherResults())["kernels"][0].contains("instructions"));
  const json use = JsonOf(GatherResults(), {.instructions = true})["kernels"][0]["instructions"][2];
  EXPECT_EQ(use["function"], "_Z6GatherPfS_");
  EXPECT_EQ(use["pc"], 0x30);
  EXPECT_EQ(use["counts"]["instructions"], 100);
  EXPECT_EQ(use["waits_for"][0]["pc"], 0x10);
}

TEST(Json, StaysValidWhateverTheText) {
  EXPECT_EQ(JsonOf(ResultsFullOf("\"\\\n漢\xe9{"))["kernels"][0]["name"], "\"\\\n漢�{");
  EXPECT_EQ(JsonOf(ResultsFullOf("{"))["kernels"][0]["name"], "{");
}

TEST(Csv, LeavesUnknownCountsEmpty) {
  EXPECT_THAT(RowWith(Written(WriteCsv, GatherResults()), "in[index"),
              testing::StartsWith(R"("Gather","_Z6GatherPfS_",100,events,"/src/gather.cu",11,)"
                                  R"("Gather","float v = in[index[i]];",500000,8500000,500,)"
                                  "100,3200,3200,100,3200,400,0,0,,,0,"));
}

TEST(Csv, LeavesTheTimeOfAnUnsampledKernelEmpty) {
  const Results results{.kernels = {{.short_name = "Idle", .launches = 3}}};
  EXPECT_THAT(Written(WriteCsv, results), HasSubstr("\n\"Idle\",,3,estimate,,,,,,,0,"));
}

TEST(Csv, GivesASpreadsheetNoFormula) {
  for (const std::string start : {"=", "+", "-", "@", "\t=", " ="}) {
    const std::string row =
        RowWith(Written(WriteCsv, ResultsFullOf(start + "SUM(\"a\",b)")), ",11,");
    EXPECT_THAT(row, testing::StartsWith("\"'"));
    EXPECT_THAT(row, HasSubstr("SUM(\"\"a\"\",b)\","));
    EXPECT_THAT(row, Not(testing::ContainsRegex(",\" ?[-=+@]")));
  }
}

TEST(Folded, GivesEachChainItsOwnTime) {
  EXPECT_EQ(Written(WriteFolded, GatherResults()),
            "Gather;gather.cu:11 500000\n"
            "Gather;gather.cu:12;Scale;gather.cu:3 990000\n"
            "Gather;gather.cu:13 8500000\n"
            "Gather;gather.cu:50 10000\n");
}

TEST(Folded, KeepsTimeThatHasNoChain) {
  const Results results = {
      .kernels = {
          {.short_name = "a;b", .cost = {.time_ns = 7}, .time_source = TimeSource::kTrace}}};
  EXPECT_EQ(Written(WriteFolded, results), "a,b 7\n");
}

}  // namespace
}  // namespace warpline::report
