#include "report/text/hot_lines.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/numbers.h"
#include "report/phrases.h"
#include "report/selection.h"
#include "report/text/count_table.h"
#include "report/text/line_labels.h"

namespace warpline::report {
namespace {

constexpr size_t kDefaultLines = 6;
// By default, a line below this share of its kernel is shown only if the lines above it hold less
// than half of the kernel's time.
constexpr double kLeastShare = 0.01;

// The hottest lines of one kernel.
class HotspotTable {
 public:
  HotspotTable(TextView& view, const Kernel& kernel, size_t top)
      : view_(view), kernel_(kernel), conflicts_(HasBankConflicts(kernel)) {
    uint64_t shown_ns = 0;
    for (const uint32_t index : LinesByCausedTime(kernel)) {
      const Line& line = kernel.lines[index];
      const bool matters = Share(line.cost.caused_ns) >= kLeastShare ||
                           (line.cost.caused_ns > 0 && Share(shown_ns) < 0.5);
      const bool wanted = top == 0 ? rows_.size() < kDefaultLines && matters : rows_.size() < top;
      if (wanted || rows_.empty()) {
        rows_.push_back(index);
        shown_ns += line.cost.caused_ns;
      } else if (line.cost.caused_ns > 0) {
        ++other_lines_;
        other_ns_ += line.cost.caused_ns;
      }
    }
  }

  void Write() {
    const Results& results = view_.results();
    const std::string titles =
        absl::StrCat("  ", AlignRight(results.blame ? "caused" : "time", kTimeWidth), "      %  ",
                     AlignLeft("waiting on", kWaitingWidth - 2), "threads  coalesced",
                     conflicts_ ? "  conflicts  " : "  ");
    const size_t room = view_.width() - Width(titles);
    std::vector<const Line*> lines;
    lines.reserve(rows_.size());
    for (const uint32_t index : rows_) lines.push_back(&kernel_.lines[index]);
    const LineLabels labels(view_, lines);
    view_.WriteRow(view_.Painted(titles + ClipStart(labels.FileName(), room), Style::kDim));
    for (const uint32_t index : rows_) {
      view_.WriteRow(Figures(index) + Clip(labels.Of(kernel_.lines[index]), room));
    }
    if (other_lines_ > 0) {
      view_.WriteRow(view_.Painted(
          absl::StrCat("  ", AlignRight(KernelTime(kernel_, other_ns_), kTimeWidth),
                       ShareCell(other_ns_), "  in ", Counted(other_lines_, "other line")),
          Style::kDim));
    }
    if (results.blame) view_.Explain("caused", kCausedMeaning);
    view_.ExplainCounts("coalesced", conflicts_ ? "conflicts" : "");
  }

 private:
  double Share(uint64_t ns) const { return ShareOfKernel(kernel_, ns); }

  std::string ShareCell(uint64_t ns) {
    const double share = Share(ns);
    const uint64_t samples = EffectiveSamples(kernel_);
    if (samples == 0 || ns == 0) return AlignRight(samples == 0 ? kUnknown : kZero, 7);
    if (samples >= kFewSamples) {
      return AlignRight(share < 0.0005 ? "<0.1" : absl::StrFormat("%.1f", 100 * share), 7);
    }
    view_.Explain("±",
                  "the 95% margin of a share that rests on few samples; a longer run narrows it");
    const double margin = std::ceil(100 * ShareMargin(share, samples));
    return AlignRight(absl::StrFormat("%.0f±%.0f", 100 * share, margin), 7);
  }

  std::string Figures(uint32_t index) {
    const Line& line = kernel_.lines[index];
    const double samples = SamplesBehind(kernel_, line.cost.caused_ns);
    return absl::StrCat(
        "  ", view_.TimeCell(kernel_, line.cost.caused_ns), ShareCell(line.cost.caused_ns), "  ",
        line.hidden ? view_.FreeCell() : view_.WaitingCell(kernel_, line.caused_waiting, samples),
        view_.ThreadsCell(line.cost, 5), view_.CoalescedCell(line.cost, 11),
        conflicts_ ? view_.ConflictsCell(line.cost, 11) : "", "  ");
  }

  TextView& view_;
  const Kernel& kernel_;
  const bool conflicts_;
  std::vector<uint32_t> rows_;
  size_t other_lines_ = 0;
  uint64_t other_ns_ = 0;
};

}  // namespace

void WriteHotLines(TextView& view, const Kernel& kernel, size_t top) {
  if (HasOnlyCounts(kernel)) {
    WriteBusiestLines(view, kernel, top == 0 ? kDefaultLines : top);
  } else {
    HotspotTable(view, kernel, top).Write();
  }
}

}  // namespace warpline::report
