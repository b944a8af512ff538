#include <algorithm>
#include <cmath>
#include <ostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"
#include "report/selection.h"
#include "report/text.h"
#include "report/text/text_view.h"
#include "report/timeline.h"

namespace warpline::report {
namespace {

constexpr size_t kDefaultGapGroups = 8;
constexpr size_t kUsageBarWidth = 30;
// A saving is worth a mention from this share of the time between the first work and the last.
constexpr double kNotableSaving = 0.02;

std::string DurationOrDot(uint64_t ns) { return ns == 0 ? kZero : Duration(ns); }

const char* DescribeClockError(ClockError::Kind kind) {
  switch (kind) {
    case ClockError::Kind::kStreamOrder:
      return "began before work that it had to follow had ended";
    case ClockError::Kind::kBeforeIssue:
      return "began before it was issued";
    case ClockError::Kind::kAfterSync:
      return "ended after the host had finished waiting for it";
  }
  return "";
}

class GpuText {
 public:
  GpuText(TextView& view, const ProcessTimeline& process, const GpuTimeline& gpu)
      : view_(view), process_(process), gpu_(gpu) {}

  void Write(size_t top) {
    view_.WriteRow("");
    view_.WriteParagraph(
        "", absl::StrCat("GPU ", gpu_.ordinal, gpu_.name.empty() ? "" : " · ", gpu_.name),
        Style::kBold);
    WriteUsage();
    view_.WriteRow("");
    WriteOverlap();
    for (const ClockError& error : gpu_.clock_errors) {
      view_.WriteParagraph(
          "  clock error: ",
          absl::StrCat("work ", DescribeClockError(error.kind), ", ", Counted(error.count, "time"),
                       ", by up to ", Duration(error.largest_ns), " (", NameOfWork(error.work),
                       ")."),
          Style::kHot);
    }
    WriteGroups(top);
    WriteSavings();
  }

 private:
  std::string NameOfWork(uint32_t work) const { return process_.names[gpu_.work[work].name]; }

  void WriteShare(const std::string& label, uint64_t ns, Style style, const std::string& remark) {
    const double share = std::min(1.0, Fraction(ns, process_.wall_ns));
    std::string bar;
    for (long i = std::lround(share * kUsageBarWidth); i > 0; --i) bar += "█";
    view_.WriteRow(
        absl::StrCat("  ", AlignLeft(label, 22), AlignRight(DurationOrDot(ns), kTimeWidth),
                     AlignRight(ns == 0 ? "" : Percent(share), 6), "  ",
                     view_.Painted(AlignLeft(bar, kUsageBarWidth), style), "  ", remark));
  }

  void WriteUsage() {
    const auto kernels = static_cast<uint64_t>(
        std::count_if(gpu_.work.begin(), gpu_.work.end(),
                      [](const Work& work) { return work.kind == Work::Kind::kKernel; }));
    WriteShare("kernels", gpu_.kernel_ns, Style::kGood, Counted(kernels, "launch", "launches"));
    const uint64_t copies = gpu_.work.size() - kernels;
    WriteShare("copies and memsets", gpu_.copy_ns, Style::kAccent,
               copies == 0 ? "" : Grouped(copies) + " in all");
    WriteShare("idle", gpu_.idle_ns, Style::kWarm, "");
    const uint64_t between = gpu_.idle_ns - gpu_.before_first_ns - gpu_.after_last_ns;
    WriteShare("  before the first", gpu_.before_first_ns, Style::kDim, "");
    WriteShare("  between work", between, Style::kDim, "");
    WriteShare("  after the last", gpu_.after_last_ns, Style::kDim, "");
    if (gpu_.paused_ns > 0)
      WriteShare("not recorded", gpu_.paused_ns, Style::kDim, "collection was paused");
  }

  void WriteOverlap() {
    const auto part = [&](const char* what, uint64_t ns) {
      return absl::StrCat(what, " for ", Duration(ns), " (", Percent(Fraction(ns, gpu_.kernel_ns)),
                          " of the time in kernels)");
    };
    std::vector<std::string> parts;
    if (gpu_.kernel_overlap_ns > 0)
      parts.push_back(part("kernels overlapped", gpu_.kernel_overlap_ns));
    if (gpu_.copy_overlap_ns > 0)
      parts.push_back(part("copies ran beside kernels", gpu_.copy_overlap_ns));
    if (parts.empty()) parts.emplace_back("nothing overlapped a kernel");
    std::string text = absl::StrCat("On ", Counted(gpu_.streams, "stream"), ", ",
                                    absl::StrJoin(parts, ", and "), ".");
    if (gpu_.usual_gap_ns) {
      absl::StrAppend(&text, " The usual gap between queued kernels is ",
                      Duration(*gpu_.usual_gap_ns), ".");
    }
    view_.WriteParagraph("  ", text);
  }

  void WriteGroups(size_t top) {
    if (gpu_.groups.empty()) return;
    const auto figures = [](const std::string& total, const std::string& count,
                            const std::string& longest, const std::string& cause) {
      return absl::StrCat(AlignRight(total, 10), AlignRight(count, 10), AlignRight(longest, 10),
                          "  ", AlignLeft(cause, 12));
    };
    const std::string heading = figures("total", "gaps", "longest", "cause");
    const size_t name_width = (view_.width() - Width(heading) - 3) / 2;
    const auto name = [&](std::optional<uint32_t> work, const char* none) {
      return ClipKernelName(work ? Printable(NameOfWork(*work)) : none, name_width);
    };
    view_.WriteRow("");
    view_.WriteRow(view_.Painted(heading + "before → after", Style::kDim));
    const auto shown = Top(gpu_.groups, top == 0 ? kDefaultGapGroups : top);
    for (const GapGroup& group : shown) {
      const Gap& gap = gpu_.gaps[group.longest];
      view_.WriteRow(absl::StrCat(figures(Duration(group.total_ns), Grouped(group.count),
                                          Duration(gap.duration_ns), NameOf(gap.cause)),
                                  name(gap.before, "(idle)"), " → ", name(gap.after, "(idle)")));
      view_.WriteParagraph(std::string(Width(heading), ' '), GapReason(process_, gap), Style::kDim);
    }
    GapGroup rest;
    for (const GapGroup& group : std::span(gpu_.groups).subspan(shown.size())) {
      rest.count += group.count;
      rest.total_ns += group.total_ns;
    }
    if (rest.count == 0) return;
    view_.WriteRow(view_.Painted(
        figures(Duration(rest.total_ns), Grouped(rest.count), "", "others") + "--top shows them",
        Style::kDim));
  }

  void WriteSavings() {
    const uint64_t active_ns = process_.wall_ns - gpu_.before_first_ns - gpu_.after_last_ns;
    bool first = true;
    const auto write = [&](const std::string& what, uint64_t ns) {
      if (Fraction(ns, active_ns) < kNotableSaving) return;
      if (std::exchange(first, false)) view_.WriteRow("");
      view_.WriteParagraph("  ▸ ",
                           absl::StrCat(what, " could save at most ", Duration(ns), ", ",
                                        Percent(Fraction(ns, active_ns)),
                                        " of the time from the first work to the last."),
                           Style::kWarm);
    };
    write("Launching through a graph", gpu_.graph_saving_ns);
    write(absl::StrCat("Fusing the ", Counted(gpu_.short_kernels, "launch", "launches"),
                       " of under ", kShortKernelNs / 1000, " µs"),
          gpu_.fusion_saving_ns);
  }

  TextView& view_;
  const ProcessTimeline& process_;
  const GpuTimeline& gpu_;
};

}  // namespace

std::string GapReason(const ProcessTimeline& process, const Gap& gap) {
  const std::string& detail = process.names[gap.detail];
  const auto either = [&](const std::string& without, const std::string& with) {
    return detail.empty() ? without : with + detail;
  };
  std::string reason;
  switch (gap.cause) {
    case GapCause::kHost:
      reason = either("the host was in its own code", "the host was in ");
      break;
    case GapCause::kCopy:
      reason = either("a copy", "waiting for ");
      break;
    case GapCause::kDependency:
      reason = gap.stream ? absl::StrCat("only stream ", *gap.stream, " stood still, for ", detail)
                          : either("waiting for another GPU", "waiting for another GPU's ");
      break;
    case GapCause::kLaunch:
      reason = either("issued, and on its way to the GPU", "being issued by ");
      break;
    case GapCause::kProfiler:
      reason = either("the profiler's own time", "the profiler's own time: ");
      break;
  }
  if (gap.range != 0) absl::StrAppend(&reason, ", in range \"", process.names[gap.range], "\"");
  return reason;
}

std::string TimelineProcessName(const Process& process) {
  return process.rank ? absl::StrCat(process.program, " (rank ", *process.rank, ")")
                      : absl::StrCat(process.program, " (pid ", process.pid, ")");
}

void WriteTimelineText(std::ostream& out, const Results& results, const Timeline& timeline,
                       const ReportOptions& options) {
  TextView view(out, results, options);
  for (const ProcessTimeline& process : timeline.processes) {
    if (&process != &timeline.processes.front()) view.WriteRow("");
    const Process& info = results.processes[process.process];
    std::string header =
        absl::StrCat(timeline.processes.size() > 1 ? TimelineProcessName(info) : info.program,
                     " · ", Duration(process.wall_ns), " of wall time");
    if (info.setup_ns > 0)
      absl::StrAppend(&header, " · warpline's set-up took ", Duration(info.setup_ns));
    view.WriteParagraph("", header, Style::kBold);
    for (const GpuTimeline& gpu : process.gpus) GpuText(view, process, gpu).Write(options.top);
  }
  const std::vector<Warning>& warnings = timeline.warnings;
  if (!warnings.empty()) view.WriteRow("");
  for (const Warning& warning : warnings) {
    view.WriteParagraph(warning.is_note ? "note: " : "warning: ", warning.message,
                        warning.is_note ? Style::kDim : Style::kWarm);
  }
}

}  // namespace warpline::report
