#ifndef WARPLINE_REPORT_EXPORT_STACKS_H_
#define WARPLINE_REPORT_EXPORT_STACKS_H_

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "attribution/model/apportion.h"
#include "warpline/results.h"

namespace warpline::report {

struct StackFrame {
  std::string_view function;
  std::optional<Location> location;
};

// One way in which the host reaches a kernel.
struct HostPath {
  struct Frame {
    std::string_view function;
    std::string_view file;  // Empty if it has no line.
    uint32_t line = 0;
    auto operator<=>(const Frame&) const = default;
  };

  // Outermost first: the lines outside the frameworks, the autograd node and the operator.
  std::vector<Frame> frames;
  std::string_view range;  // The innermost.
  uint64_t time_ns = 0;
  bool apportioned = false;
};

// Their times add up to the kernel's. That of unknown callers is in a path without frames. There is
// always at least one.
std::vector<HostPath> HostPathsOf(const Results& results, const Kernel& kernel, bool by_range);

// Shares a series of numbers among paths, in proportion to their times. It carries the rounding
// error on, so each number is shared out exactly, and each path gets its share of the series.
class PathShares {
 public:
  explicit PathShares(const std::vector<HostPath>& paths);
  std::vector<uint64_t> Of(uint64_t value);

 private:
  std::vector<model::Portion> portions_;
};

// Calls `visit(frames, cost)` for each call site of `kernel`, with the frames that lead to it,
// outermost first, and its cost less its children's. The costs add up to the kernel's, and the
// outermost function is always Kernel::short_name.
void ForEachStack(const Kernel& kernel,
                  const std::function<void(const std::vector<StackFrame>&, const Cost&)>& visit);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_EXPORT_STACKS_H_
