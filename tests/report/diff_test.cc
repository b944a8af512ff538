#include "report/diff.h"

#include <gtest/gtest.h>

#include <sstream>
#include <string>

#include "tests/report/made_up.h"

namespace warpline::report {
namespace {

// A kernel that got slower on one of its two lines, and one that is new.
Comparison SlowerStep(const std::string& text = "b = relax(a);") {
  const Difference slower{1'000'000, 1'200'000, 20'000, Change::kSlower};
  return {.time = {1'000'000, 1'250'000, 20'000, Change::kSlower},
          .kernels = {{.short_name = "step",
                       .time = slower,
                       .lines = {{.file = "/src/a.cu",
                                  .old_number = 2,
                                  .new_number = 12,
                                  .text = text,
                                  .edited = true,
                                  .time = {100'000, 300'000, 10'000, Change::kSlower}},
                                 {.function = "helper", .time = {900'000, 900'000, 30'000}}}},
                      {.short_name = "fill", .time = {{}, 50'000, 0, Change::kAdded}}}};
}

std::string DiffOf(decltype(&WriteDiffText) write, const Comparison& comparison,
                   const ReportOptions& options = {}) {
  std::ostringstream out;
  write(out, comparison, options);
  return out.str();
}

TEST(Diff, ShowsWhatChangedAndWhereTheLineWent) {
  EXPECT_EQ(DiffOf(WriteDiffText, SlowerStep()),
            "GPU time 1.00 ms → 1.25 ms · +25.0% · noise ±20.0 µs\n"
            "\n"
            "      old      new        change  kernel, and its lines\n"
            "  1.00 ms  1.20 ms        +20.0%  step\n"
            "   100 µs   300 µs   3.0x slower    a.cu:2→12 (edited)  b = relax(a);\n"
            "        –  50.0 µs         added  fill\n");
}

TEST(Diff, ShowsLinesWithinTheNoiseOnRequest) {
  EXPECT_EQ(RowWith(DiffOf(WriteDiffText, SlowerStep(), {.top = 2}), "helper"),
            "900 µs 900 µs within noise helper (no line)");
}

TEST(Diff, ByCallerShowsHostLinesInPlaceOfKernels) {
  Comparison comparison = SlowerStep();
  EXPECT_NE(RowWith(DiffOf(WriteDiffText, comparison, {.by = RankBy::kCaller}), "has no callers"),
            "");
  comparison.callers = {
      {.operator_name = "aten::mm", .time = {1000, 1001, 50, Change::kUnchanged, true}}};
  const std::string text = DiffOf(WriteDiffText, comparison, {.by = RankBy::kCaller});
  EXPECT_EQ(RowWith(text, "aten::mm"), "~1.00 µs 1.00 µs within noise aten::mm");
  EXPECT_EQ(RowWith(text, "step"), "");
}

TEST(Diff, SourceTextCannotSteerATerminal) {
  for (const auto write : {WriteDiffText, WriteDiffJson}) {
    EXPECT_EQ(DiffOf(write, SlowerStep("\x1b[31m")).find('\x1b'), std::string::npos);
  }
}

TEST(Diff, JsonHasNullForWhatOneSideLacks) {
  EXPECT_NE(DiffOf(WriteDiffJson, SlowerStep())
                .find(R"("old_ns":null,"new_ns":50000,"noise_ns":0,"change":"added")"),
            std::string::npos);
}

}  // namespace
}  // namespace warpline::report
