#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/caller_phrases.h"
#include "report/diff.h"
#include "report/numbers.h"
#include "report/selection.h"
#include "report/text.h"

namespace warpline::report {
namespace {

constexpr size_t kDiffKernels = 20;
constexpr size_t kDiffLines = 8;
constexpr size_t kDiffTimeWidth = 9;
constexpr size_t kChangeWidth = 14;
constexpr size_t kFiguresWidth = 2 * kDiffTimeWidth + kChangeWidth + 2;

std::string TimeOrDash(std::optional<uint64_t> ns) {
  if (!ns) return kUnknown;
  return *ns == 0 ? kZero : Duration(static_cast<double>(*ns));
}

std::string ChangeText(const Difference& time) {
  if (time.change == Change::kUnchanged) {
    return time.noise_ns == 0 && !(time.old_ns && time.new_ns) ? "unknown" : "within noise";
  }
  const auto old_ns = static_cast<double>(time.old_ns.value_or(0));
  const auto new_ns = static_cast<double>(time.new_ns.value_or(0));
  if (old_ns == 0 || new_ns == 0) return NameOf(time.change);
  const double factor = std::max(old_ns, new_ns) / std::min(old_ns, new_ns);
  if (factor >= 2) return absl::StrCat(Factor(factor), " ", NameOf(time.change));
  return absl::StrFormat("%+.1f%%", 100 * (new_ns / old_ns - 1));
}

Style ChangeStyle(Change change) {
  if (change == Change::kUnchanged) return Style::kDim;
  return change == Change::kSlower || change == Change::kAdded ? Style::kHot : Style::kGood;
}

std::string DiffHeadline(const Difference& time) {
  if (!time.old_ns || !time.new_ns) return "Nothing to compare: a profile has no kernels.";
  // Noise is summed over the kernels that both sides have, and there may be none.
  const std::string noise = time.noise_ns == 0 ? "" : " · noise ±" + TimeOrDash(time.noise_ns);
  return absl::StrCat("GPU time ", TimeOrDash(time.old_ns), " → ", TimeOrDash(time.new_ns), " · ",
                      ChangeText(time), noise);
}

// "solve.cu:11→21", with the line's text.
std::string LineLabel(const LineComparison& line) {
  const std::optional<uint32_t> number = line.new_number ? line.new_number : line.old_number;
  if (!number) return Printable(line.function) + " (no line)";
  std::string label = Printable(BaseName(line.file)) + ":";
  if (line.old_number && line.old_number != number) absl::StrAppend(&label, *line.old_number, "→");
  absl::StrAppend(&label, *number, line.edited ? " (edited)" : "");
  return line.text.empty() ? label : absl::StrCat(label, "  ", Printable(line.text));
}

class DiffText {
 public:
  DiffText(std::ostream& out, const ReportOptions& options)
      : out_(out),
        options_(options),
        width_(options.width == 0 ? kPageWidth : std::max(options.width, 2 * kFiguresWidth)) {}

  void Write(const Comparison& comparison) {
    out_ << Paint(DiffHeadline(comparison.time), Style::kBold, options_.color) << '\n';
    const auto shown = Top(comparison.kernels, options_.top == 0 ? kDiffKernels : options_.top);
    if (!shown.empty()) {
      const std::string heading = AlignRight("old", kDiffTimeWidth) +
                                  AlignRight("new", kDiffTimeWidth) +
                                  AlignRight("change", kChangeWidth);
      out_ << '\n' << Paint(heading, Style::kDim, options_.color) << '\n';
    }
    for (const KernelComparison& kernel : shown) WriteKernel(kernel);
    if (const size_t rest = comparison.kernels.size() - shown.size(); rest > 0) {
      out_ << "… " << Counted(rest, "more kernel") << ". --top or --kernel shows them.\n";
    }
    WriteCallers(comparison.callers);
    if (!comparison.warnings.empty()) out_ << '\n';
    for (const Warning& warning : comparison.warnings) {
      out_ << Wrap(warning.is_note ? "note: " : "warning: ", Printable(warning.message), width_);
    }
  }

 private:
  void WriteRow(const Difference& time, std::string_view label, Style style) {
    out_ << AlignRight(TimeOrDash(time.old_ns), kDiffTimeWidth)
         << AlignRight(TimeOrDash(time.new_ns), kDiffTimeWidth)
         << Paint(AlignRight(ChangeText(time), kChangeWidth), ChangeStyle(time.change),
                  options_.color)
         << "  " << Paint(Clip(label, width_ - kFiguresWidth), style, options_.color) << '\n';
  }

  void WriteRemark(const std::string& text) {
    out_ << Wrap(std::string(kFiguresWidth + 2, ' '), Printable(text), width_);
  }

  void WriteCallers(const std::vector<CallerComparison>& callers) {
    const auto changed =
        static_cast<size_t>(std::ranges::count_if(callers, [](const CallerComparison& each) {
          return each.time.change != Change::kUnchanged;
        }));
    const size_t shown =
        options_.top == 0 ? std::min(changed, kDiffLines) : std::min(callers.size(), options_.top);
    if (shown == 0) return;
    out_ << '\n'
         << std::string(kFiguresWidth, ' ')
         << Paint("The host lines that launch them", Style::kBold, options_.color) << '\n';
    for (const CallerComparison& caller : Top(callers, shown)) {
      const std::string text = caller.frame ? FrameText(*caller.frame) : "";
      WriteRow(caller.time,
               Printable(!caller.frame  ? caller.operator_name
                         : text.empty() ? FrameName(*caller.frame)
                                        : FramePlace(*caller.frame) + "  " + text),
               Style::kPlain);
    }
    if (changed > shown)
      WriteRemark(absl::StrCat("… ", Counted(changed - shown, "more line"), " changed"));
  }

  void WriteKernel(const KernelComparison& kernel) {
    WriteRow(kernel.time, Printable(kernel.short_name), Style::kBold);
    if (kernel.old_launches && kernel.new_launches && kernel.old_launches != kernel.new_launches) {
      WriteRemark(absl::StrCat(Grouped(*kernel.old_launches), " → ",
                               Counted(*kernel.new_launches, "launch", "launches")));
    }
    const std::string& was = kernel.old_verdict.summary;
    const std::string& now = kernel.new_verdict.summary;
    if (kernel.time.change != Change::kUnchanged && !was.empty() && !now.empty() && was != now) {
      WriteRemark(absl::StrCat("was ", was, ", now ", now));
    }
    // Lines within the noise are shown only on request.
    size_t more = 0;
    for (size_t i = 0; i < kernel.lines.size(); ++i) {
      const LineComparison& line = kernel.lines[i];
      const bool changed = line.time.change != Change::kUnchanged;
      if (i < options_.top || (options_.top == 0 && changed && i < kDiffLines)) {
        WriteRow(line.time, "  " + LineLabel(line), Style::kPlain);
      } else if (changed) {
        ++more;
      }
    }
    if (more > 0) WriteRemark(absl::StrCat("… ", Counted(more, "more line"), " changed"));
  }

  std::ostream& out_;
  const ReportOptions& options_;
  const size_t width_;
};

}  // namespace

void WriteDiffText(std::ostream& out, const Comparison& comparison, const ReportOptions& options) {
  DiffText(out, options).Write(comparison);
}

}  // namespace warpline::report
