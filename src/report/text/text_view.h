// What the hotspot table and the listing share.

#ifndef WARPLINE_REPORT_TEXT_TEXT_VIEW_H_
#define WARPLINE_REPORT_TEXT_TEXT_VIEW_H_

#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/notes.h"
#include "report/selection.h"
#include "report/sources.h"
#include "report/text.h"
#include "warpline/figures.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::report {

inline constexpr size_t kTimeWidth = 8;
inline constexpr size_t kWaitingWidth = 19;
inline constexpr std::string_view kWorkTitles = "  instr.  sectors";

// Writes the parts that both views have, and remembers which terms were used, for the legend.
class TextView {
 public:
  // The arguments must outlive the view.
  TextView(std::ostream& out, const Results& results, const ReportOptions& options);

  const Results& results() const { return results_; }
  size_t width() const { return width_; }
  Sources& sources() { return sources_; }

  void WriteHeader();
  void WriteKernelHeading(const ShownKernel& shown);
  // For a kernel that has no lines: its stalls and counts as a sentence.
  void WriteKernelWhole(const Kernel& kernel);
  // At most `most` findings, or all if that is 0. A fix is spelled out only the first time.
  void WriteFindings(const ShownKernel& shown, size_t most);
  // Its warps' roles, its callers, and `notes`.
  void WriteKernelNotes(const Kernel& kernel, const std::vector<std::string>& notes);
  void WriteListedNotes(const KernelNotes& notes);
  // The warnings and the legend.
  void WriteFooter();

  void WriteRow(std::string_view row);
  // Makes `text` printable, and wraps it.
  void WriteParagraph(std::string_view lead, std::string_view text, Style style = Style::kPlain);

  // Cells come aligned and painted.
  std::string Painted(std::string_view text, Style style) const;
  std::string TimeCell(const Kernel& kernel, uint64_t ns) const;
  // `samples` is the number that the shares in `waiting` rest on.
  std::string WaitingCell(const Kernel& kernel, std::span<const StallShare> waiting,
                          double samples);
  std::string FreeCell();
  std::string ThreadsCell(const Cost& cost, size_t width) const;
  std::string CoalescedCell(const Cost& cost, size_t width) const;
  std::string ConflictsCell(const Cost& cost, size_t width) const;

  // What a host line's kernels wait on, their threads and their coalescing, as in a listing.
  std::string MixCells(const KernelMix& mix);

  // The instructions and the global sectors, for a kernel that HasOnlyCounts. kWorkTitles heads
  // them.
  std::string WorkCells(const Cost& cost);

  // Adds `term` to the legend, unless it is there.
  void Explain(std::string_view term, std::string_view meaning);
  // Explains the columns of counts, under these titles. `conflicts` is empty if it has no column.
  void ExplainCounts(std::string_view coalesced, std::string_view conflicts);
  // Explains where the kernel's counts are from, if they are not the hardware's.
  void ExplainCountsSource(const Kernel& kernel);
  // Returns the kernel's CallersSentence, and explains its marks.
  std::string ExplainedCallers(const Kernel& kernel);
  // The terms that were used so far, each with its meaning.
  std::vector<std::pair<std::string, std::string>> Legend() const;

 private:
  std::string LeadingWaitCell(const StallShare& first, bool with_share);
  std::string ThreadsCell(std::optional<double> threads, size_t width) const;
  std::string CoalescedCell(std::optional<double> coalesced, size_t width) const;
  std::string RatioCell(std::optional<double> ratio, const std::string& text, bool poor,
                        size_t width) const;

  std::ostream& out_;
  const Results& results_;
  const bool color_;
  const size_t width_;
  Sources sources_;
  std::map<std::string, uint32_t> kernel_by_fix_;  // The number of the first that had each fix.
  std::map<std::string, std::string> reason_by_words_;  // The stall reasons that were shown.
  std::vector<std::pair<std::string, std::string>> legend_;
};

// Whether a column of bank conflicts would show any, or a line where only those are unknown.
bool HasBankConflicts(const Kernel& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_TEXT_VIEW_H_
