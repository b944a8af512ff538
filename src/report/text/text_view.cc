#include "report/text/text_view.h"

#include <algorithm>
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
constexpr double kNotableConflicts = 1.05;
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
}

void TextView::WriteKernelHeading(const Kernel& kernel) {
  const bool timed = kernel.cost.time_ns > 0;
  const std::string figures = absl::StrCat(
      KernelTime(kernel, kernel.cost.time_ns), "  ",
      timed ? Percent(ShareOfAllKernels(results_, kernel.cost.time_ns)) : kUnknown, "   ",
      kernel.launches ? Counted(*kernel.launches, "launch", "launches") : "launches unknown",
      "   ");
  const std::string verdict = Clip(Printable(kernel.verdict.summary), width_ - Width(figures) - 3);
  const std::string name = Printable(kernel.short_name);
  WriteRow("");
  const bool fits = Width(name) + 3 + Width(figures) + Width(verdict) <= width_;
  if (!fits) WriteParagraph("", name, Style::kBold);
  WriteRow((fits ? Painted(name, Style::kBold) + "   " : "  ") + figures +
           Painted(verdict, Style::kAccent));
  if (IsEstimated(kernel) && timed) Explain(kEstimateMark, kEstimateMeaning);
}

void TextView::WriteKernelWhole(const Kernel& kernel) {
  std::vector<std::string> parts;
  for (const StallShare& waiting : Top(kernel.waiting, 3)) {
    reason_by_words_.emplace(waiting.words, waiting.reason);
    parts.push_back(waiting.words + " " + Percent(waiting.share));
  }
  std::vector<std::string> figures;
  if (!parts.empty()) {
    figures.push_back("waiting on " + absl::StrJoin(parts, ", "));
    if (kernel.cost.samples < kFewSamples) {
      figures.back() += " of " + Counted(kernel.cost.samples, "sample");
    }
  }
  if (const double threads = ActiveThreads(kernel.cost).value_or(0); threads > 0) {
    figures.push_back(absl::StrFormat("%.1f threads", threads));
  }
  if (const double coalesced = Coalescing(kernel.cost).value_or(0); coalesced > 0) {
    figures.push_back(Percent(coalesced) + " coalesced");
  }
  if (const double conflicts = BankConflicts(kernel.cost).value_or(0);
      conflicts >= kNotableConflicts) {
    figures.push_back(Factor(conflicts) + " bank conflicts");
  }
  if (!figures.empty()) WriteParagraph("  ", absl::StrJoin(figures, " · "));
}

void TextView::WriteFinding(const Kernel& kernel, const Finding& finding) {
  const std::string place =
      finding.line ? LineName(results_, kernel.lines[*finding.line]) + " " : "";
  WriteParagraph("  ▸ ", place + FindingText(results_, kernel, finding) + " " + WorthText(finding),
                 Style::kWarm);
  if (!finding.fix.empty()) WriteParagraph("    ", finding.fix);
}

void TextView::WriteLack(const Kernel& kernel, const std::string& what, const std::string& why) {
  if (why.empty()) return;
  const auto [first, is_new] = first_to_lack_.emplace(what + why, &kernel);
  const std::string earlier = Clip(Printable(first->second->short_name), width_ / 2);
  WriteParagraph("  ", is_new ? what + ": " + why : what + ", as for " + earlier + ".",
                 Style::kDim);
}

void TextView::WriteKernelNotes(const Kernel& kernel, size_t most) {
  for (const Finding& finding : Top(kernel.findings, most)) WriteFinding(kernel, finding);
  for (const std::string& role : RoleSentences(results_, kernel)) WriteParagraph("  ", role);
  if (const std::string callers = CallersSentence(results_, kernel); !callers.empty()) {
    WriteParagraph("  ", callers);
    if (callers.find(kApportionedMark) != std::string::npos)
      Explain(kApportionedMark, kApportionedMeaning);
  }
  const std::vector<std::string> dependences = DependenceRemarks(results_, kernel);
  const std::span<const std::string> shown = Top(dependences, most);
  for (const std::string& remark : shown) WriteParagraph("  ", remark, Style::kDim);
  if (shown.size() < dependences.size()) {
    WriteParagraph("  ", "`warpline annotate` says what the other unknown counts depend on.",
                   Style::kDim);
  }
  if (kernel.counts_source == CountsSource::kEmulated) {
    Explain("counts",
            "emulated from some of the blocks; `warpline run --rerun` takes the hardware's");
  }
  for (const std::string& remark : KernelRemarks(results_, kernel)) {
    WriteParagraph("  ", remark, Style::kDim);
  }
  WriteLack(kernel, LackOfLines(kernel), kernel.why_no_lines);
  WriteLack(kernel, "Not counted", kernel.why_uncounted);
}

void TextView::WriteFooter(size_t shown) {
  const auto rest = std::span(results_.kernels).subspan(shown);
  if (!rest.empty()) {
    uint64_t ns = 0;
    for (const Kernel& kernel : rest) ns += kernel.cost.time_ns;
    const bool estimated = std::any_of(rest.begin(), rest.end(),
                                       [](const Kernel& kernel) { return IsEstimated(kernel); });
    const std::string time = absl::StrCat(": ", estimated ? kEstimateMark : "", Duration(ns), ", ",
                                          Percent(ShareOfAllKernels(results_, ns)));
    WriteRow("");
    WriteParagraph("… ", absl::StrCat(Counted(rest.size(), "more kernel"), ns > 0 ? time : "",
                                      ". --top or --kernel shows them."));
  }
  if (!results_.warnings.empty()) WriteRow("");
  for (const bool notes : {false, true}) {
    for (const Warning& warning : results_.warnings) {
      if (warning.is_note != notes) continue;
      WriteParagraph(notes ? "note: " : "warning: ", warning.message,
                     notes ? Style::kDim : Style::kWarm);
    }
  }
  WriteLegend();
}

void TextView::WriteLegend() {
  std::vector<std::string> names;
  for (const auto& [words, reason] : reason_by_words_) {
    if (words != reason) names.push_back(words + " = " + reason);
  }
  if (!names.empty()) Explain("waiting on", "in NVIDIA's terms, " + absl::StrJoin(names, ", "));
  if (!legend_.empty()) WriteRow("");
  for (const auto& [term, meaning] : legend_) {
    WriteParagraph(AlignRight(term, 10) + "  ", meaning, Style::kDim);
  }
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
  Explain("free", "other waits hide this work, so removing it gains nothing");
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
