#include "advice/compare/callers.h"

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"

namespace warpline::advice {
namespace {

using CallerIdentity = std::tuple<std::string, std::string, std::string, uint32_t>;

HostFrame FrameOf(const Results& results, const HostLine& line) {
  return line.frame ? results.host_frames[*line.frame] : HostFrame{.function = line.operator_name};
}

// A line is known by its text wherever it has moved, and else by its number. Its folder may differ.
CallerIdentity IdentityOf(const HostFrame& frame, bool by_text) {
  const std::string text(absl::StripAsciiWhitespace(frame.text));
  const std::string file = frame.line != 0 ? frame.file.substr(frame.file.rfind('/') + 1) : "";
  if (by_text && !text.empty()) return {file, frame.function, text, 0};
  return {file, frame.function, "", frame.line};
}

// The lines with launches of their own, in the order of the source, so that equal ones pair up.
std::vector<uint32_t> LaunchingLines(const Results& results) {
  std::vector<uint32_t> lines;
  for (uint32_t i = 0; i < results.host_lines.size(); ++i) {
    if (results.host_lines[i].launches > 0) lines.push_back(i);
  }
  std::ranges::stable_sort(
      lines, {}, [&](uint32_t i) { return FrameOf(results, results.host_lines[i]).line; });
  return lines;
}

void Describe(const Results& results, uint32_t index, CallerComparison& row,
              std::optional<uint64_t>& ns) {
  const HostLine& line = results.host_lines[index];
  if (line.frame) row.frame = results.host_frames[*line.frame];
  row.operator_name = line.operator_name;
  ns = line.time_ns;
}

}  // namespace

std::vector<CallerComparison> MatchCallers(const Results& old_results, const Results& new_results) {
  if (old_results.host_lines.empty() || new_results.host_lines.empty()) return {};
  std::vector<CallerComparison> rows;
  for (const uint32_t index : LaunchingLines(old_results)) {
    CallerComparison& row = rows.emplace_back(CallerComparison{.old_line = index});
    Describe(old_results, index, row, row.time.old_ns);
  }
  std::vector<uint32_t> unpaired = LaunchingLines(new_results);
  for (const bool by_text : {true, false}) {
    std::map<CallerIdentity, std::deque<CallerComparison*>> waiting;
    for (CallerComparison& row : rows) {
      const HostFrame frame = row.frame.value_or(HostFrame{.function = row.operator_name});
      if (!row.new_line) waiting[IdentityOf(frame, by_text)].push_back(&row);
    }
    for (const uint32_t index : std::exchange(unpaired, {})) {
      auto& same =
          waiting[IdentityOf(FrameOf(new_results, new_results.host_lines[index]), by_text)];
      if (same.empty()) {
        unpaired.push_back(index);
        continue;
      }
      same.front()->new_line = index;
      Describe(new_results, index, *same.front(), same.front()->time.new_ns);
      same.pop_front();
    }
  }
  for (const uint32_t index : unpaired) {
    CallerComparison& row = rows.emplace_back(CallerComparison{.new_line = index});
    Describe(new_results, index, row, row.time.new_ns);
  }
  return rows;
}

}  // namespace warpline::advice
