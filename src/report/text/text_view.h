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
  void WriteKernelHeading(const Kernel& kernel);
  // For a kernel that has no lines: its stalls and counts as a sentence.
  void WriteKernelWhole(const Kernel& kernel);
  // Findings and what unknown counts depend on, at most `most` of each or all if that is 0, and
  // what the kernel lacks.
  void WriteKernelNotes(const Kernel& kernel, size_t most);
  // The kernels past the first `shown`, the warnings and the legend.
  void WriteFooter(size_t shown);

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

 private:
  void WriteFinding(const Kernel& kernel, const Finding& finding);
  std::string LeadingWaitCell(const StallShare& first, bool with_share);
  std::string ThreadsCell(std::optional<double> threads, size_t width) const;
  std::string CoalescedCell(std::optional<double> coalesced, size_t width) const;
  void WriteLack(const Kernel& kernel, const std::string& what, const std::string& why);
  void WriteLegend();
  std::string RatioCell(std::optional<double> ratio, const std::string& text, bool poor,
                        size_t width) const;

  std::ostream& out_;
  const Results& results_;
  const bool color_;
  const size_t width_;
  Sources sources_;
  std::map<std::string, const Kernel*> first_to_lack_;  // By the reason.
  std::map<std::string, std::string> reason_by_words_;  // The stall reasons that were shown.
  std::vector<std::pair<std::string, std::string>> legend_;
};

// Whether a column of bank conflicts would show any, or a line where only those are unknown.
bool HasBankConflicts(const Kernel& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_TEXT_VIEW_H_
