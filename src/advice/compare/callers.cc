#include "advice/compare/callers.h"

#include <algorithm>
#include <array>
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

// What two lines must have in common, besides their file's name and their function's own name.
struct Likeness {
  bool scope = false;  // The class around a Python function, which torch.compile does not record.
  bool text = false;
  bool number = false;
};

// A line is known by its text wherever it has moved, and else by its number.
constexpr std::array<Likeness, 4> kLikenesses = {{{.scope = true, .text = true},
                                                  {.text = true, .number = true},
                                                  {.text = true},
                                                  {.number = true}}};

CallerIdentity IdentityOf(const HostFrame& frame, Likeness likeness) {
  if (frame.line == 0) return {"", frame.function, "", 0};
  const std::string text(likeness.text ? absl::StripAsciiWhitespace(frame.text) : "");
  return {frame.file.substr(frame.file.rfind('/') + 1),
          frame.function.substr(likeness.scope ? 0 : frame.function.rfind('.') + 1), text,
          likeness.number || text.empty() ? frame.line : 0};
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
  for (const Likeness likeness : kLikenesses) {
    std::map<CallerIdentity, std::deque<CallerComparison*>> waiting;
    for (CallerComparison& row : rows) {
      const HostFrame frame = row.frame.value_or(HostFrame{.function = row.operator_name});
      if (!row.new_line) waiting[IdentityOf(frame, likeness)].push_back(&row);
    }
    for (const uint32_t index : std::exchange(unpaired, {})) {
      auto& same =
          waiting[IdentityOf(FrameOf(new_results, new_results.host_lines[index]), likeness)];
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
