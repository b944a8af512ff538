#include "report/text/text_view.h"

#include <algorithm>
#include <map>
#include <ostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/caller_phrases.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/resource_phrases.h"
#include "report/selection.h"

namespace warpline::report {
namespace {

constexpr size_t kLeastWidth = 80;
// With fewer, a share of a line's samples says little more than which reason leads.
constexpr double kSamplesForStallShare = 20;

}  // namespace

TextView::TextView(std::ostream& out, const Results& results, const ReportOptions& options)
    : out_(out),
      results_(results),
      color_(options.color),
      width_(options.width == 0 ? kPageWidth : std::max(options.width, kLeastWidth)),
      sources_(results.files) {}

void TextView::WriteRow(std::string_view row) {
  out_ << row.substr(0, row.find_last_not_of(' ') + 1) << '\n';
}

void TextView::WriteParagraph(std::string_view lead, std::string_view text, Style style) {
  const std::string wrapped = Wrap(lead, Printable(text), width_);
  for (const std::string_view row : SourceLines(wrapped)) WriteRow(Painted(row, style));
}

void TextView::WriteHeader() {
  WriteParagraph("", absl::StrJoin(Headline(results_), " · "), Style::kBold);
  for (const std::string& remark : RunRemarks(results_)) WriteParagraph("", remark, Style::kDim);
  if (const std::string filter = FilterText(results_); !filter.empty())
    WriteParagraph("", filter, Style::kDim);
}

void TextView::WriteKernelHeading(const ShownKernel& shown) {
  const Kernel& kernel = *shown.kernel;
  const std::string lead = absl::StrCat(shown.number, ". ");
  const std::string name = Printable(kernel.short_name);
  const std::string time = KernelTime(kernel, kernel.cost.time_ns) + "   ";
  const std::string verdict = Clip(Printable(kernel.verdict.summary), width_ - Width(time) - 3);
  WriteRow("");
  const bool fits = Width(lead + name) + 3 + Width(time) + Width(verdict) <= width_;
  if (!fits) WriteParagraph(lead, name, Style::kBold);
  WriteRow((fits ? lead + Painted(name, Style::kBold) + "   " : "  ") + time +
           Painted(verdict, Style::kAccent));
}

void TextView::WriteKernelWhole(const Kernel& kernel) {
  for (const StallShare& waiting : Top(kernel.waiting, kLeadingWaits)) {
    reason_by_words_.emplace(waiting.words, waiting.reason);
  }
  const std::vector<std::string> figures = WholeKernelFigures(kernel);
  if (!figures.empty()) WriteParagraph("  ", absl::StrJoin(figures, " · "));
}

void TextView::WriteFindings(const ShownKernel& shown, size_t most) {
  const Kernel& kernel = *shown.kernel;
  const std::span<const Finding> findings = Top(kernel.findings, most);
  for (const Finding& finding : findings) {
    const std::string place =
        finding.line ? LineName(results_, kernel.lines[*finding.line]) + " " : "";
    std::string text = place + FindingAndWorthText(results_, kernel, finding);
    const auto [first, is_new] = kernel_by_fix_.emplace(finding.fix, shown.number);
    if (!finding.fix.empty() && !is_new) {
      absl::StrAppend(
          &text, " The fix is the same as ",
          first->second == shown.number ? "above" : absl::StrCat("for kernel ", first->second),
          ".");
    }
    WriteParagraph("  ▸ ", text, Style::kWarm);
    if (!finding.fix.empty() && is_new) WriteParagraph("    ", finding.fix);
  }
  if (const size_t rest = kernel.findings.size() - findings.size(); rest > 0) {
    WriteParagraph("  … ", Counted(rest, "more finding") + ", which `warpline annotate` lists.",
                   Style::kDim);
  }
}

void TextView::WriteKernelNotes(const Kernel& kernel, const std::vector<std::string>& notes) {
  for (const std::string& role : RoleSentences(results_, kernel)) WriteParagraph("  ", role);
  if (const std::string callers = ExplainedCallers(kernel); !callers.empty())
    WriteParagraph("  ", callers);
  for (const std::string& note : notes) WriteParagraph("  ", note, Style::kDim);
  ExplainCountsSource(kernel);
}

void TextView::WriteListedNotes(const KernelNotes& notes) {
  if (!notes.listed().empty()) WriteRow("");
  for (const KernelNotes::Listed& note : notes.listed()) {
    WriteParagraph("", KernelNumbersText(note.numbers) + ":");
    WriteParagraph("  ", note.text, Style::kDim);
  }
}

void TextView::WriteFooter() {
  if (!results_.warnings.empty()) WriteRow("");
  for (const bool notes : {false, true}) {
    for (const Warning& warning : results_.warnings) {
      if (warning.is_note != notes) continue;
      WriteParagraph(notes ? "note: " : "warning: ", warning.message,
                     notes ? Style::kDim : Style::kWarm);
    }
  }
  const auto legend = Legend();
  if (!legend.empty()) WriteRow("");
  for (const auto& [term, meaning] : legend) {
    WriteParagraph(AlignRight(term, 10) + "  ", meaning, Style::kDim);
  }
}

std::vector<std::pair<std::string, std::string>> TextView::Legend() const {
  auto legend = legend_;
  std::map<std::string, std::vector<std::string>> words_by_reason;
  for (const auto& [words, reason] : reason_by_words_) words_by_reason[reason].push_back(words);
  std::vector<std::string> names;
  for (const auto& [reason, words] : words_by_reason) {
    if (words.size() > 1) {
      names.push_back(absl::StrJoin(words, " and ") + " = kinds of " + reason);
    } else if (words.front() != reason) {
      names.push_back(words.front() + " = " + reason);
    }
  }
  std::ranges::sort(names);
  if (!names.empty()) {
    legend.emplace_back("waiting on", "in NVIDIA's terms, " + absl::StrJoin(names, ", "));
  }
  return legend;
}

void TextView::ExplainCounts(std::string_view coalesced, std::string_view conflicts) {
  Explain("threads", "how many of a warp's 32 threads ran the line, on average");
  Explain(coalesced, "the share of the global memory traffic that was needed; 100% is ideal");
  if (!conflicts.empty()) {
    Explain(conflicts,
            "how many times more passes shared memory took than it would without bank conflicts");
  }
  Explain(absl::StrCat(kZero, " ", kUnknown),
          absl::StrCat(kZero, " is zero, and ", kUnknown, " is unknown"));
}

std::string TextView::ExplainedCallers(const Kernel& kernel) {
  std::string callers = CallersSentence(results_, kernel);
  if (callers.find(kApportionedMark) != std::string::npos)
    Explain(kApportionedMark, kApportionedMeaning);
  return callers;
}

void TextView::ExplainCountsSource(const Kernel& kernel) {
  if (kernel.counts_source != CountsSource::kEmulated) return;
  Explain("counts",
          "emulated on the CPU from a few blocks; `warpline run --rerun` measures them on the GPU");
}

void TextView::Explain(std::string_view term, std::string_view meaning) {
  const auto is_term = [&](const auto& entry) { return entry.first == term; };
  if (std::none_of(legend_.begin(), legend_.end(), is_term)) legend_.emplace_back(term, meaning);
}

std::string TextView::Painted(std::string_view text, Style style) const {
  return Paint(text, style, color_);
}

std::string TextView::TimeCell(const Kernel& kernel, uint64_t ns) const {
  const double share = ShareOfKernel(kernel, ns);
  const Style style = share >= 0.25 ? Style::kHot : share >= 0.05 ? Style::kWarm : Style::kPlain;
  return Painted(AlignRight(KernelTime(kernel, ns), kTimeWidth), style);
}

std::string TextView::WaitingCell(const Kernel& kernel, std::span<const StallShare> waiting,
                                  double samples) {
  if (waiting.empty()) return AlignLeft(kernel.cost.samples > 0 ? kZero : kUnknown, kWaitingWidth);
  return LeadingWaitCell(waiting.front(), samples >= kSamplesForStallShare);
}

std::string TextView::MixCells(const KernelMix& mix) {
  return (mix.waiting.empty() ? AlignLeft(kUnknown, kWaitingWidth)
                              : LeadingWaitCell(mix.waiting.front(), true)) +
         ThreadsCell(mix.active_threads, 4) + CoalescedCell(mix.coalescing, 6);
}

std::string TextView::LeadingWaitCell(const StallShare& first, bool with_share) {
  reason_by_words_.emplace(first.words, first.reason);
  const std::string share = with_share ? " " + Percent(first.share) : "";
  return AlignLeft(Clip(Printable(first.words), kWaitingWidth - share.size()) + share,
                   kWaitingWidth);
}

std::string TextView::FreeCell() {
  Explain("free",
          "the line runs while the kernel waits for something else, so removing it gains nothing");
  return Painted(AlignLeft("(free)", kWaitingWidth), Style::kGood);
}

std::string TextView::RatioCell(std::optional<double> ratio, const std::string& text, bool poor,
                                size_t width) const {
  if (!ratio || *ratio == 0) return AlignRight(ratio ? kZero : kUnknown, width);
  return Painted(AlignRight(text, width), poor ? Style::kWarm : Style::kPlain);
}

std::string TextView::ThreadsCell(const Cost& cost, size_t width) const {
  return ThreadsCell(ActiveThreads(cost), width);
}

std::string TextView::ThreadsCell(std::optional<double> threads, size_t width) const {
  return RatioCell(threads, absl::StrFormat("%.1f", threads.value_or(0)), threads < 17, width);
}

std::string TextView::CoalescedCell(const Cost& cost, size_t width) const {
  return CoalescedCell(Coalescing(cost), width);
}

std::string TextView::CoalescedCell(std::optional<double> coalesced, size_t width) const {
  return RatioCell(coalesced, Percent(coalesced.value_or(0)), coalesced <= 0.5, width);
}

std::string TextView::ConflictsCell(const Cost& cost, size_t width) const {
  const std::optional<double> conflicts = BankConflicts(cost);
  const std::string text = conflicts < kNotableConflicts ? "1x" : Factor(*conflicts);
  return RatioCell(conflicts, text, conflicts >= 2, width);
}

std::string TextView::WorkCells(const Cost& cost) {
  Explain("instr.", "the instructions that warps execute in one launch");
  Explain("sectors", "the 32-byte sectors of global memory that one launch touches");
  const auto cell = [](std::optional<uint64_t> count, size_t width) {
    return AlignRight(!count ? kUnknown : *count == 0 ? kZero : Abbreviated(*count), width);
  };
  return cell(CountOf(cost, "instructions"), 8) + cell(CountOf(cost, "global_sectors"), 9);
}

bool HasBankConflicts(const Kernel& kernel) {
  return std::any_of(kernel.lines.begin(), kernel.lines.end(), [](const Line& line) {
    // Otherwise a line that depends on something unknown might show no unknown figure at all.
    const bool unknown =
        line.depends_on && line.cost.counts && !line.cost.counts->shared_wavefronts;
    return unknown || BankConflicts(line.cost) >= kNotableConflicts;
  });
}

}  // namespace warpline::report
