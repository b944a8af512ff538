// Where findings are placed and how they are identified. page/formats.test.js checks the schema.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "report/report.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

nlohmann::json SarifRun(const Results& results) {
  return nlohmann::json::parse(Written(WriteSarif, results, {.source_root = "/src"}))["runs"][0];
}

std::string FirstPlace(const Results& results) {
  nlohmann::json place = SarifRun(results)["results"][0]["locations"][0]["physicalLocation"];
  return place["artifactLocation"].value("uri", "") + ":" + place["region"]["startLine"].dump();
}

nlohmann::json Fingerprint(const Results& results, size_t index = 0) {
  return SarifRun(results)["results"][index]["partialFingerprints"];
}

TEST(Sarif, PlacesAFindingInTheUsersOwnCode) {
  Results results = GatherResults();
  EXPECT_EQ(FirstPlace(results), "gather.cu:11");

  results.kernels[0].findings[0].line.reset();
  results.kernels[0].lines[3].location->line = 10;
  EXPECT_EQ(FirstPlace(results), "gather.cu:10") << "One about the launch is at the kernel's top.";

  results.files[0].is_user_code = false;
  results.host_frames = {{"mm", "/lib/torch.py", 3}, {"step", "/src/train.py", 7, "", false, true}};
  results.kernels[0].callers = {{.frames = {0, 1}}};
  EXPECT_EQ(FirstPlace(results), "train.py:7") << "A library's is at its caller.";
}

TEST(Sarif, AFolderThatOnlyBeginsLikeTheRootIsOutsideIt) {
  Results results = GatherResults();
  results.files[0].path = "/src2/gather.cu";
  EXPECT_EQ(FirstPlace(results), "file:///src2/gather.cu:11");
}

TEST(Sarif, AFingerprintSurvivesMovesAndNewFiguresButNotAnEdit) {
  Results results = GatherResults();
  results.files[0].path = "/elsewhere/gather.cu";
  results.files[0].text.insert(0, "\n\n");
  for (Line& line : results.kernels[0].lines) line.location->line += 2;
  results.kernels[0].findings[0].message = "Other figures.";
  EXPECT_EQ(Fingerprint(results), Fingerprint(GatherResults()));
  absl::StrReplaceAll({{"index[i]", "i"}}, &results.files[0].text);
  EXPECT_NE(Fingerprint(results), Fingerprint(GatherResults()));
}

TEST(Sarif, FindingsThatAreAlikeHaveDifferentFingerprints) {
  const Results results = LargeResults(2, 120);
  EXPECT_NE(Fingerprint(results, 0), Fingerprint(results, 1));
}

TEST(Sarif, SaysWhatIsUnknown) {
  EXPECT_TRUE(
      SarifRun(UnsampledResults())["results"][0]["properties"].at("estimated_speedup").is_null());
  nlohmann::json failed = SarifRun({.warnings = {{"died", "It was killed."}}})["invocations"][0];
  EXPECT_EQ(failed["executionSuccessful"], false);
  EXPECT_EQ(failed["toolExecutionNotifications"][0]["message"]["text"], "It was killed.");
}

}  // namespace
}  // namespace warpline::report
