#include "report/text/count_table.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/selection.h"
#include "report/text/line_labels.h"

namespace warpline::report {
namespace {

std::vector<const Line*> LinesWithCounts(const Kernel& kernel) {
  std::vector<const Line*> lines;
  for (const Line& line : kernel.lines) {
    if (HasCountsToShow(line)) lines.push_back(&line);
  }
  return lines;
}

void WriteCountTable(TextView& view, const Kernel& kernel, std::span<const Line* const> lines,
                     bool with_patterns) {
  const bool conflicts = HasBankConflicts(kernel);
  const LineLabels labels(view, lines);
  const std::string titles = absl::StrCat("  ", std::string(kWorkTitles), "  threads  coalesced",
                                          conflicts ? "  conflicts  " : "  ");
  const size_t room = view.width() - Width(titles);
  view.WriteRow(view.Painted(titles + ClipStart(labels.FileName(), room), Style::kDim));
  for (const Line* line : lines) {
    const Cost& cost = line->cost;
    view.WriteRow(absl::StrCat(
        "  ", view.WorkCells(cost), view.ThreadsCell(cost, 9), view.CoalescedCell(cost, 11),
        conflicts ? view.ConflictsCell(cost, 11) : "", "  ", Clip(labels.Of(*line), room)));
    for (const AccessPattern& pattern : line->patterns) {
      if (!with_patterns || pattern.text.empty()) continue;
      view.WriteParagraph("    ↳ ", PatternText(pattern), Style::kAccent);
    }
  }
  view.ExplainCounts("coalesced", conflicts ? "conflicts" : "");
}

}  // namespace

void WriteBusiestLines(TextView& view, const Kernel& kernel, size_t top) {
  const std::vector<const Line*> lines = LinesWithCounts(kernel);
  const std::span<const Line* const> shown = Top(lines, top);
  WriteCountTable(view, kernel, shown, /*with_patterns=*/false);
  if (shown.size() == lines.size()) return;
  view.WriteParagraph("  ", "… " + Counted(lines.size() - shown.size(), "other line"), Style::kDim);
}

void WriteCountedLines(TextView& view, const Kernel& kernel) {
  std::vector<const Line*> lines = LinesWithCounts(kernel);
  // The file of the busiest line comes first, and code without a line last.
  const auto busiest =
      std::ranges::find_if(lines, [](const Line* line) { return line->location.has_value(); });
  const uint32_t first_file =
      busiest == lines.end() ? 0 : (*busiest)->location.value_or(Location{}).file;
  std::ranges::stable_sort(lines, {}, [&](const Line* line) {
    const Location at = line->location.value_or(Location{});
    return std::tuple(!line->location, at.file != first_file, at.file, at.line);
  });
  WriteCountTable(view, kernel, lines, /*with_patterns=*/true);
}

}  // namespace warpline::report
