#include <gmock/gmock.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "report/report.h"
#include "report/text.h"
#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

void ExpectRowsFit(const std::string& text, size_t width) {
  for (const std::string_view row : SourceLines(text)) EXPECT_LE(Width(row), width) << row;
}

TEST(Hotspots, LeadWithTheAnswer) {
  const std::string text = HotspotsOf(GatherResults());
  EXPECT_THAT(text,
              StartsWith("gather · Test GPU · 10.0 ms on the GPU in 100 launches · "
                         "10,000 samples, none lost\nWall time 900 ms. warpline took 200 ms"));
  EXPECT_EQ(RowWith(text, "bound by"), "1 10.0 ms 100% 100 100 µs Gather bound by memory latency");
  EXPECT_EQ(RowWith(text, "▸"), "▸ gather.cu:11 loads are scattered. Worth about 3.0x.");
}

TEST(Hotspots, RankTheLoadAboveTheLineThatWaitsForIt) {
  const std::string text = HotspotsOf(GatherResults());
  EXPECT_EQ(RowWith(text, "in[index"),
            "8.50 ms 85.0 global memory 94% 32.0 12% 11 float v = in[index[i]];");
  EXPECT_EQ(RowWith(text, "out[i]"), "500 µs 5.0 issuing 100% 32.0 · 13 out[i] = v * s;");
  EXPECT_LT(text.find("in[index"), text.find("out[i]"));
  EXPECT_EQ(RowWith(text, "other line"), "10.0 µs 0.1 in 1 other line");
  EXPECT_THAT(text, HasSubstr("global memory = long_scoreboard"));
}

TEST(Hotspots, NameWhatKindOfMemoryWasWaitedFor) {
  Results results = GatherResults();
  DescribeWaitingOfGather(results.kernels[0], Operation::kLocalLoad);
  EXPECT_THAT(RowWith(HotspotsOf(results), "in[index"), HasSubstr("local memory 94%"));
}

TEST(Hotspots, GiveANameOfNvidiasOnceForAllItsKinds) {
  Results results = LargeResults(2, 60);
  DescribeWaitingOfGather(results.kernels[1], Operation::kLocalLoad);
  EXPECT_THAT(HotspotsOf(results, {.width = 200}),
              HasSubstr("global memory and local memory = kinds of long_scoreboard"));
}

TEST(Hotspots, ShowUnknownAsADashAndSayWhyOnce) {
  Results results = LargeResults(2, 60);
  results.lost_samples.reset();
  for (Kernel& kernel : results.kernels) {
    for (Line& line : kernel.lines) line.cost.counts.reset();
    kernel.why_uncounted = "It ran once.";
  }
  results.kernels[1].launches.reset();
  const std::string text = HotspotsOf(results);
  EXPECT_THAT(RowWith(text, "in[index"), HasSubstr("94% – – 11"));
  EXPECT_THAT(text, HasSubstr("losses unknown"));
  EXPECT_THAT(RowWith(text, "Gather1 "), StartsWith("2 10.0 ms 50% – – Gather1"));
  EXPECT_THAT(text, HasSubstr("Each of kernels 1–2:\n  Not counted: It ran once."));
  EXPECT_EQ(text.find("Not counted"), text.rfind("Not counted"));
}

// Ten kernels of equal time that have neither lines nor findings.
Results LibraryResults() {
  Results results = LargeResults(10, 60);
  for (Kernel& kernel : results.kernels) {
    kernel.lines = {{.cost = kernel.cost}};
    kernel.findings.clear();
    kernel.why_no_lines = "It is a library's.";
  }
  return results;
}

TEST(Hotspots, GiveAKernelWithNothingToSayOnlyItsRow) {
  const std::string text = HotspotsOf(LibraryResults());
  EXPECT_EQ(text.find("Gather3"), text.rfind("Gather3"));
  EXPECT_THAT(text, testing::EndsWith("Gather9  bound by memory latency\n\n"
                                      "Each of kernels 1–10:\n  No lines: It is a library's.\n"));
}

TEST(Hotspots, GiveAKernelWithAFindingASectionAndSpellOutEachFixOnce) {
  Results results = LibraryResults();
  results.kernels[2].findings = results.kernels[6].findings = {
      {.message = "The grid is small.", .fix = "Add blocks.", .has_estimate = false}};
  const std::string text = HotspotsOf(results);
  EXPECT_THAT(text, HasSubstr("\n3. Gather2"));
  EXPECT_THAT(text, HasSubstr("The grid is small. The fix is the same as for kernel 3."));
  EXPECT_EQ(text.find("Add blocks"), text.rfind("Add blocks"));
}

TEST(Hotspots, ShowALargeErrorBesideItsTime) {
  Results results = GatherResults();
  EXPECT_THAT(HotspotsOf(results), Not(HasSubstr("error")));
  results.kernels[0].time_error = 0.25;
  EXPECT_THAT(RowWith(HotspotsOf(results), "bound by"), StartsWith("1 10.0 ms ±25% 100%"));
}

TEST(Hotspots, GiveSharesOfFewSamplesTheirMargin) {
  Results results = GatherResults();
  results.kernels[0].cost.samples = 20;
  EXPECT_THAT(RowWith(HotspotsOf(results), "in[index"),
              StartsWith("8.50 ms 85±22 global memory 32"));
}

TEST(Hotspots, KeepAKernelWithoutLinesAndSayWhy) {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.lines = {{.function = "Gather", .cost = kernel.cost}};
  kernel.instructions.clear();
  kernel.findings.clear();
  kernel.why_no_lines = "Build with -lineinfo.";
  for (const std::string& text : {HotspotsOf(results), ListingOf(results)}) {
    EXPECT_THAT(text, HasSubstr("waiting on global memory 80%, math latency 10%"));
    EXPECT_THAT(text, HasSubstr("No lines: Build with -lineinfo."));
  }
}

TEST(Hotspots, DoNotCallAnUnsampledKernelFree) {
  Results results = GatherResults();
  results.kernels.push_back({.short_name = "Tiny", .launches = 1});
  EXPECT_EQ(RowWith(HotspotsOf(results), "Tiny"), "2 – – 1 – Tiny");
}

TEST(Hotspots, SayWhenTheCountedLaunchWasNotTheUsualOne) {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.shape = kernel.counted_shape = LaunchShape{{32, 32, 1}, {64, 1, 1}};
  EXPECT_THAT(Written(WriteHotspots, results), Not(HasSubstr("Counts are of one launch")));
  kernel.counted_shape = LaunchShape{{4, 4, 1}, {64, 1, 1}};
  EXPECT_THAT(Written(WriteHotspots, results), HasSubstr("Counts are of one launch (grid 4×4"));
}

TEST(Hotspots, SayWhatOtherStreamsMeanForATime) {
  Results results = GatherResults();
  results.kernels[0].shared_gpu = true;
  EXPECT_THAT(Written(WriteHotspots, results), HasSubstr("may include waiting"));
  results.kernels[0].time_source = TimeSource::kEstimate;
  EXPECT_THAT(Written(WriteHotspots, results), HasSubstr("it would take alone"));
}

TEST(Hotspots, SumTheKernelsThatAreLeftOut) {
  EXPECT_THAT(HotspotsOf(LargeResults(4, 60), {.top = 1}),
              HasSubstr("3 more kernels: 30.0 ms, 75%"));
}

TEST(Hotspots, SayWhatAFilterLeftOut) {
  Results results = GatherResults();
  results.filtered_out_ns = 3 * results.time_ns;
  for (const auto write : {WriteHotspots, WriteMarkdown}) {
    EXPECT_THAT(Written(write, results), HasSubstr("left out. They have 75% of all GPU time."));
  }
}

TEST(Hotspots, ShowImbalanceBetweenRanks) {
  Results results = GatherResults();
  results.processes = {{.rank = 0, .wall_ns = 9'000'000, .kernel_ns = 2'000'000},
                       {.rank = 1, .wall_ns = 9'000'000, .kernel_ns = 8'000'000}};
  EXPECT_THAT(HotspotsOf(results),
              HasSubstr("from 2.00 ms (rank 0) to 8.00 ms (rank 1), which is 1.6x the mean"));
}

TEST(Hotspots, SayThatARecordingIsPartialOrEmpty) {
  const std::string text = HotspotsOf({.warnings = {{"died", "It was killed."}}, .partial = true});
  EXPECT_EQ(text, "no kernels to show · partial recording\n\nwarning: It was killed.\n");
}

TEST(Views, MarkEveryEstimatedTime) {
  Results results = GatherResults();
  results.kernels[0].time_source = TimeSource::kEstimate;
  for (const std::string& text : {HotspotsOf(results), ListingOf(results)}) {
    EXPECT_THAT(text, HasSubstr("~10.0 ms on the GPU"));
    EXPECT_THAT(RowWith(text, "bound by"), StartsWith("1 ~10.0 ms 100% 100 ~100 µs"));
    EXPECT_THAT(RowWith(text, "in[index"), StartsWith("~8.50 ms"));
  }
  EXPECT_THAT(Written(WriteFolded, results), StartsWith("Gather (estimated);"));
}

TEST(Views, MarkHiddenLinesFree) {
  EXPECT_THAT(RowWith(HotspotsOf(GatherResults()), "sinf"), HasSubstr("(free)"));
  EXPECT_THAT(RowWith(ListingOf(GatherResults()), "sinf"), HasSubstr("(free)"));
}

TEST(Views, TakeColourOnlyWhenAsked) {
  EXPECT_THAT(HotspotsOf(GatherResults()), Not(HasSubstr("\x1b")));
  EXPECT_THAT(HotspotsOf(GatherResults(), {.color = true}), HasSubstr("\x1b[1mGather\x1b[0m"));
}

TEST(Views, FitTheirWidthWhateverTheText) {
  std::string wide;
  for (int i = 0; i < 1500; ++i) wide += i % 50 == 0 ? "x\t" : "漢";
  for (const size_t width : {80, 100, 133}) {
    Results results = ResultsFullOf(wide);
    results.kernels[0].lines[2].cost.counts->shared_wavefronts = 3200;
    results.kernels[0].lines[2].cost.counts->shared_wavefronts_ideal = 100;
    ExpectRowsFit(HotspotsOf(results, {.top = 9, .width = width}), width);
    ExpectRowsFit(ListingOf(results, {.width = width}), width);
  }
}

TEST(Views, LetNoEscapeSequenceThrough) {
  const Results results = ResultsFullOf("\x1b]0;title\a\x1b[31m\u009b\x9b\u202e");
  std::ostringstream sass;
  const Disassembly none;
  WriteListing(sass, results, {}, &none);
  for (const std::string& text :
       {HotspotsOf(results, {.top = 9}), sass.str(), Written(WriteCsv, results),
        Written(WriteFolded, results), Written(WriteJson, results, {.instructions = true})}) {
    EXPECT_THAT(text, HasSubstr("title"));
    for (const char* steering : {"\x1b", "\a", "\x9b", "\u202e"}) {
      EXPECT_THAT(text, Not(HasSubstr(steering)));
    }
  }
}

TEST(Listing, ShowsBothTimesAndWhatALineWaitsFor) {
  const std::string text = ListingOf(GatherResults());
  EXPECT_EQ(RowWith(text, "out[i]"), "500 µs 8.50 ms global memory 94% 32.0 · 13 out[i] = v * s;");
  EXPECT_EQ(RowWith(text, "↳"), "↳ waits for line 11");
  EXPECT_THAT(RowWith(text, "in[index"), HasSubstr("11▸"));
}

TEST(Listing, FoldsColdStretchesIntoTheirSum) {
  const std::string text = ListingOf(GatherResults());
  EXPECT_THAT(text, HasSubstr("filler 17"));
  EXPECT_THAT(text, Not(HasSubstr("filler 18")));
  EXPECT_EQ(RowWith(text, "cold"), "10.0 µs 10.0 µs in 1 cold line ⋮");
}

// One kernel whose time is spread evenly over 500 lines, which each read "step();".
Results FlatResults() {
  Results results = GatherResults();
  Kernel& kernel = results.kernels[0];
  kernel.findings.clear();
  kernel.lines.clear();
  results.files[0].text.clear();
  for (uint32_t number = 1; number <= 500; ++number) {
    kernel.lines.push_back({Location{0, number}, "Gather", {20'000, 20'000, 20}});
    results.files[0].text += "step();\n";
  }
  return results;
}

size_t StepsIn(const std::string& text) {
  return std::ranges::count_if(SourceLines(text),
                               [](std::string_view row) { return row.ends_with("step();"); });
}

TEST(Views, ShowAFlatKernelsLines) {
  EXPECT_GE(StepsIn(ListingOf(FlatResults())), 450U);
  EXPECT_EQ(StepsIn(HotspotsOf(FlatResults())), 6U);
}

TEST(Listing, IsTheSameHoweverTheFileWasSaved) {
  Results results = GatherResults();
  std::string& text = results.files[0].text;
  text =
      absl::StrReplaceAll(text.substr(0, text.find("\n// filler 14")), {{"\n  ", "\n    "}}) + "\n";
  const std::string clean = ListingOf(results);
  text.pop_back();
  text = "\uFEFF" + absl::StrReplaceAll(text, {{"\n    ", "\r\n\t"}, {"\n", "\r\n"}});
  EXPECT_EQ(ListingOf(results), clean);
}

TEST(Listing, ExplainsBytesThatAreNotUtf8) {
  Results results = GatherResults();
  absl::StrReplaceAll({{"filler 9", "caf\xe9 9"}}, &results.files[0].text);
  EXPECT_EQ(RowWith(ListingOf(results), "caf"), "9 // caf� 9");
  EXPECT_THAT(ListingOf(results), HasSubstr("not UTF-8"));
}

TEST(Listing, GivesLineNumbersWhereTheTextIsMissingOrTooShort) {
  Results results = GatherResults();
  results.files[0] = {.path = "/src/gather.cu"};
  results.kernels[0].lines[0].location->line = UINT32_MAX;
  EXPECT_THAT(ListingOf(results), HasSubstr("--source-map"));
  EXPECT_THAT(RowWith(ListingOf(results), "12%"), testing::EndsWith(" 11▸"));
  results.files[0] = {"/src/gather.cu", true, SourceFile::Text::kEdited, "one line"};
  EXPECT_THAT(ListingOf(results), HasSubstr("edited since the build"));
  EXPECT_THAT(ListingOf(results), HasSubstr("4294967295"));
}

TEST(Listing, PutsInstructionsUnderTheirLine) {
  const Disassembly sass = {{{7, "_Z6GatherPfS_"}, {{0x10, "LDG.E R2, [R4.64]"}}}};
  std::ostringstream out;
  WriteListing(out, GatherResults(), {}, &sass);
  const std::string text = out.str();
  EXPECT_LT(text.find("in[index"), text.find("0010 LDG.E R2, [R4.64]"));
  EXPECT_LT(text.find("0010 LDG.E R2, [R4.64]"), text.find("Scale(bias)"));
  EXPECT_THAT(text, HasSubstr("0030 FMUL"));
}

}  // namespace
}  // namespace warpline::report
