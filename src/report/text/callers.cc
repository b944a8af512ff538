#include "report/text/callers.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/caller_phrases.h"
#include "report/numbers.h"
#include "report/selection.h"

namespace warpline::report {
namespace {

constexpr size_t kHostTimeWidth = kTimeWidth + 1;
constexpr size_t kHostShareWidth = 7;
constexpr size_t kLaunchesWidth = 11;

// `row` is a HostLine or a RangeTime.
template <typename Row>
std::string HostTimeCell(TextView& view, const Row& row, uint64_t ns) {
  if (ns == 0) return AlignRight(kZero, kHostTimeWidth);
  std::string_view mark;
  if (row.apportioned) {
    view.Explain(mark = kApportionedMark, kApportionedMeaning);
  } else if (MixOf(view.results(), row.kernels).estimated) {
    view.Explain(mark = kEstimateMark, kEstimateMeaning);
  }
  const double share = ShareOfAllKernels(view.results(), ns);
  return view.Painted(
      AlignRight(std::string(mark) + Duration(static_cast<double>(ns)), kHostTimeWidth),
      share >= 0.25   ? Style::kHot
      : share >= 0.05 ? Style::kWarm
                      : Style::kPlain);
}

template <typename Row>
std::string LaunchesCell(TextView& view, const Row& row) {
  if (row.launches_estimated) view.Explain(kEstimateMark, kEstimateMeaning);
  return AlignRight((row.launches_estimated ? kEstimateMark : "") + Grouped(row.launches),
                    kLaunchesWidth);
}

std::string HostShareCell(const Results& results, uint64_t ns) {
  const double share = ShareOfAllKernels(results, ns);
  return AlignRight(share < 0.0005 ? "<0.1" : absl::StrFormat("%.1f", 100 * share),
                    kHostShareWidth);
}

void WriteRest(TextView& view, uint64_t ns, const std::string& what) {
  if (ns == 0) return;
  const std::string mark = IsEstimated(view.results()) ? kEstimateMark : "";
  view.WriteRow(view.Painted(
      absl::StrCat(AlignRight(mark + Duration(static_cast<double>(ns)), kHostTimeWidth),
                   HostShareCell(view.results(), ns), "  ", what),
      Style::kDim));
}

std::string KernelsText(const Results& results, const std::vector<KernelShare>& kernels) {
  if (kernels.empty()) return "";
  return results.kernels[kernels[0].kernel].short_name +
         (kernels.size() > 1 ? " and " + Counted(kernels.size() - 1, "more kernel") : "");
}

void WriteHostLine(TextView& view, const HostLine& line) {
  const Results& results = view.results();
  constexpr size_t kFigures = kHostTimeWidth + kHostShareWidth + kLaunchesWidth + 2;
  const size_t room = view.width() - kFigures;
  const auto write_detail = [&](const std::string& text, Style style) {
    if (!text.empty())
      view.WriteRow(std::string(kFigures + 2, ' ') +
                    view.Painted(Clip(Printable(text), room - 2), style));
  };
  const bool has_user = line.user_frame && line.user_frame != line.frame;
  const std::string user =
      has_user ? Printable("  ← " + FrameName(results.host_frames[*line.user_frame])) : "";
  const std::string name = Clip(Printable(HostLineName(results, line)), room);
  const bool user_fits = Width(name) + Width(user) <= room;
  view.WriteRow(absl::StrCat(HostTimeCell(view, line, line.time_ns),
                             HostShareCell(results, line.time_ns), LaunchesCell(view, line), "  ",
                             view.Painted(name, Style::kBold), user_fits ? user : ""));
  if (!user_fits) write_detail(user.substr(2), Style::kPlain);
  if (has_user)
    view.Explain("←", "the line of your own code that led to this line of an installed package");
  if (line.frame) write_detail(FrameText(results.host_frames[*line.frame]), Style::kPlain);
  // The kernels are also those of the lines that it calls.
  const std::string kernels =
      line.time_ns == line.total_ns ? KernelsText(results, line.kernels) : "";
  const std::string operators = line.frame ? Clip(Printable(line.operator_name), room / 2) : "";
  write_detail(operators + (operators.empty() || kernels.empty() ? "" : ": ") + kernels,
               Style::kDim);
}

void WriteHostFile(TextView& view, const std::string& path, std::vector<const HostLine*> lines) {
  const Results& results = view.results();
  const auto frame_of = [&](const HostLine* line) {
    return results.host_frames[line->frame.value_or(0)];
  };
  std::ranges::stable_sort(lines, {}, [&](const HostLine* line) { return frame_of(line).line; });
  const std::string titles =
      absl::StrCat(AlignRight("total", kHostTimeWidth), AlignRight("own", kHostTimeWidth), "  ",
                   AlignLeft("waiting on", kWaitingWidth - 3), "threads coal.");
  view.WriteRow("");
  view.WriteRow("  " + view.Painted(ClipStart(Printable(path), view.width() - 2), Style::kAccent));
  view.WriteRow(view.Painted(titles, Style::kDim));
  const size_t digits = absl::StrCat(frame_of(lines.back()).line).size();
  const size_t indent = Width(titles) + digits + 3;
  for (const HostLine* line : lines) {
    const HostFrame frame = frame_of(line);
    const KernelMix mix = MixOf(results, line->kernels);
    const std::string text =
        Printable(frame.text.empty() ? "in " + frame.function : FrameText(frame));
    std::string lead = absl::StrCat(
        HostTimeCell(view, *line, line->total_ns), HostTimeCell(view, *line, line->time_ns), "  ",
        view.MixCells(mix), " ",
        view.Painted(AlignRight(frame.line != 0 ? absl::StrCat(frame.line) : kUnknown, digits),
                     Style::kDim),
        "  ");
    for (const std::string& piece : BreakSource(text, view.width() - indent, 2))
      view.WriteRow(std::exchange(lead, std::string(indent, ' ')) + piece);
  }
}

}  // namespace

void WriteHostLines(TextView& view, size_t top) {
  const Results& results = view.results();
  view.WriteRow("");
  if (results.host_lines.empty()) {
    return view.WriteParagraph(
        "",
        "No caller is known. Callers are missing with --no-callers, for graphs that were built "
        "before profiling began, and in recordings of earlier releases.");
  }
  view.WriteRow(view.Painted(
      absl::StrCat(AlignRight("time", kHostTimeWidth), AlignRight("%", kHostShareWidth),
                   AlignRight("launches", kLaunchesWidth), "  launched from"),
      Style::kDim));
  size_t lines = 0;
  uint64_t rest_ns = 0;
  uint64_t known_ns = 0;
  for (const HostLine& line : results.host_lines) {
    if (line.launches == 0) continue;
    known_ns += line.time_ns;
    if (++lines > top) {
      rest_ns += line.time_ns;
      continue;
    }
    WriteHostLine(view, line);
    if (line.frame && results.host_frames[*line.frame].line == 0)
      view.Explain("functions", "host code has lines only if it is compiled with -g");
  }
  if (lines > top) WriteRest(view, rest_ns, "from " + Counted(lines - top, "other line"));
  WriteRest(view, results.time_ns - known_ns, "from callers that were not seen");
}

void WriteRanges(TextView& view, size_t top) {
  const Results& results = view.results();
  view.WriteRow("");
  if (results.ranges.empty()) {
    return view.WriteParagraph("",
                               "No kernel was launched inside a range. Name ranges with NVTX, "
                               "warpline::Range or Python's warpline.range.");
  }
  const std::string titles = absl::StrCat(
      AlignRight("total", kHostTimeWidth), AlignRight("%", kHostShareWidth),
      AlignRight("own", kHostTimeWidth + 1), AlignRight("launches", kLaunchesWidth), "  ");
  view.WriteRow(view.Painted(titles + "range", Style::kDim));
  for (const RangeTime& range : Top(results.ranges, top)) {
    view.WriteRow(absl::StrCat(HostTimeCell(view, range, range.total_ns),
                               HostShareCell(results, range.total_ns), " ",
                               HostTimeCell(view, range, range.time_ns), LaunchesCell(view, range),
                               "  ", Clip(Printable(range.name), view.width() - Width(titles))));
  }
  uint64_t inside_ns = 0;
  for (const RangeTime& range : results.ranges) inside_ns += range.time_ns;
  WriteRest(view, results.time_ns - inside_ns, "outside all ranges");
  if (results.ranges.size() > top)
    view.WriteParagraph("… ",
                        Counted(results.ranges.size() - top, "more range") + ". --top shows them.");
  view.Explain("own", "a range's time, without that of the ranges inside it");
}

void WriteRanking(TextView& view, RankBy by, size_t top) {
  (by == RankBy::kCaller ? WriteHostLines : WriteRanges)(view, top == 0 ? kDefaultRanked : top);
}

void WriteHostListing(TextView& view) {
  const Results& results = view.results();
  std::vector<std::string> paths;  // By their line with the most time of its own.
  std::map<std::string, std::vector<const HostLine*>> by_path;
  for (const HostLine& line : results.host_lines) {
    if (!line.frame) continue;
    const std::string& path = results.host_frames[*line.frame].file;
    if (!by_path.contains(path)) paths.push_back(path);
    by_path[path].push_back(&line);
  }
  if (paths.empty()) return;
  view.WriteRow("");
  view.WriteRow(view.Painted("The host lines that launch them", Style::kBold));
  for (const std::string& path : paths) WriteHostFile(view, path, by_path[path]);
  view.Explain("total", "the GPU time of all that a host line launches, also through other lines");
  view.Explain("own",
               "the part of the total that the line launches itself, or through a framework");
}

}  // namespace warpline::report
