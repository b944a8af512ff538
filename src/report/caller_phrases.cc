#include "report/caller_phrases.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/numbers.h"
#include "report/text.h"
#include "warpline/figures.h"

namespace warpline::report {
namespace {

// The innermost line outside the frameworks, with the operator that it has called.
std::string CallerName(const Results& results, const Caller& caller, bool with_operator) {
  constexpr size_t kWidestOperators = 40;
  const auto own = std::ranges::find_if(
      caller.frames, [&](uint32_t frame) { return !results.host_frames[frame].is_framework; });
  std::string name =
      own != caller.frames.end() ? FramePlace(results.host_frames[*own]) : caller.autograd_node;
  if (caller.operator_name.empty() || (!with_operator && !name.empty())) return name;
  const std::string operators = Clip(Printable(caller.operator_name), kWidestOperators);
  return name.empty() ? operators : absl::StrCat(name, " (", operators, ")");
}

struct CallerPart {
  uint64_t ns = 0;
  bool apportioned = false;
};

// The kernel's time by the name of its caller, the largest first.
std::vector<std::pair<std::string, CallerPart>> CallerParts(const Results& results,
                                                            const Kernel& kernel,
                                                            bool with_operators) {
  std::map<std::string, CallerPart> by_name;
  for (const Caller& caller : kernel.callers) {
    CallerPart& part = by_name[CallerName(results, caller, with_operators)];
    part.ns += caller.time_ns;
    part.apportioned |= caller.apportioned;
  }
  by_name.erase("");
  std::vector<std::pair<std::string, CallerPart>> parts(by_name.begin(), by_name.end());
  std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.second.ns; });
  return parts;
}

}  // namespace

std::string FramePlace(const HostFrame& frame) {
  if (frame.line == 0) return frame.function;
  return absl::StrCat(FileLabel(frame.file), ":", frame.line);
}

std::string FrameName(const HostFrame& frame) {
  return frame.line == 0 || frame.function.empty()
             ? FramePlace(frame)
             : absl::StrCat(FramePlace(frame), " in ", frame.function);
}

std::string FrameText(const HostFrame& frame) {
  return std::string(absl::StripAsciiWhitespace(frame.text));
}

std::string HostLineName(const Results& results, const HostLine& line) {
  return line.frame ? FrameName(results.host_frames[*line.frame]) : line.operator_name;
}

std::string CallersSentence(const Results& results, const Kernel& kernel) {
  constexpr size_t kMostNamed = 3;
  const auto parts = CallerParts(results, kernel, /*with_operators=*/true);
  std::vector<std::string> named;
  for (const auto& [name, part] : std::span(parts).first(std::min(parts.size(), kMostNamed))) {
    named.push_back(name);
    if (part.ns == kernel.cost.time_ns) continue;
    absl::StrAppend(&named.back(), " ", std::string(part.apportioned ? kApportionedMark : ""),
                    Percent(ShareOfKernel(kernel, part.ns)));
  }
  if (parts.size() > kMostNamed)
    named.push_back("and " + Counted(parts.size() - kMostNamed, "other place"));
  return named.empty() ? "" : absl::StrCat("Launched from ", absl::StrJoin(named, ", "), ".");
}

std::string MainCallerText(const Results& results, const Kernel& kernel) {
  const auto parts = CallerParts(results, kernel, /*with_operators=*/false);
  if (parts.empty()) return "";
  return absl::StrCat("from ", parts.front().first,
                      parts.size() > 1 ? absl::StrCat(" and ", parts.size() - 1, " more") : "");
}

}  // namespace warpline::report
