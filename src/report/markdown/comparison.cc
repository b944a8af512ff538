#include <algorithm>
#include <sstream>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/diff.h"
#include "report/diff_phrases.h"
#include "report/markdown/document.h"
#include "report/markdown/parts.h"
#include "report/markdown/syntax.h"
#include "report/numbers.h"
#include "report/selection.h"
#include "report/text/diff_text.h"

namespace warpline::report {
namespace markdown {
namespace {

class ComparisonMarkdown {
 public:
  ComparisonMarkdown(const Comparison& comparison, const Results& new_results,
                     const ReportOptions& options)
      : comparison_(comparison),
        new_results_(new_results),
        options_(options),
        view_(text_, new_results, {.width = kFencedWidth}) {}

  void Write(std::ostream& out) {
    document_.Add(Priority::kHeadline, Content::kNote,
                  "## warpline comparison\n\n" + Prose(DiffHeadline(comparison_.time)) + "\n");
    view_.Explain("old, new",
                  "time over all launches; a line's time includes the waits that it caused");
    view_.Explain("noise", "how far two runs of the same code may differ");
    if (HasEstimates(comparison_)) view_.Explain(kEstimateMark, kDiffEstimateMeaning);
    AddWarnings(document_, comparison_.warnings);
    if (options_.by == RankBy::kKernel) AddKernels();
    AddCallers();
    AddEnding(document_, comparison_.warnings, view_);
    document_.Write(out);
  }

 private:
  void AddKernels() {
    const auto kernels =
        Top(comparison_.kernels, options_.top == 0 ? kMostRows : std::min(options_.top, kMostRows));
    const char* header =
        "\n| # | Kernel | Old | New | Change | Remarks |\n|--:|---|--:|--:|--:|---|\n";
    for (size_t i = 0; i < kernels.size(); ++i) {
      const Difference& time = kernels[i].time;
      const std::string change = Prose(ChangeText(time));
      document_.Add(Priority::kTable, Content::kKernelRow,
                    std::exchange(header, "") +
                        TableRow({absl::StrCat(i + 1), Code(kernels[i].short_name),
                                  Prose(OldTime(time)), Prose(NewTime(time)),
                                  time.change == Change::kUnchanged ? change : "**" + change + "**",
                                  Prose(absl::StrJoin(ChangeRemarks(kernels[i]), "; "))}));
    }
    if (const auto rest = std::span(comparison_.kernels).subspan(kernels.size()); !rest.empty()) {
      const auto changed = std::ranges::count_if(rest, [](const KernelComparison& each) {
        return each.time.change != Change::kUnchanged;
      });
      document_.Add(Priority::kHeadline, Content::kNote,
                    absl::StrCat("\n", Counted(rest.size(), "more kernel"), ", of which ", changed,
                                 " changed.\n"));
    }
    for (size_t i = 0; i < kernels.size(); ++i) AddSection(i + 1, kernels[i]);
  }

  // A kernel that changed is described as it is now, since that is what a reader can act on.
  void AddSection(size_t number, const KernelComparison& kernel) {
    std::ostringstream lines;
    WriteChangedLines(lines, kernel,
                      {.top = std::min(options_.top, kMostLines), .width = kFencedWidth});
    const bool has_lines = !lines.view().empty();
    if (!kernel.new_kernel || (kernel.time.change == Change::kUnchanged && !has_lines)) return;
    const Priority priority = SectionPriority(sections_++);
    document_.Add(priority, Content::kKernelSection,
                  SectionHeading(number, kernel.short_name, kernel.new_verdict));
    const Kernel& now = new_results_.kernels[*kernel.new_kernel];
    AddFindings(document_, priority, new_results_, now, options_.source_root);
    if (has_lines) {
      document_.Add(priority, Content::kLines, Fenced(lines.view()));
    } else if (HasLines(now)) {
      document_.Add(priority, Content::kLines, HotLinesBlock(view_, text_, now, options_));
    }
  }

  void AddCallers() {
    std::ostringstream callers;
    WriteChangedCallers(
        callers, comparison_.callers,
        {.top = std::min(options_.top, kMostRows), .width = kFencedWidth, .by = options_.by});
    if (callers.view().empty()) return;
    document_.Add(options_.by == RankBy::kKernel ? Priority::kCallers : Priority::kTable,
                  Content::kCallers,
                  "\n### GPU time by the host line that launched it\n" + Fenced(callers.view()));
  }

  const Comparison& comparison_;
  const Results& new_results_;
  const ReportOptions& options_;
  std::ostringstream text_;
  TextView view_;  // Writes to `text_`.
  Document document_;
  size_t sections_ = 0;
};

}  // namespace
}  // namespace markdown

void WriteDiffMarkdown(std::ostream& out, const Comparison& comparison, const Results& new_results,
                       const ReportOptions& options) {
  markdown::ComparisonMarkdown(comparison, new_results, options).Write(out);
}

}  // namespace warpline::report
