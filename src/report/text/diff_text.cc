#include "report/text/diff_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "report/caller_phrases.h"
#include "report/diff.h"
#include "report/diff_phrases.h"
#include "report/numbers.h"
#include "report/selection.h"
#include "report/text.h"

namespace warpline::report {
namespace {

constexpr size_t kDiffRows = 20;
constexpr size_t kDiffLines = 8;
constexpr size_t kDiffTimeWidth = 9;
constexpr size_t kChangeWidth = 14;
constexpr size_t kFiguresWidth = 2 * kDiffTimeWidth + kChangeWidth + 2;

Style ChangeStyle(Change change) {
  if (change == Change::kUnchanged) return Style::kDim;
  return change == Change::kSlower || change == Change::kAdded ? Style::kHot : Style::kGood;
}

// "solve.cu:11→21", with the line's text.
std::string LineLabel(const LineComparison& line) {
  const std::optional<uint32_t> number = line.new_number ? line.new_number : line.old_number;
  if (!number) return Printable(line.function) + " (no line)";
  std::string label = Printable(FileLabel(line.file)) + ":";
  if (line.old_number && line.old_number != number) absl::StrAppend(&label, *line.old_number, "→");
  absl::StrAppend(&label, *number, line.edited ? " (edited)" : "");
  return line.text.empty() ? label : absl::StrCat(label, "  ", Printable(line.text));
}

std::string CallerLabel(const CallerComparison& caller) {
  if (!caller.frame) return Printable(caller.operator_name);
  const std::string text = FrameText(*caller.frame);
  return Printable(text.empty() ? FrameName(*caller.frame)
                                : FramePlace(*caller.frame) + "  " + text);
}

template <typename Row>
size_t CountChanged(const std::vector<Row>& rows) {
  return std::ranges::count_if(
      rows, [](const Row& row) { return row.time.change != Change::kUnchanged; });
}

class DiffText {
 public:
  DiffText(std::ostream& out, const ReportOptions& options)
      : out_(out),
        options_(options),
        width_(options.width == 0 ? kPageWidth : std::max(options.width, 2 * kFiguresWidth)) {}

  void Write(const Comparison& comparison) {
    out_ << Paint(DiffHeadline(comparison.time), Style::kBold, options_.color) << '\n';
    if (options_.by == RankBy::kKernel) WriteKernels(comparison.kernels);
    WriteCallers(comparison.callers);
    if (!comparison.warnings.empty()) out_ << '\n';
    for (const Warning& warning : comparison.warnings) {
      out_ << Wrap(warning.is_note ? "note: " : "warning: ", Printable(warning.message), width_);
    }
    if (HasEstimates(comparison)) {
      out_ << '\n'
           << Paint(absl::StrCat(kEstimateMark, "  ", kDiffEstimateMeaning), Style::kDim,
                    options_.color)
           << '\n';
    }
  }

  void WriteLines(const KernelComparison& kernel) {
    const size_t shown = RowsToShow(kernel.lines);
    if (shown == 0) return;
    WriteTitles("line");
    WriteLineRows(kernel, shown, "");
  }

  void WriteCallers(const std::vector<CallerComparison>& callers) {
    const bool asked = options_.by == RankBy::kCaller;
    if (asked && callers.empty()) {
      out_ << "\nThere are no host lines to compare, because a profile has no callers.\n";
    }
    const size_t shown =
        asked && options_.top == 0 ? std::min(callers.size(), kDiffRows) : RowsToShow(callers);
    if (shown == 0) return;
    WriteTitles("launched from");
    for (const CallerComparison& caller : Top(callers, shown)) {
      WriteRow(caller.time, CallerLabel(caller), Style::kPlain);
    }
    WriteMoreChanged(CountChanged(callers), shown);
    if (const size_t rest = callers.size() - std::max(shown, CountChanged(callers));
        asked && rest > 0) {
      WriteRemark(absl::StrCat("… ", Counted(rest, "more line"), " within noise"));
    }
  }

 private:
  // Rows within the noise are shown only on request.
  template <typename Row>
  size_t RowsToShow(const std::vector<Row>& rows) const {
    return options_.top == 0 ? std::min(CountChanged(rows), kDiffLines)
                             : std::min(rows.size(), options_.top);
  }

  void WriteTitles(const char* label) {
    const std::string titles =
        absl::StrCat(AlignRight("old", kDiffTimeWidth), AlignRight("new", kDiffTimeWidth),
                     AlignRight("change", kChangeWidth), "  ", label);
    out_ << '\n' << Paint(titles, Style::kDim, options_.color) << '\n';
  }

  void WriteRow(const Difference& time, std::string_view label, Style style) {
    out_ << AlignRight(OldTime(time), kDiffTimeWidth) << AlignRight(NewTime(time), kDiffTimeWidth)
         << Paint(AlignRight(ChangeText(time), kChangeWidth), ChangeStyle(time.change),
                  options_.color)
         << "  " << Paint(Clip(label, width_ - kFiguresWidth), style, options_.color) << '\n';
  }

  void WriteRemark(const std::string& text) {
    out_ << Wrap(std::string(kFiguresWidth + 2, ' '), Printable(text), width_);
  }

  void WriteMoreChanged(size_t changed, size_t shown) {
    if (changed > shown)
      WriteRemark(absl::StrCat("… ", Counted(changed - shown, "more line"), " changed"));
  }

  void WriteLineRows(const KernelComparison& kernel, size_t shown, const std::string& indent) {
    for (const LineComparison& line : std::span(kernel.lines).first(shown)) {
      WriteRow(line.time, indent + LineLabel(line), Style::kPlain);
    }
    WriteMoreChanged(CountChanged(kernel.lines), shown);
  }

  void WriteKernels(const std::vector<KernelComparison>& kernels) {
    const auto shown = Top(kernels, options_.top == 0 ? kDiffRows : options_.top);
    if (!shown.empty()) WriteTitles("kernel, and its lines");
    for (const KernelComparison& kernel : shown) {
      WriteRow(kernel.time, ClipKernelName(Printable(kernel.short_name), width_ - kFiguresWidth),
               Style::kBold);
      for (const std::string& remark : ChangeRemarks(kernel)) WriteRemark(remark);
      WriteLineRows(kernel, RowsToShow(kernel.lines), "  ");
    }
    if (const size_t rest = kernels.size() - shown.size(); rest > 0) {
      out_ << "… " << Counted(rest, "more kernel") << ". --top or --kernel shows them.\n";
    }
  }

  std::ostream& out_;
  const ReportOptions& options_;
  const size_t width_;
};

}  // namespace

void WriteChangedLines(std::ostream& out, const KernelComparison& kernel,
                       const ReportOptions& options) {
  DiffText(out, options).WriteLines(kernel);
}

void WriteChangedCallers(std::ostream& out, const std::vector<CallerComparison>& callers,
                         const ReportOptions& options) {
  DiffText(out, options).WriteCallers(callers);
}

void WriteDiffText(std::ostream& out, const Comparison& comparison, const ReportOptions& options) {
  DiffText(out, options).Write(comparison);
}

}  // namespace warpline::report
