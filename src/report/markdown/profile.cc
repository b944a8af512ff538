#include <algorithm>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/caller_phrases.h"
#include "report/markdown/document.h"
#include "report/markdown/parts.h"
#include "report/markdown/syntax.h"
#include "report/notes.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/resource_phrases.h"
#include "report/selection.h"
#include "report/text/callers.h"
#include "report/text/text_view.h"

namespace warpline::report {
namespace markdown {
namespace {

class ProfileMarkdown {
 public:
  ProfileMarkdown(const Results& results, const ReportOptions& options)
      : results_(results), options_(options), view_(text_, results, {.width = kFencedWidth}) {}

  void Write(std::ostream& out) {
    AddHeadline();
    AddWarnings(document_, results_.warnings);
    if (options_.by == RankBy::kKernel) {
      AddKernels();
    } else {
      AddRanking(Priority::kTable, options_.by, options_.top == 0 ? kDefaultRanked : options_.top);
    }
    AddEnding(document_, results_.warnings, view_);
    document_.Write(out);
  }

 private:
  // What the view has written since the last call, as a code block.
  std::string TakeFenced() { return Fenced(std::exchange(text_, {}).str()); }

  void AddNote(Priority priority, const std::string& text) {
    if (!text.empty()) document_.Add(priority, Content::kNote, "\n" + Prose(text) + "\n");
  }

  void AddHeadline() {
    std::vector<std::string> parts = Headline(results_);
    for (std::string& part : parts) part = Prose(part);
    document_.Add(Priority::kHeadline, Content::kNote,
                  absl::StrCat("## warpline profile\n\n", absl::StrJoin(parts, " · "), "\n"));
    AddNote(Priority::kHeadline, FilterText(results_));
    if (results_.processes.size() > 1) {
      AddNote(Priority::kNotes, absl::StrJoin(RunRemarks(results_), " "));
    }
  }

  // The table sums up the rows that it leaves out, so it is shortened until it fits.
  void AddRanking(Priority priority, RankBy by, size_t top) {
    constexpr size_t kMostRanked = 100;
    constexpr size_t kMostBytes = kByteLimit * 2 / 3;
    for (size_t rows = std::min(top, kMostRanked);; --rows) {
      WriteRanking(view_, by, rows);
      const std::string table = TakeFenced();
      if (table.size() > kMostBytes && rows > 1) continue;
      const char* title = by == RankBy::kCaller ? "the host line that launched it" : "range";
      return document_.Add(priority, Content::kCallers,
                           absl::StrCat("\n### GPU time by ", title, "\n", table));
    }
  }

  void AddKernels() {
    const std::vector<ShownKernel> kernels =
        HotspotKernels(results_, std::min(options_.top, kMostRows));
    const KernelNotes notes(results_, kernels, kDefaultFindings);
    AddTable(kernels);
    if (CallersSayMore(results_)) AddRanking(Priority::kCallers, RankBy::kCaller, kLeadingCallers);
    size_t sections = 0;
    for (const ShownKernel& shown : kernels) {
      if (shown.has_section) AddSection(SectionPriority(sections++), shown, notes);
    }
    const char* heading = "\n### Notes\n\n";
    for (const KernelNotes::Listed& note : notes.listed()) {
      document_.Add(Priority::kNotes, Content::kNote,
                    absl::StrCat(std::exchange(heading, ""), "- ", KernelNumbersText(note.numbers),
                                 ": ", Prose(note.text), "\n"));
    }
  }

  void AddTable(const std::vector<ShownKernel>& kernels) {
    const char* header =
        "\n| # | Kernel | Time | Share | Launches | Per launch | Verdict |\n"
        "|--:|---|--:|--:|--:|--:|---|\n";
    for (const ShownKernel& shown : kernels) {
      const Kernel& kernel = *shown.kernel;
      const KernelCells cells = CellsOf(results_, kernel);
      document_.Add(
          Priority::kTable, Content::kKernelRow,
          std::exchange(header, "") +
              TableRow({absl::StrCat(shown.number), Code(kernel.short_name),
                        Prose(cells.time + " " + cells.error), Prose(cells.share), cells.launches,
                        Prose(cells.per_launch), Prose(kernel.verdict.summary)}));
      if (IsEstimated(kernel) && kernel.cost.time_ns > 0)
        view_.Explain(kEstimateMark, kEstimateMeaning);
      if (!cells.error.empty()) view_.Explain("± after a time", kTimeErrorMeaning);
    }
    AddNote(Priority::kHeadline, OtherKernelsText(results_, kernels.size()));
  }

  void AddSection(Priority priority, const ShownKernel& shown, const KernelNotes& notes) {
    const Kernel& kernel = *shown.kernel;
    document_.Add(priority, Content::kKernelSection,
                  SectionHeading(shown.number, kernel.short_name, kernel.verdict));
    AddFindings(document_, priority, results_, kernel, options_.source_root);
    if (HasLines(kernel)) {
      document_.Add(priority, Content::kLines, HotLinesBlock(view_, text_, kernel, options_));
    } else if (!WholeKernelFigures(kernel).empty()) {
      view_.WriteKernelWhole(kernel);
      document_.Add(priority, Content::kNote, TakeFenced());
    }
    for (const std::string& role : RoleSentences(results_, kernel)) AddNote(priority, role);
    AddNote(priority, view_.ExplainedCallers(kernel));
    for (const std::string& note : notes.InSection(shown)) AddNote(priority, note);
    view_.ExplainCountsSource(kernel);
  }

  const Results& results_;
  const ReportOptions& options_;
  std::ostringstream text_;
  TextView view_;  // Writes to `text_`.
  Document document_;
};

}  // namespace
}  // namespace markdown

void WriteMarkdown(std::ostream& out, const Results& results, const ReportOptions& options) {
  markdown::ProfileMarkdown(results, options).Write(out);
}

}  // namespace warpline::report
