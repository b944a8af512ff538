#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/resource_phrases.h"
#include "report/selection.h"
#include "report/text/callers.h"
#include "report/text/kernel_table.h"
#include "report/text/text_view.h"

namespace warpline::report {
namespace {

constexpr double kNotableWait = 0.005;  // Of its kernel, for a wait to be pointed out.
constexpr uint32_t kContextLines = 4;
constexpr uint32_t kLeastFold = 4;  // A shorter stretch is shown instead.
constexpr size_t kRowsForALine = 4;

// Indices into Kernel::lines, by line number.
using NumberedLines = std::multimap<uint32_t, uint32_t>;

// The source of one kernel, file by file.
class KernelListing {
 public:
  KernelListing(TextView& view, const Kernel& kernel, const Disassembly* sass)
      : view_(view),
        results_(view.results()),
        kernel_(kernel),
        sass_(sass),
        conflicts_(HasBankConflicts(kernel)),
        only_counts_(HasOnlyCounts(kernel)),
        listed_(LinesToList(kernel)),
        instructions_(kernel.lines.size()) {
    for (const Finding& finding : kernel.findings) {
      if (finding.line) flagged_.insert(*finding.line);
    }
    if (sass == nullptr) return;
    for (const Instruction& instruction : kernel.instructions) {
      instructions_[instruction.line].push_back(&instruction);
    }
  }

  void Write() {
    std::vector<uint32_t> files;  // By their hottest line.
    std::map<uint32_t, NumberedLines> by_file;
    std::vector<uint32_t> unplaced;
    for (const uint32_t index : LinesByCausedTime(kernel_)) {
      const std::optional<Location>& location = kernel_.lines[index].location;
      if (only_counts_ && !HasCountsToShow(kernel_.lines[index])) continue;
      if (!location) {
        unplaced.push_back(index);
        continue;
      }
      if (!by_file.contains(location->file)) files.push_back(location->file);
      by_file[location->file].emplace(location->line, index);
    }
    for (const uint32_t file : files) WriteFile(file, by_file[file]);
    if (!unplaced.empty()) {
      WriteTitles("without a line");
      digits_ = 1;
    }
    for (const uint32_t index : unplaced) {
      WriteLine(index, kUnknown, Printable(kernel_.lines[index].function));
    }
    ExplainColumns();
  }

 private:
  void ExplainColumns() {
    if (results_.blame && !only_counts_) {
      view_.Explain("spent", "the time that warps spent at a line, running it or waiting there");
      view_.Explain("caused", kCausedMeaning);
    }
    view_.ExplainCounts("coal.", conflicts_ ? "banks" : "");
  }

  bool HasTime(uint32_t index) const {
    const Cost& cost = kernel_.lines[index].cost;
    return cost.time_ns + cost.caused_ns > 0;
  }

  bool IsHot(uint32_t index) const {
    // Without samples, counts are all that there is to show.
    return sass_ != nullptr || kernel_.cost.samples == 0 || flagged_.contains(index) ||
           listed_[index];
  }

  // Ranges of line numbers to show, each with its end.
  std::vector<std::pair<uint64_t, uint64_t>> HotStretches(const NumberedLines& lines,
                                                          uint64_t source_lines) const {
    std::vector<std::pair<uint64_t, uint64_t>> stretches;
    for (const auto& [number, index] : lines) {
      if (!IsHot(index)) continue;
      const bool has_text = number >= 1 && number <= source_lines;
      const uint64_t first = has_text ? number - std::min(number - 1, kContextLines) : number;
      const uint64_t last =
          has_text ? std::min(uint64_t{number} + kContextLines, source_lines) : number;
      if (!stretches.empty() && first <= stretches.back().second + (has_text ? kLeastFold : 1)) {
        stretches.back().second = last;
      } else {
        stretches.emplace_back(first, last);
      }
    }
    return stretches;
  }

  void WriteTitles(const std::string& title) {
    view_.WriteRow("");
    view_.WriteRow("  " +
                   view_.Painted(ClipStart(Printable(title), view_.width() - 2), Style::kAccent));
    const std::string times =
        results_.blame ? Times(AlignRight("caused", kTimeWidth), AlignRight("spent", kTimeWidth))
                       : AlignRight("time", kTimeWidth);
    const std::string titles =
        absl::StrCat(only_counts_ ? std::string(kWorkTitles) + "  "
                                  : times + "  " + AlignLeft("waiting on", kWaitingWidth - 3),
                     "threads coal.", conflicts_ ? " banks" : "");
    margin_ = Width(titles);
    view_.WriteRow(view_.Painted(titles, Style::kDim));
  }

  void WriteFile(uint32_t file, const NumberedLines& lines) {
    const auto stretches = HotStretches(lines, view_.sources().LineCount(file));
    const auto has_time = [&](const auto& entry) { return HasTime(entry.second); };
    if (stretches.empty() && std::ranges::none_of(lines, has_time)) return;
    const SourceFile& source = results_.files[file];
    WriteTitles(source.path + (source.state == SourceFile::Text::kEdited
                                   ? " (edited since the build: lines may be off)"
                               : source.state == SourceFile::Text::kMissing
                                   ? " (text not found: see --source-map)"
                                   : ""));
    digits_ = stretches.empty() ? 1 : absl::StrCat(stretches.back().second).size();
    auto next = lines.begin();
    for (const auto& [first, last] : stretches) {
      WriteFold(next, lines.lower_bound(first), first != stretches.front().first);
      next = lines.lower_bound(first);
      WriteStretch(file, first, last, next, lines.end());
    }
    WriteFold(next, lines.end(), false);
  }

  void WriteStretch(uint32_t file, uint64_t first, uint64_t last,
                    NumberedLines::const_iterator& next, NumberedLines::const_iterator end) {
    std::vector<std::string> texts;
    size_t indent = std::string::npos;
    for (uint64_t number = first; number <= last; ++number) {
      texts.push_back(view_.sources().Text({file, static_cast<uint32_t>(number)}));
      indent = std::min(indent, texts.back().find_first_not_of(' '));
    }
    for (uint64_t number = first; number <= last; ++number) {
      const std::string text = texts[number - first].erase(0, indent);
      if (text.find("\uFFFD") != std::string::npos) {
        view_.Explain("\uFFFD", "a control character, or a byte that is not UTF-8, in the source");
      }
      if (next == end || next->first != number) WriteRows({}, absl::StrCat(number), false, text);
      for (; next != end && next->first == number; ++next) {
        WriteLine(next->second, absl::StrCat(number), text);
      }
    }
  }

  // Cold lines show as their sum, so that the margin still adds up to the kernel.
  void WriteFold(NumberedLines::const_iterator from, NumberedLines::const_iterator to,
                 bool between_stretches) {
    Cost sum;
    size_t count = 0;
    for (; from != to; ++from) {
      const Cost& cost = kernel_.lines[from->second].cost;
      sum.time_ns += cost.time_ns;
      sum.caused_ns += cost.caused_ns;
      count += HasTime(from->second) ? 1 : 0;
    }
    if (count == 0 && !between_stretches) return;
    const std::string margin =
        count == 0 ? ""
                   : Times(AlignRight(KernelTime(kernel_, sum.caused_ns), kTimeWidth),
                           AlignRight(KernelTime(kernel_, sum.time_ns), kTimeWidth)) +
                         "  in " + Counted(count, "cold line");
    view_.WriteRow(
        view_.Painted(AlignLeft(margin, margin_ + 1) + AlignRight("⋮", digits_), Style::kDim));
  }

  std::string Times(const std::string& caused, const std::string& spent) const {
    return results_.blame ? caused + " " + spent : spent;
  }

  std::string Margin(const Cost& cost, const std::string& waiting) {
    const std::string lead = only_counts_ ? view_.WorkCells(cost) + "     "
                                          : Times(view_.TimeCell(kernel_, cost.caused_ns),
                                                  view_.TimeCell(kernel_, cost.time_ns)) +
                                                "  " + waiting;
    return absl::StrCat(lead, view_.ThreadsCell(cost, 4), view_.CoalescedCell(cost, 6),
                        conflicts_ ? view_.ConflictsCell(cost, 6) : "");
  }

  // "waits for line 41", if that is much of what the line does.
  std::string WaitsFor(const Line& line) const {
    std::vector<std::string> names;
    for (const Wait& wait : Top(line.waits_for, 2)) {
      if (Fraction(wait.time_ns, line.cost.time_ns) < 0.2 ||
          ShareOfKernel(kernel_, wait.time_ns) < kNotableWait) {
        break;
      }
      const Line& other = kernel_.lines[wait.producer];
      const bool same_file =
          line.location && other.location && line.location->file == other.location->file;
      names.push_back(same_file ? absl::StrCat("line ", other.location->line)
                                : Printable(LineName(results_, other)));
    }
    return names.empty() ? "" : "↳ waits for " + absl::StrJoin(names, ", ");
  }

  void WriteLine(uint32_t index, const std::string& number, const std::string& text) {
    const Line& line = kernel_.lines[index];
    const Cost& cost = line.cost;
    // The reason goes with the larger of the two times.
    const std::vector<StallShare>& waiting =
        cost.caused_ns > cost.time_ns ? line.caused_waiting : line.waiting;
    const double samples = SamplesBehind(kernel_, std::max(cost.caused_ns, cost.time_ns));
    std::vector<std::string> margins = {Margin(
        cost, line.hidden ? view_.FreeCell() : view_.WaitingCell(kernel_, waiting, samples))};
    if (const std::string waits = WaitsFor(line); !waits.empty()) {
      const std::string row = std::string(2 * kTimeWidth + 3, ' ') + waits;
      margins.push_back(view_.Painted(AlignLeft(Clip(row, margin_), margin_), Style::kAccent));
    }
    WriteRows(margins, number, flagged_.contains(index), text);
    for (const Instruction* instruction : instructions_[index]) WriteInstruction(*instruction);
  }

  // Long text goes on in further rows, beside further margins.
  void WriteRows(const std::vector<std::string>& margins, const std::string& number, bool flagged,
                 std::string_view text) {
    const size_t room = view_.width() - std::min(margin_ + digits_ + 3, view_.width() - 8);
    std::vector<std::string> pieces = BreakSource(text, room, kRowsForALine);
    pieces.resize(std::max(pieces.size(), margins.size()));
    for (size_t row = 0; row < pieces.size(); ++row) {
      view_.WriteRow(absl::StrCat(
          row < margins.size() ? margins[row] : std::string(margin_, ' '), " ",
          row == 0 ? view_.Painted(AlignRight(number, digits_), Style::kDim)
                   : std::string(digits_, ' '),
          row == 0 && flagged ? view_.Painted("▸", Style::kWarm) : " ", " ", pieces[row]));
    }
  }

  void WriteInstruction(const Instruction& instruction) {
    const Cost& cost = instruction.cost;
    const std::string text = absl::StrFormat(
        "  %04x %s", instruction.pc, Printable(InstructionText(kernel_, instruction, *sass_)));
    WriteRows({Margin(cost, view_.WaitingCell(kernel_, StallShares(cost), cost.samples))}, "",
              false, text);
  }

  TextView& view_;
  const Results& results_;
  const Kernel& kernel_;
  const Disassembly* const sass_;
  const bool conflicts_;
  const bool only_counts_;
  const std::vector<bool> listed_;
  std::vector<std::vector<const Instruction*>> instructions_;  // By line; empty without `sass_`.
  std::set<uint32_t> flagged_;                                 // Lines that have a finding.
  size_t margin_ = 0;
  size_t digits_ = 0;
};

void WriteKernelFacts(TextView& view, const Kernel& kernel) {
  for (const std::string& evidence : kernel.verdict.evidence) view.WriteParagraph("  ", evidence);
  for (const std::string& sentence : TrafficSentences(view.results(), kernel))
    view.WriteParagraph("  ", sentence);
  view.WriteParagraph("  ", absl::StrJoin(KernelFacts(kernel), " · "), Style::kDim);
}

}  // namespace

void WriteListing(std::ostream& out, const Results& results, const ReportOptions& options,
                  const Disassembly* sass) {
  TextView view(out, results, options);
  view.WriteHeader();
  const std::vector<ShownKernel> kernels = KernelsWithSections(results, options.top);
  const KernelNotes notes(results, kernels, /*most_dependences=*/0);
  WriteKernelTable(view, kernels);
  for (const ShownKernel& shown : kernels) {
    const Kernel& kernel = *shown.kernel;
    view.WriteKernelHeading(shown);
    WriteKernelFacts(view, kernel);
    const bool listed = HasLines(kernel) || (sass != nullptr && !kernel.instructions.empty());
    if (!listed) view.WriteKernelWhole(kernel);
    view.WriteFindings(shown, 0);
    view.WriteKernelNotes(kernel, notes.InSection(shown));
    if (listed) KernelListing(view, kernel, sass).Write();
  }
  WriteHostListing(view);
  view.WriteListedNotes(notes);
  view.WriteFooter();
}

}  // namespace warpline::report
